//! A function of the program that uses flawlab as a library.

use std::collections::BTreeMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Task};

use super::external::External;
use super::{Answerer, Readiness};

/// It answers one task, with lines that count in the code that it is given.
pub struct Function {
    pub task: Task,
    pub answer: Box<dyn Fn(&str) -> Answer + Send + Sync>,
}

impl Answerer for Function {
    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    fn can_change_unseen(&self) -> bool {
        true
    }

    fn answers(&self, task: Task) -> bool {
        task == self.task
    }

    fn method(&self, _: Task) -> String {
        "answers of a function".into()
    }

    fn ready<'a>(&'a self, _: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        Box::new(self)
    }
}

impl Predictor for &Function {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        for (at, input) in inputs.iter().enumerate().take_while(|_| !cancel.is_cancelled()) {
            let external = External { given: (self.answer)(input.code), ..External::default() };
            sink(at, input.in_original_lines(external.answer(self.task, input.code)), None);
        }
        Ok(())
    }
}
