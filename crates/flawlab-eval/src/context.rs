//! What one process needs in order to do its part of a run.

use flawlab_core::{Answer, Cancel, Outcome, Progress};
use flawlab_run::{LogWriter, RunFolder, Shard};
use parking_lot::Mutex;

use crate::cache::ReplyCache;
use crate::error::EvalError;

/// How this process does its part of a run. None of it changes an answer.
pub struct RunContext<'a> {
    pub folder: &'a RunFolder,
    pub shard: Shard,
    pub cache: &'a ReplyCache,
    pub cancel: &'a Cancel,
    pub progress: &'a dyn Progress,
}

impl<'a> RunContext<'a> {
    /// Opens one of the run's logs, such as [`ANSWERS`](flawlab_run::ANSWERS).
    pub fn log(&self, stem: &str) -> LogWriter<'a> {
        LogWriter::new(self.folder, stem, self.cancel)
    }
}

/// Counts the answers that end in an error.
#[derive(Default)]
pub(crate) struct ErrorCount(Mutex<Counted>);

#[derive(Default)]
struct Counted {
    count: usize,
    first_reason: Option<String>,
}

impl ErrorCount {
    pub fn note(&self, answer: &Answer) {
        if answer.outcome != Outcome::Error {
            return;
        }
        let mut counted = self.0.lock();
        counted.count += 1;
        if counted.first_reason.is_none() {
            counted.first_reason.clone_from(&answer.reason);
        }
    }

    /// `None` if there were none.
    pub fn into_error(self, model: &str) -> Option<EvalError> {
        let Counted { count, first_reason } = self.0.into_inner();
        (count > 0).then(|| EvalError::FailedAnswers {
            model: model.to_owned(),
            count,
            first_reason,
        })
    }
}
