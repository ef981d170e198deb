//! A function of the program that uses flawlab as a library.

use std::collections::BTreeMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Task};

use super::external::ExternalAnswer;
use crate::model::{Model, PredictorContext};

/// A Rust function that answers one task, with lines that count in the code that it is given.
pub struct FunctionModel {
    pub task: Task,
    pub answer: Box<dyn Fn(&str) -> Answer + Send + Sync>,
}

impl Model for FunctionModel {
    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    fn can_change_unseen(&self) -> bool {
        true
    }

    fn answers(&self, task: Task) -> bool {
        task == self.task
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
        "answers of a function".into()
    }

    fn predictor<'a>(
        &'a self,
        _context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(self))
    }
}

impl Predictor for &FunctionModel {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        for (position, input) in inputs.iter().enumerate().take_while(|_| !cancel.is_cancelled()) {
            let external =
                ExternalAnswer { given: (self.answer)(input.code), ..ExternalAnswer::default() };
            sink(position, input.in_original_lines(external.answer(self.task, input.code)), None);
        }
        Ok(())
    }
}
