//! Why a file could not be read or written.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};

use crate::limit::SizeLimit;
use crate::text_error::TextError;

/// A failure to read or write a file. Every message names the file.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot read {path}: {cause}")]
    Read {
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
    #[error("cannot write {path}: {cause}")]
    Write {
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
    #[error("cannot read {path}: {cause}")]
    NotText {
        path: PathBuf,
        #[source]
        cause: TextError,
    },
    #[error("{path} is over the limit of {limit}")]
    TooLarge { path: PathBuf, limit: SizeLimit },
    #[error("{path} changed after it was read, and is left as it is")]
    Changed { path: PathBuf },
    #[error("{path} is damaged: {cause}")]
    Damaged {
        path: PathBuf,
        #[source]
        cause: Box<dyn Error + Send + Sync>,
    },
    #[error("{path} has format {found}, and this flawlab reads up to {known}: upgrade flawlab")]
    NewerFormat { path: PathBuf, found: u64, known: u32 },
}

impl StoreError {
    /// Returns a function for `map_err` that adds `path` to an error of reading.
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }

    /// Returns a function for `map_err` that adds `path` to an error of writing.
    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }

    /// The error for a file that does not hold what flawlab wrote there.
    pub fn damaged(path: &Path, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.into() }
    }

    /// Whether freeing space would let the same command finish.
    pub fn is_out_of_space(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if is_out_of_space(cause))
    }

    /// Whether there is no such file.
    pub fn is_missing(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Self::Read { cause, .. } if matches!(cause.kind(), NotFound | NotADirectory))
    }
}

/// Whether a write failed for a full disk, a spent quota or a limit on the size of files.
pub fn is_out_of_space(cause: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}
