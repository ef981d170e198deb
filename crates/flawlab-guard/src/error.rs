use flawlab_core::ModelError;
use flawlab_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum GuardError {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl GuardError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Usage(_) => false,
            Self::Model(cause) => matches!(cause, ModelError::Unavailable(_)),
            Self::Store(cause) => cause.is_out_of_space(),
        }
    }
}
