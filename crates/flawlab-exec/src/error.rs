//! Why code cannot be run at all. What the code itself does wrong is a result, and no error.

use std::io;
use std::path::PathBuf;

use crate::sandbox::IsolationError;

/// Why tests cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error(
        "{0}\nflawlab never runs generated code without isolation. Bubblewrap needs Linux with user \
         namespaces (on Debian and Ubuntu: apt-get install bubblewrap); or use --sandbox docker or podman."
    )]
    NoIsolation(#[from] IsolationError),
    #[error("tests need Python 3.9 or later in the sandbox, as `python3`: {cause}")]
    NoPython { cause: String },
    #[error(
        "--test copies {folder} for each attempt, and that has over {limit}; run it in the project's own folder"
    )]
    ProjectTooLarge { folder: PathBuf, limit: &'static str },
    #[error("cannot copy the project for its tests: {0}")]
    Walk(#[from] ignore::Error),
    #[error("cannot work in the temporary folder: {0}")]
    Scratch(#[from] io::Error),
    #[error("interrupted")]
    Cancelled,
}

impl ExecError {
    /// Whether the same command may succeed later.
    pub fn is_resumable(&self) -> bool {
        matches!(self, Self::Scratch(_) | Self::Cancelled)
    }
}
