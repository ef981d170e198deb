//! Why a graph network could not be opened, run or trained.

use std::path::PathBuf;

use flawlab_core::ModelError;
use flawlab_lang::Language;
use flawlab_run::trained::GraphBuilder;
use flawlab_store::StoreError;

/// Why a graph network could not be opened, run or trained.
#[derive(Debug, thiserror::Error)]
pub enum GnnError {
    #[error("its `method` and `width` are not those of a graph network")]
    NotAGraphNetwork,
    #[error("graph networks read only C and C++, not {}", .0.name())]
    UnsupportedLanguage(Language),
    #[error(
        "its graphs were made by {}, and this flawlab has only {known}. Other graphs would change \
         its answers: use the flawlab that trained it, or train it again",
        found.as_ref().map_or("no builder".to_owned(), ToString::to_string)
    )]
    OtherGraphBuilder { found: Option<GraphBuilder>, known: GraphBuilder },
    #[error("no epoch of its training has ended yet")]
    NoEpochYet,
    #[error("its weights give a score that is no number")]
    NanScore,
    #[error("only ReVeal has a second stage")]
    NoSecondStage,
    #[error("{path} is damaged: {source}")]
    DamagedLexicon { path: PathBuf, source: serde_json::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("it was cancelled")]
    Cancelled,
}

pub(crate) type Result<T> = std::result::Result<T, GnnError>;

impl From<GnnError> for ModelError {
    fn from(cause: GnnError) -> Self {
        match &cause {
            GnnError::Store(store) if store.is_out_of_space() => Self::unavailable(cause),
            _ => Self::invalid(cause),
        }
    }
}
