//! Looks each question up among a file's answers.

use std::collections::HashMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::run::SeriesKey;
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};
use rayon::prelude::*;

use crate::Selection;
use crate::models::external::External;

pub struct FilePredictor<'a> {
    task: Task,
    selection: &'a Selection,
    answers: HashMap<(&'a str, u32), &'a External>,
}

impl<'a> FilePredictor<'a> {
    pub fn new(all: &'a [External], key: &SeriesKey, selection: &'a Selection) -> Self {
        let task = key.task;
        // The variants of a completion are flawlab's own ways of checking it.
        let variant = key.variant.as_ref().filter(|_| task != Task::Complete);
        let is_ours =
            |answer: &&External| answer.is_for(task) && answer.variant.as_ref() == variant;
        let mut answers = HashMap::new();
        for answer in all.iter().filter(is_ours) {
            let kept =
                answers.entry((answer.id.as_str(), answer.repeat.unwrap_or(0))).or_insert(answer);
            if kept.given.outcome == Outcome::Error {
                *kept = answer;
            }
        }
        Self { task, selection, answers }
    }
}

impl Predictor for FilePredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        inputs.par_iter().enumerate().filter(|_| !cancel.is_cancelled()).for_each(
            |(position, input)| {
                // Whoever wrote the file saw the original text, so its lines need no mapping.
                let found = self
                    .answers
                    .get(&(input.id, input.repeat))
                    .zip(self.selection.case_of(input.id));
                let answer = match found {
                    Some((external, _)) if external.given.outcome == Outcome::Error => {
                        let cause = external.given.reason.as_ref().map(|cause| format!(" ({cause:.200})"));
                        let reason = format!("the file gives it as an error{}, so only a mended file can finish the run", cause.unwrap_or_default());
                        Answer::failed(Outcome::Error, reason)
                    }
                    Some((external, case)) => external.answer(self.task, &case.sample.code),
                    None => {
                        Answer::failed(Outcome::NotAnalysed, "the file has no answer for this id")
                    }
                };
                sink(position, answer, None);
            },
        );
        Ok(())
    }
}
