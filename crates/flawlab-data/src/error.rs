//! Why a data set could not be read or written.

use std::fmt;
use std::io;

use flawlab_core::printable;
use flawlab_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("{}: {}", printable(file), printable(&fault.to_string()))]
    File { file: String, fault: Fault },
    #[error("{}", printable(.0))]
    Usage(String),
    #[error(
        "cannot fetch {}: {}. Download the data set yourself and give the path of the local file \
         or folder instead",
        printable(name),
        printable(cause)
    )]
    Hub { name: String, cause: String, temporary: bool },
    #[error("two samples would have the id {0:?}")]
    IdClash(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl DataError {
    /// Whether the same command may succeed later: the disk was full, or the hub did not answer.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::File { fault: Fault::Io(cause), .. } => is_out_of_space(cause),
            Self::Hub { temporary, .. } => *temporary,
            Self::Store(cause) => cause.is_out_of_space(),
            _ => false,
        }
    }
}

pub(crate) fn is_out_of_space(cause: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

/// What is wrong with one file.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(io::Error),
    #[error("it is empty: there are no rows")]
    Empty,
    #[error("{0}")]
    Unreadable(String),
    #[error("no column is known to hold code; {0}")]
    UnknownLayout(String),
    #[error("it is JSON, and neither an object for each row nor columns of one length")]
    NotRows,
    #[error("{place}: {cause}")]
    Row { place: Place, cause: String },
    #[error(
        "{place} is longer than {limit} bytes. Look for an unclosed quote, or raise \
         --max-record-bytes"
    )]
    RecordTooLarge { place: Place, limit: u64 },
    #[error("it unpacks to more than {0} times its size. If that is right, raise --max-expansion")]
    Expansion(u64),
}

impl Fault {
    pub(crate) fn in_file(self, file: &str) -> DataError {
        DataError::File { file: file.to_owned(), fault: self }
    }
}

/// Readers pass faults up through `io::Read`, wrapped in an `io::Error`.
impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        cause.downcast().unwrap_or_else(Self::Io)
    }
}

/// Where a record is. Both numbers are one-based; headers and blank lines are not rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub row: u64,
    /// The line of a text file on which the record starts.
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "row {} (line {line})", self.row),
            None => write!(out, "row {}", self.row),
        }
    }
}
