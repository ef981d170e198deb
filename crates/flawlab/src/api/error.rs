//! The error of the stable interface.

use crate::error::{CommandError, ErrorKind};

/// Why there is no result. Its text names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input or the call was wrong.
    #[error("{0}")]
    Invalid(String),
    /// The same call can finish later, as after a full disk.
    #[error("{0}")]
    Unfinished(String),
}

impl Error {
    pub(super) fn of(cause: impl Into<CommandError>) -> Self {
        let cause = cause.into();
        let text = match cause.model_failures() {
            [first, ..] => first.to_string(),
            [] => cause.to_string(),
        };
        if cause.kind() == ErrorKind::Unfinished {
            Self::Unfinished(text)
        } else {
            Self::Invalid(text)
        }
    }
}
