use std::io;
use std::path::{Path, PathBuf};

use crate::SizeLimit;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    #[error("{path} is over the limit of {limit}")]
    TooLarge { path: PathBuf, limit: SizeLimit },
    #[error("{path} changed after it was read, and is left as it is")]
    Changed { path: PathBuf },
    #[error("{path} is damaged: {cause}")]
    Damaged { path: PathBuf, cause: String },
    #[error("{path} has format {found}, and this flawlab reads up to {known}: upgrade flawlab")]
    NewerFormat { path: PathBuf, found: u64, known: u32 },
}

impl StoreError {
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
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
