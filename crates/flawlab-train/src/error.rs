use flawlab_core::ModelError;
use flawlab_gnn::GnnError;
use flawlab_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    /// The settings or the data cannot work as they are.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(
        "the loss is not a finite number at step {step}. {kept}. Try a lower --learning-rate, with another --out"
    )]
    Diverged { step: usize, kept: String },
}

impl From<GnnError> for TrainError {
    fn from(cause: GnnError) -> Self {
        Self::Model(cause.into())
    }
}

impl TrainError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Usage(_) | Self::Diverged { .. } => false,
            Self::Model(cause) => matches!(cause, ModelError::Unavailable(_)),
            Self::Store(cause) => cause.is_out_of_space(),
        }
    }
}
