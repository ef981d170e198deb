//! The result of a command that may have done only a part of its work.

use crate::error::CommandError;

/// What a command has to show, and what kept it from doing all its work, if anything did.
#[must_use]
pub struct CommandOutput<T> {
    /// It is worth showing even if there is a failure.
    pub result: T,
    /// Why the result is incomplete.
    pub failure: Option<CommandError>,
}

impl<T> CommandOutput<T> {
    /// The result, but only if it is complete.
    pub fn into_result(self) -> Result<T, CommandError> {
        match self.failure {
            Some(failure) => Err(failure),
            None => Ok(self.result),
        }
    }
}
