//! Asking a baseline's rule about each input.

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, seed};
use rayon::prelude::*;

use super::fitted::Rule;

/// Its name and its seed decide the random stream of each question.
pub struct BaselinePredictor<'a> {
    pub name: &'static str,
    pub task: Task,
    pub seed: u64,
    pub rule: Rule<'a>,
}

impl Predictor for BaselinePredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let open = inputs.par_iter().enumerate().filter(|_| !cancel.is_cancelled());
        open.for_each(|(position, input)| {
            let random = || {
                let repeat = input.repeat.to_string();
                seed::stream(self.seed, &[self.name, self.task.name(), input.id, &repeat])
            };
            let answer = (self.rule)(input, &random).unwrap_or_else(|| {
                Answer::failed(Outcome::NotAnalysed, "there is no other sample to go by")
            });
            sink(position, answer, None);
        });
        Ok(())
    }
}
