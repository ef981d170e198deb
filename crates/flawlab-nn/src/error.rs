//! What can go wrong, and what the user can do about it.

use std::path::{Path, PathBuf};

use flawlab_core::ModelError;

use crate::Source;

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

    pub(crate) fn of_model(self, source: &Source) -> ModelError {
        let message = format!("{source}: {self}");
        match self {
            Self::Unavailable(_) | Self::Cancelled => ModelError::Unavailable(message),
            _ => ModelError::Invalid(message),
        }
    }
}
