//! What can go wrong in reading a repository.

use std::io;
use std::path::PathBuf;

use flawlab_store::StoreError;

/// How the message of [`RepoError::NotFetched`] starts.
pub const NOT_FETCHED: &str = "the repository cannot be fetched";

pub(crate) type Result<T, E = RepoError> = std::result::Result<T, E>;

/// Why a repository, or something in it, cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum RepoError {
    #[error("it is neither a folder nor the address of a repository")]
    NoSuchFolder,
    #[error("{commit:?} is not a commit's hash")]
    NotAHash { commit: String },
    #[error("the commit {commit} has no parent")]
    NoParent { commit: String },
    #[error(
        "the clone is shallow, and lacks {commit} or its parent; run `git fetch --unshallow` in it"
    )]
    ShallowClone { commit: String },
    #[error("{} is no git clone, or not the top folder of one", .folder.display())]
    NotAClone { folder: PathBuf },
    #[error("the repository has no commit {commit}")]
    NoCommit { commit: String },
    #[error("several commits start with {commit}")]
    AmbiguousHash { commit: String },
    #[error("the repository lacks the object {id}, as a shallow or a partial clone does")]
    MissingObject { id: String },
    #[error("{NOT_FETCHED}: {cause}")]
    NotFetched {
        #[source]
        cause: Box<Self>,
    },
    #[error("git cannot be run: {0}")]
    GitNotStarted(#[source] io::Error),
    #[error("git stopped while it was reading: {0}")]
    GitStopped(#[source] io::Error),
    /// `message` is the first line that git wrote to its standard error.
    #[error("{message}")]
    GitFailed { message: String },
    #[error("git met its limit on time or output")]
    GitOverLimit,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("interrupted")]
    Cancelled,
}

impl RepoError {
    /// Whether it would strike any other commit too, so that no work can go on.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::GitNotStarted(_) | Self::Store(_) | Self::Cancelled)
    }

    /// Whether the same command may succeed later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Store(cause) => cause.is_out_of_space(),
            other => matches!(other, Self::NotFetched { .. } | Self::Cancelled),
        }
    }
}
