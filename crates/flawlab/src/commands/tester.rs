//! Starting the sandbox in which the completions of a run are tested.

use flawlab_exec::Tester;
use flawlab_request::options::TestOptions;
use flawlab_run::Run;

use crate::error::CommandError;
use crate::host::Host;

/// It fails where there is no isolation. What runs in it stops on the host's cancel.
pub(super) fn start_tester(options: &TestOptions, host: &Host) -> Result<Tester, CommandError> {
    Ok(Tester::new(options.isolation.sandbox()?, options.time_for_a_test(), host.cancel.clone())?)
}

/// A run keeps the limits that it was last judged under, except for those that the request sets.
pub(super) fn for_run(tester: Tester, options: &TestOptions, run: &Run) -> Tester {
    let is_judged = run.tests.number > 0;
    if is_judged { tester.with_limits(options.limits_over(run.tests.limits)) } else { tester }
}
