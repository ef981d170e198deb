//! The errors that callers see.

use std::fmt;
use std::path::PathBuf;

use flawlab_store::StoreError;
use flawlab_store::text::TextError;

use crate::skip::SkipReason;

/// Why the guard cannot find an analyzer, or cannot read or write a file.
#[derive(Debug, thiserror::Error)]
pub enum GuardError {
    #[error("{analyzer} is not installed. {advice}")]
    NotInstalled { analyzer: &'static str, advice: String },
    #[error("two analyzers are called {name}")]
    SameName { name: &'static str },
    #[error("cannot write {}: {cause}", .path.display())]
    Unencodable {
        path: PathBuf,
        #[source]
        cause: TextError,
    },
    #[error("cannot scan {path}: {reason}")]
    NothingToScan { path: String, reason: SkipReason },
    #[error(transparent)]
    Walk(#[from] ignore::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl GuardError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        matches!(self, Self::Store(cause) if cause.is_out_of_space())
    }
}

/// An error that a compiler found in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CompileError {
    /// This is `None` if the error lies in another file, whose text no model may be shown.
    pub line: Option<u32>,
    pub message: String,
}

impl fmt::Display for CompileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "line {line}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for CompileError {}
