//! The scale of a program's scores, which shows only over several answers.

use flawlab_core::predictor::AnswerSink;
use flawlab_core::{Answer, ModelError};

use super::external::value::toward;

/// Passes each answer on once the meaning of its score is known.
pub struct Scores<'a> {
    sink: &'a AnswerSink<'a>,
    has_threshold: bool,
    /// A score outside 0.5 to 1 has come, so the scores are not confidences.
    is_ordinary: bool,
    /// Answers that say "safe" with a score above 0.5, by position.
    waiting: Vec<(usize, Answer)>,
    /// A score with no verdict that cannot be flagged from 0.5.
    unscaled: Option<f64>,
}

impl<'a> Scores<'a> {
    pub fn new(has_threshold: bool, sink: &'a AnswerSink<'a>) -> Self {
        Self { sink, has_threshold, is_ordinary: false, waiting: Vec::new(), unscaled: None }
    }

    pub fn take(&mut self, position: usize, answer: Answer) {
        let Some(score) = answer.score else { return (self.sink)(position, answer, None) };
        if answer.label.is_none() && !self.has_threshold && !(0.0..=1.0).contains(&score) {
            self.unscaled.get_or_insert(score);
            return;
        }
        self.is_ordinary |= !(0.5..=1.0).contains(&score);
        match answer.label {
            Some(false) if !self.is_ordinary => self.waiting.push((position, answer)),
            _ => (self.sink)(position, answer, None),
        }
        if self.is_ordinary {
            self.waiting
                .drain(..)
                .for_each(|(position, answer)| (self.sink)(position, answer, None));
        }
    }

    /// Scores that were never below 0.5, even for "safe", are the confidence in each verdict.
    pub fn finish(self) -> Result<(), ModelError> {
        for (position, answer) in self.waiting {
            let score = answer.score.map(|score| toward(false, score));
            (self.sink)(position, Answer { score, ..answer }, None);
        }
        self.unscaled.map_or(Ok(()), |score| {
            Err(ModelError::Invalid(format!(
                "it gave the score {score} and no `label`. That is no probability, so give the score that flags with --threshold, or write a logit as `logit`"
            )))
        })
    }
}
