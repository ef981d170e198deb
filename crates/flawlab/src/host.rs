//! How a command reaches the program that runs it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use flawlab_core::{Cancel, Progress};
use flawlab_eval::BatchFunction;

/// What the calling program lends to a command. The default shows nothing, and never cancels.
pub struct Host {
    /// Setting it asks the command to store what it has, and to return.
    pub cancel: Cancel,
    /// It is told how far long work has come.
    pub progress: Box<dyn Progress + Send>,
    /// It is given what the user should read while the command works.
    pub on_message: Arc<dyn Fn(Message<'_>) + Send + Sync>,
    /// It is called when the command starts to watch `cancel`. Until then the command only reads,
    /// perhaps for minutes, and nothing is lost if the process ends.
    pub on_cancellable: Box<dyn Fn() + Send + Sync>,
    /// The program's own functions, by the names under which a request has them among its models.
    pub functions: BTreeMap<String, BatchFunction>,
    /// The temporary files of data sets that the program holds in memory, by the names under which
    /// a request and its results have them.
    pub data_files: BTreeMap<String, PathBuf>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            cancel: Cancel::default(),
            progress: Box::new(NoProgress),
            on_message: Arc::new(|_| {}),
            on_cancellable: Box::new(|| {}),
            functions: BTreeMap::new(),
            data_files: BTreeMap::new(),
        }
    }
}

impl Host {
    /// Tells the host that the work from here on watches the returned [`Cancel`].
    pub(crate) fn start_cancellable_work(&self) -> &Cancel {
        (self.on_cancellable)();
        &self.cancel
    }

    pub(crate) fn status(&self, text: &str) {
        (self.on_message)(Message::Status(text));
    }

    pub(crate) fn note(&self, text: &str) {
        (self.on_message)(Message::Note(text));
    }

    pub(crate) fn warn(&self, text: &str) {
        (self.on_message)(Message::Warning(text));
    }
}

/// Something for the user to read. It may quote files and servers, so it may hold control characters.
#[derive(Debug, Clone, Copy)]
pub enum Message<'a> {
    /// What is being done, or has been done.
    Status(&'a str),
    /// Something that the user may not expect.
    Note(&'a str),
    /// Something that may make a result wrong or incomplete.
    Warning(&'a str),
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(text) => out.write_str(text),
            Self::Note(text) => write!(out, "note: {text}"),
            Self::Warning(text) => write!(out, "warning: {text}"),
        }
    }
}

struct NoProgress;

impl Progress for NoProgress {
    fn begin(&self, _work: &str, _reused: usize, _to_do: usize) {}
    fn advance(&self, _from_cache: bool) {}
    fn end(&self) {}
}
