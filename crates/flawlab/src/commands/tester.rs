//! Starting the sandbox in which the completions of a run are tested.

use flawlab_exec::Tester;
use flawlab_request::options::TestOptions;

use crate::error::CommandError;
use crate::host::Host;

/// It fails where there is no isolation. What runs in it stops on the host's cancel.
pub(super) fn start_tester(options: &TestOptions, host: &Host) -> Result<Tester, CommandError> {
    Ok(Tester::new(options.isolation.sandbox()?, options.time_for_a_test(), host.cancel.clone())?)
}
