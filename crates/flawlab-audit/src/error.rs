use std::io;

use flawlab_core::ModelError;
use flawlab_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    /// The user or the controller must ask for something else.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot work in the temporary folder: {0}")]
    Scratch(#[from] io::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("interrupted")]
    Cancelled,
    /// It ends a trial, which keeps what it has seen so far.
    #[error("the case's time is spent (--case-seconds)")]
    OutOfTime,
}

impl AuditError {
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Refused(_) | Self::Model(ModelError::Invalid(_)) => false,
            Self::Store(cause) => cause.is_out_of_space(),
            _ => true,
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, AuditError>;

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(AuditError::Refused(why.into()))
}
