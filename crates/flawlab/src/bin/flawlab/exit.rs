//! The exit status.

use std::process::ExitCode;

use flawlab::commands::{CommandError, ErrorKind};

use crate::terminal;

/// What the help says of the statuses.
pub const HELP: &str = "Exit status: 0 done; 1 findings; 2 bad input or usage; 3 unfinished, and the \
                        same command goes on; 4 something was not analysed.";

/// The status of a hook that gave no answer. An agent takes 2 as an order to go on, and would then
/// never stop.
pub const HOOK_FAILED: ExitCode = ExitCode::FAILURE;

/// The statuses that flawlab exits with.
#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    /// The work is done, and has said what it found.
    Findings = 1,
    Invalid = 2,
    Unfinished = 3,
    NotAnalysed = 4,
}

impl Exit {
    pub fn with_findings(has_findings: bool) -> Self {
        if has_findings { Self::Findings } else { Self::Done }
    }
}

/// Prints the error that a command ended with, if it did, and gives the status.
pub fn report(ending: Result<Exit, CommandError>) -> ExitCode {
    let exit = ending.unwrap_or_else(|error| {
        for failure in error.model_failures() {
            terminal::log(&format!("error: {failure}"));
        }
        let (label, exit) = match error.kind() {
            ErrorKind::Invalid => ("error", Exit::Invalid),
            ErrorKind::Unfinished => ("unfinished", Exit::Unfinished),
            ErrorKind::NotAnalysed => ("not analysed", Exit::NotAnalysed),
        };
        terminal::log(&format!("{label}: {error}"));
        exit
    });
    ExitCode::from(exit as u8)
}
