//! Why a scan cannot be set up, or cannot be compared with a commit.

use std::path::PathBuf;

use flawlab_repo::RepoError;
use flawlab_store::StoreError;

use crate::GuardError;

/// Why a scan gave no report.
#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error("{path}{}: {problem}", line.map_or(String::new(), |line| format!(":{line}")))]
    Settings { path: PathBuf, line: Option<usize>, problem: String },
    #[error("--exclude: {0}")]
    Pattern(#[source] ignore::Error),
    #[error("--since needs a git repository, and {path} is in none")]
    NoRepository { path: PathBuf },
    #[error("--since compares one repository, and {path} lies outside {root}")]
    OutsideRepository { path: PathBuf, root: PathBuf },
    #[error("--since: {root} has no commit `{name}`; a shallow clone must fetch it first")]
    NoRevision { name: String, root: PathBuf },
    #[error("cannot read the repository: {0}")]
    Repo(#[from] RepoError),
    #[error(transparent)]
    Guard(#[from] GuardError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl ScanError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Repo(cause) => cause.is_resumable(),
            Self::Guard(cause) => cause.is_resumable(),
            Self::Store(cause) => cause.is_out_of_space(),
            _ => false,
        }
    }
}
