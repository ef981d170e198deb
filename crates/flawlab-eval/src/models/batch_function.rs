//! A function in another language, such as Python, that takes a batch of code.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use flawlab_core::generator::Observed;
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, counted, seed};
use parking_lot::Mutex;
use serde_json::Value;

use super::external::returned_answer;
use super::program_scores::Scores;
use crate::model::{Model, PredictorContext};
use crate::score_scale::{Scale, ScaleEvidence};

/// Takes code, and returns a JSON value for each piece of it, or `None` once it is cancelled.
pub type CallFunction = dyn Fn(&[&str], &Cancel) -> Option<Vec<Value>> + Send + Sync;

/// A function that the calling program lends to a command.
#[derive(Clone)]
pub struct BatchFunction {
    pub call: Arc<CallFunction>,
    /// The most pieces of code that one call gets.
    pub batch_size: NonZeroUsize,
}

/// A [`BatchFunction`] as the model of some tasks.
pub struct BatchFunctionModel {
    pub function: BatchFunction,
    pub tasks: Vec<Task>,
}

/// Why nothing that a function returns can be trusted.
#[derive(Debug, thiserror::Error)]
enum FunctionError {
    #[error(
        "it was given {} and returned {}",
        counted(given, "function"),
        counted(returned, "answer")
    )]
    WrongLength { given: usize, returned: usize },
    #[error(
        "it is asked several tasks and is not told which, so it must return dictionaries with a \
         field for each, such as `label` and `severity`"
    )]
    AmbiguousTask,
    #[error("nothing that it returned answers {task}: {first_reason}")]
    NoAnswers { task: Task, first_reason: String },
}

impl Model for BatchFunctionModel {
    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::from([("kind".into(), "batch function".into())])
    }

    /// It may have been redefined, or may read a variable that has changed.
    fn may_reuse_answers(&self) -> bool {
        false
    }

    fn answers(&self, task: Task) -> bool {
        self.tasks.contains(&task)
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
        "answers of a function".into()
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(FunctionPredictor {
            model: self,
            task: context.key.task,
            seed: context.settings.seed,
            has_threshold: context.protocol.threshold.is_some(),
            scale: Mutex::new(None),
        }))
    }
}

struct FunctionPredictor<'a> {
    model: &'a BatchFunctionModel,
    task: Task,
    seed: u64,
    /// Whether the user has said from which score to flag.
    has_threshold: bool,
    /// The scale that its scores turned out to have.
    scale: Mutex<Option<Scale>>,
}

impl FunctionPredictor<'_> {
    /// The positions of the inputs, in an order that keeps neither rows nor pairs together.
    fn shuffled(&self, inputs: &[Input<'_>]) -> Vec<usize> {
        let mut positions = Vec::from_iter(0..inputs.len());
        positions.sort_by_cached_key(|&position| {
            let Input { id, repeat, .. } = inputs[position];
            (repeat, seed::number(self.seed, &["function order", id]))
        });
        positions
    }

    fn call(&self, code: &[&str], cancel: &Cancel) -> Result<Option<Vec<Value>>, FunctionError> {
        let Some(values) = (self.model.function.call)(code, cancel) else { return Ok(None) };
        if values.len() != code.len() {
            return Err(FunctionError::WrongLength { given: code.len(), returned: values.len() });
        }
        // A score of 0.9 would otherwise also be read as a CVSS score.
        let is_bare = |value: &Value| !value.is_object() && !value.is_null();
        if self.model.tasks.len() > 1 && values.iter().any(is_bare) {
            return Err(FunctionError::AmbiguousTask);
        }
        Ok(Some(values))
    }
}

impl Predictor for FunctionPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let mut scores = Scores::new(self.has_threshold, ScaleEvidence::default(), sink);
        // The integers 0 and 1 are verdicts if the function returns nothing else, and scores if it
        // does. They wait here while that is open.
        let mut undecided = (self.task == Task::Detect && !self.has_threshold).then(Vec::new);
        let (mut has_answered, mut first_unreadable) = (false, None);
        for batch in self.shuffled(inputs).chunks(self.model.function.batch_size.get()) {
            let code = Vec::from_iter(batch.iter().map(|&position| inputs[position].code));
            let Some(values) = self.call(&code, cancel).map_err(ModelError::invalid)? else {
                break;
            };
            for (&position, value) in batch.iter().zip(values) {
                let input = &inputs[position];
                let answer =
                    input.in_original_lines(returned_answer(&value, self.task, input.code));
                has_answered |= answer.outcome == Outcome::Answered;
                if answer.outcome == Outcome::Unparsable && first_unreadable.is_none() {
                    first_unreadable.clone_from(&answer.reason);
                }
                if let (Some(waiting), Some(0 | 1)) = (&mut undecided, value.as_u64()) {
                    waiting.push((position, answer));
                    continue;
                }
                if answer.score.is_some() {
                    for (position, answer) in undecided.take().unwrap_or_default() {
                        scores.take(position, answer);
                    }
                }
                scores.take(position, answer);
            }
            scores.check()?;
        }
        for (position, answer) in undecided.unwrap_or_default() {
            sink(position, Answer::verdict(answer.score == Some(1.0)), None);
        }
        let has_finished = !cancel.is_cancelled();
        *self.scale.lock() = scores.finish(has_finished)?;
        match first_unreadable.filter(|_| has_finished && !has_answered) {
            Some(first_reason) => {
                Err(ModelError::invalid(FunctionError::NoAnswers { task: self.task, first_reason }))
            }
            None => Ok(()),
        }
    }

    fn observed(&self) -> Option<Observed> {
        self.scale.lock().and_then(Scale::observed)
    }
}
