//! Starting the sandbox in which an audit builds and runs code.

use flawlab_audit::Executor;
use flawlab_request::options::SandboxOptions;

use crate::error::{CommandError, InputError};
use crate::host::Host;

/// Checks that the sandbox isolates and has a compiler. What runs in it stops on the host's cancel.
pub(in crate::commands) fn start_sandbox(
    options: &SandboxOptions,
    host: &Host,
) -> Result<Executor, CommandError> {
    options.check()?;
    let sandbox = options.isolation.sandbox()?;
    let executor = Executor::new(sandbox, options.timeouts(), host.cancel.clone())
        .map_err(InputError::NoIsolation)?;
    if executor.compiler().is_none() {
        return Err(InputError::NoCompiler.into());
    }
    if executor.has_random_addresses() {
        host.warn(
            "`setarch -R` fails in this sandbox, as it does under Docker's default seccomp profile, \
             so addresses stay random. If sanitizers then fail to start, use --sandbox bubblewrap, \
             or run `sysctl vm.mmap_rnd_bits=28` on the host",
        );
    }
    Ok(executor)
}
