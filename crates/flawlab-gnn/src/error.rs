use std::path::Path;

use flawlab_core::ModelError;
use flawlab_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum GnnError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("it was cancelled")]
    Cancelled,
}

pub(crate) type Result<T> = std::result::Result<T, GnnError>;

impl GnnError {
    pub(crate) fn damaged(path: &Path, cause: impl ToString) -> Self {
        StoreError::Damaged { path: path.to_owned(), cause: cause.to_string() }.into()
    }
}

impl From<GnnError> for ModelError {
    fn from(cause: GnnError) -> Self {
        match &cause {
            GnnError::Store(store) if store.is_out_of_space() => {
                Self::Unavailable(cause.to_string())
            }
            _ => Self::Invalid(cause.to_string()),
        }
    }
}
