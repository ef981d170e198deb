//! What can go wrong with the PyTorch engine, and its cure.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

pub(crate) type Result<T, E = TorchError> = std::result::Result<T, E>;

const INSTALL: &str = "Run `pip install 'flawlab[torch]'`, or set FLAWLAB_PYTHON to a Python that has \
                       torch, transformers, peft and accelerate";

/// Why the PyTorch engine could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum TorchError {
    #[error("the PyTorch engine cannot start {program}: {source}. {INSTALL}")]
    NoPython { program: PathBuf, source: io::Error },
    #[error("the PyTorch engine cannot use {python}: {cause}. {INSTALL}")]
    NotInstalled { python: PathBuf, cause: String },
    #[error("it needs a package that {python} lacks: {cause}")]
    MissingPackage { python: PathBuf, cause: String },
    #[error("--device: {0}")]
    Device(String),
    /// The model is sound, but Transformers cannot do this with it.
    #[error("{0}")]
    Unsupported(String),
    /// Only the checkpoint's own code defines the model.
    #[error("{0}")]
    NeedsCode(String),
    #[error("{0}")]
    Checkpoint(String),
    /// Callers try again with less, and then say what else would help.
    #[error("{0}")]
    OutOfMemory(String),
    #[error("{device} has run out of memory for {work}: {cure}")]
    DeviceFull { device: String, work: String, cure: &'static str },
    #[error("the PyTorch worker {}", ending(*status, last_words))]
    Died { status: Option<ExitStatus>, last_words: String },
    #[error("PyTorch failed: {0}. -vv shows the traceback")]
    Failed(String),
    #[error("cannot unpack the PyTorch worker: {0}")]
    Unpack(#[source] io::Error),
    #[error("the PyTorch worker's reply cannot be read: {0}")]
    Protocol(#[from] serde_json::Error),
    #[error("the PyTorch worker's reply has {found} numbers, where {expected} were due")]
    ReplyLength { found: usize, expected: usize },
    #[error("--processes {processes} cannot be shared evenly between the job's {nodes} nodes")]
    UnevenNodes { processes: usize, nodes: usize },
    #[error("cancelled")]
    Cancelled,
}

impl TorchError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        matches!(
            self,
            Self::OutOfMemory(_) | Self::DeviceFull { .. } | Self::Died { .. } | Self::Cancelled
        )
    }
}

fn ending(status: Option<ExitStatus>, last_words: &str) -> String {
    match status {
        Some(status) if status.code().is_none() => format!(
            "was ended ({status}). If the system ran out of memory, free some, or use a smaller \
             --dtype or --max-input"
        ),
        Some(status) if last_words.is_empty() => format!("has ended ({status})"),
        Some(status) => format!("has ended ({status}): {last_words}"),
        None => format!("has stopped answering: {last_words}"),
    }
}
