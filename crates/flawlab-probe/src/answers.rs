//! Storing the answers of a run of `probe`.

use std::collections::HashSet;

use flawlab_core::Answer;
use flawlab_eval::RunContext;
use flawlab_run::{ANSWERS, LogWriter, PROMPTS, Prompt, Record, Run, SeriesKey};
use flawlab_store::StoreError;

/// Adds the answers that a run lacks, and ignores those that it has.
pub struct AnswerLog<'a> {
    stored: HashSet<(&'a SeriesKey, &'a str)>,
    answers: LogWriter<'a>,
    prompts: LogWriter<'a>,
}

impl<'a> AnswerLog<'a> {
    pub fn new(run: &'a Run, context: &RunContext<'a>) -> Self {
        let stored = run.records.iter().map(|record| (&record.key, &*record.id)).collect();
        Self { stored, answers: context.log(ANSWERS), prompts: context.log(PROMPTS) }
    }

    pub fn lacks(&self, key: &SeriesKey, id: &str) -> bool {
        !self.stored.contains(&(key, id))
    }

    pub fn keep(&self, key: &SeriesKey, id: &str, answer: Answer) {
        if self.lacks(key, id) {
            self.answers.append(&Record::now(id, key, 0, answer));
        }
    }

    pub fn keep_prompt(&self, key: &SeriesKey, id: &str, prompt: String) {
        if self.lacks(key, id) {
            self.prompts.append(&Prompt { id: id.to_owned(), key: key.clone(), prompt });
        }
    }

    pub fn finish(self) -> Result<(), StoreError> {
        self.answers.finish().and(self.prompts.finish())
    }
}
