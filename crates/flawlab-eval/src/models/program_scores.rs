//! Holding a program's answers back until it is known what their scores mean.

use flawlab_core::predictor::AnswerSink;
use flawlab_core::{Answer, ModelError};

use super::external::value::toward;
use crate::score_scale::{Scale, ScaleEvidence};

/// A program gave a score that cannot be flagged from 0.5, and no verdict.
#[derive(Debug, thiserror::Error)]
#[error(
    "it gave the score {0} and no `label`. That is no probability, so give the score that flags with \
     --threshold, or write a logit as `logit`"
)]
struct NoProbability(f64);

/// Passes each answer on once its score is known to be the probability of "vulnerable".
pub struct Scores<'a> {
    sink: &'a AnswerSink<'a>,
    has_threshold: bool,
    evidence: ScaleEvidence,
    /// The answers that say "safe" with a score from 0.5 up, while the scale is open.
    waiting: Vec<(usize, Answer)>,
    /// The first score with no verdict that cannot be flagged from 0.5.
    unscaled: Option<f64>,
}

impl<'a> Scores<'a> {
    /// `evidence` is what the run's stored answers have shown.
    pub fn new(has_threshold: bool, evidence: ScaleEvidence, sink: &'a AnswerSink<'a>) -> Self {
        Self { sink, has_threshold, evidence, waiting: Vec::new(), unscaled: None }
    }

    pub fn take(&mut self, position: usize, answer: Answer) {
        let Some(score) = answer.score else { return (self.sink)(position, answer, None) };
        if answer.label.is_none() && !self.has_threshold && !(0.0..=1.0).contains(&score) {
            self.unscaled.get_or_insert(score);
            return;
        }
        self.evidence.note(&answer);
        if answer.label == Some(false) {
            self.waiting.push((position, answer));
        } else {
            (self.sink)(position, answer, None);
        }
        if let Some(scale) = self.evidence.known {
            self.pass_on(scale);
        }
    }

    /// Passes on what still waits, and returns the scale. If the program has not finished and that
    /// leaves the scale open, those answers are dropped, so that the next attempt asks for them again.
    pub fn finish(mut self, has_finished: bool) -> Result<Option<Scale>, ModelError> {
        let scale = self.evidence.conclude(has_finished);
        if let Some(scale) = scale {
            self.pass_on(scale);
        }
        self.check().map(|()| scale)
    }

    /// Fails once a score has come that cannot be flagged.
    pub fn check(&self) -> Result<(), ModelError> {
        self.unscaled.map_or(Ok(()), |score| Err(ModelError::invalid(NoProbability(score))))
    }

    fn pass_on(&mut self, scale: Scale) {
        for (position, mut answer) in self.waiting.drain(..) {
            if scale == Scale::Confidence {
                answer.score = answer.score.map(|confidence| toward(false, confidence));
            }
            (self.sink)(position, answer, None);
        }
    }
}
