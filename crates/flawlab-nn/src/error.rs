//! What can go wrong, and what the user can do about it.

use std::path::{Path, PathBuf};

use flawlab_core::ModelError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

const WAY_OUT: &str = "Serve the model with llama.cpp, Ollama or vLLM, and name it as \
                       openai:NAME@URL";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}. {WAY_OUT}")]
    Unsupported(String),
    #[error("{path} is damaged: {cause}. Replace it, or in the hub's cache just delete it")]
    Damaged { path: PathBuf, cause: String },
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error(transparent)]
    Store(#[from] flawlab_store::StoreError),
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }

    /// The same kind of error, said of `subject`.
    pub(crate) fn about(self, subject: &str) -> Self {
        match self {
            Self::Cancelled => self,
            Self::Unavailable(cause) => Self::Unavailable(format!("{subject}: {cause}")),
            other => Self::Invalid(format!("{subject}: {other}")),
        }
    }
}

/// The caller puts the model's name before the message.
impl From<Error> for ModelError {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(_) | Error::Cancelled => Self::Unavailable(error.to_string()),
            Error::Store(cause) if cause.is_out_of_space() => Self::Unavailable(cause.to_string()),
            _ => Self::Invalid(error.to_string()),
        }
    }
}
