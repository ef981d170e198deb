use flawlab_core::ModelError;
use flawlab_data::DataError;
use flawlab_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    /// The settings cannot work as they are.
    #[error("{0}")]
    Usage(String),
    #[error("{model}: {cause}")]
    Model { model: String, cause: ModelError },
    #[error(transparent)]
    Data(#[from] DataError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl EvalError {
    pub fn of_model(model: &str) -> impl Fn(ModelError) -> Self {
        move |cause| Self::Model { model: model.to_owned(), cause }
    }

    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Usage(_) => false,
            Self::Model { cause, .. } => matches!(cause, ModelError::Unavailable(_)),
            Self::Data(cause) => cause.is_resumable(),
            Self::Store(cause) => cause.is_out_of_space(),
        }
    }
}
