//! Why a run's folder cannot be used.

use std::path::PathBuf;

use flawlab_store::StoreError;

/// Why a run cannot be started, joined or read.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(
        "{path} holds a run with other settings ({}); choose another --out, or repeat those settings",
        differing.join(", ")
    )]
    OtherSettings { path: PathBuf, differing: Vec<String> },
    #[error("{path} is not a run, but holds {file}; choose another --out")]
    ForeignFile { path: PathBuf, file: String },
    #[error("another call is asking its functions for the run in {path}; choose another --out")]
    InUse { path: PathBuf },
    #[error("{path} is not a run: it has no manifest.json")]
    NoManifest { path: PathBuf },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl RunError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        matches!(self, Self::Store(source) if source.is_out_of_space())
    }
}
