//! Why a child process is no longer running.

use std::process::ExitStatus;

/// How a child process ended: by itself, or because flawlab killed it for the given reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    Cancelled,
    TooMuchOutput,
    /// It wrote nothing for too long.
    Silent,
    TimedOut,
    /// Only a sandbox watches memory.
    TooMuchMemory,
    /// Only a sandbox counts processes.
    TooManyProcesses,
}
