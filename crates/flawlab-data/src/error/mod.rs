//! Why a data set could not be read or written: as a whole, in one file, or in one row.

mod file;
mod row;

use std::path::PathBuf;

use flawlab_core::printable;
use flawlab_repo::RepoError;
use flawlab_store::{StoreError, is_out_of_space};

use crate::tasks::TaskError;
use crate::text::excerpt;
pub use file::{FileError, Unsupported};
pub use row::{Expected, Place, RowError};

/// A failure to read or write a data set. Its message is safe to print on a terminal.
#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("{}: {}", printable(file), printable(&cause.to_string()))]
    File {
        file: String,
        #[source]
        cause: FileError,
    },
    #[error("{flag} takes {}; not {}", known.join(", "), printable(&excerpt(given)))]
    UnknownName { flag: &'static str, given: String, known: Vec<&'static str> },
    #[error("--map gives {field} twice")]
    MappedTwice { field: &'static str },
    #[error(
        "data sets are written as JSON Lines: give {} the ending .jsonl, .jsonl.gz or .jsonl.zst",
        printable(&path.to_string_lossy())
    )]
    OutputEnding { path: PathBuf },
    #[error("{} is not hf://datasets/ORG/NAME[@REVISION][/PATH]", printable(address))]
    HubAddress { address: String },
    #[error(
        "cannot fetch {}: {}. Download the data set yourself and give the path of the local file \
         or folder instead",
        printable(name),
        printable(&cause.to_string())
    )]
    Hub {
        name: String,
        #[source]
        cause: FileError,
    },
    #[error("--repo {}: {}", printable(name), printable(&cause.to_string()))]
    Repository {
        name: String,
        #[source]
        cause: RepoError,
    },
    #[error(transparent)]
    Git(#[from] RepoError),
    #[error(
        "{} holds no advisory in OSV, in CVE JSON 5, or in a table with the column `commit`{}",
        printable(&path.to_string_lossy()),
        first_failure.as_ref().map_or(String::new(), |why| format!(" ({})", printable(why)))
    )]
    NoAdvisories { path: PathBuf, first_failure: Option<String> },
    #[error(
        "{} holds something other than mined pairs, so nothing is added to it; choose another -o",
        printable(&path.to_string_lossy())
    )]
    NotMined { path: PathBuf },
    #[error("{}", printable(&.0.to_string()))]
    Task(#[from] TaskError),
    #[error("two samples would have the id {0:?}")]
    IdClash(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl DataError {
    /// Whether the same command may succeed later: the disk was full, or the hub did not answer.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::File { cause: FileError::Io(cause), .. } => is_out_of_space(cause),
            Self::Hub { cause: FileError::Hub(cause), .. } => cause.is_temporary(),
            Self::Store(cause) => cause.is_out_of_space(),
            Self::Repository { cause, .. } | Self::Git(cause) => cause.is_resumable(),
            _ => false,
        }
    }
}

impl FileError {
    pub(crate) fn in_file(self, file: &str) -> DataError {
        DataError::File { file: file.to_owned(), cause: self }
    }
}
