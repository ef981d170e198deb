//! Looks each question up among a file's answers.

use std::collections::HashMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};
use flawlab_run::SeriesKey;
use rayon::prelude::*;

use crate::models::external::ExternalAnswer;

/// The answers of a file to one task and variant.
pub struct FilePredictor<'a> {
    task: Task,
    /// The key is the sample's id and the repeat.
    answers: HashMap<(&'a str, u32), &'a ExternalAnswer>,
}

impl<'a> FilePredictor<'a> {
    pub fn new(all: &'a [ExternalAnswer], key: &SeriesKey) -> Self {
        let task = key.task;
        // The variants of a completion are flawlab's own ways of checking it.
        let variant = key.variant.name().filter(|_| task != Task::Complete);
        let is_in_series =
            |answer: &&ExternalAnswer| answer.is_for(task) && answer.variant == variant;
        let mut answers = HashMap::new();
        for answer in all.iter().filter(is_in_series) {
            let kept =
                answers.entry((answer.id.as_str(), answer.repeat.unwrap_or(0))).or_insert(answer);
            if kept.given.outcome == Outcome::Error {
                *kept = answer;
            }
        }
        Self { task, answers }
    }

    fn answer(&self, input: &Input<'_>) -> Answer {
        let Some(external) = self.answers.get(&(input.id, input.repeat)) else {
            return Answer::failed(Outcome::NotAnalysed, "the file has no answer for this id");
        };
        if external.given.outcome == Outcome::Error {
            let cause = external.given.reason.as_ref().map(|cause| format!(" ({cause:.200})"));
            let reason = format!(
                "the file gives it as an error{}, so only a mended file can finish the run",
                cause.unwrap_or_default()
            );
            return Answer::failed(Outcome::Error, reason);
        }
        // Whoever wrote the file saw the original text, so its lines need no mapping.
        external.answer(self.task, input.original)
    }
}

impl Predictor for FilePredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        inputs
            .par_iter()
            .enumerate()
            .filter(|_| !cancel.is_cancelled())
            .for_each(|(position, input)| sink(position, self.answer(input), None));
        Ok(())
    }
}
