//! `null:stub`, the baseline of `complete`.

use std::collections::BTreeMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Task};
use flawlab_eval::{Model, PredictorContext};
use rayon::prelude::*;

use crate::predictors::{job_of, unsupported};

/// Closes what the prompt left open. Code that does nothing has no flaw, so it shows what a clean
/// result is worth.
pub(crate) struct Stub;

impl Stub {
    pub const NAME: &str = "stub";
}

impl Model for Stub {
    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    fn answers(&self, task: Task) -> bool {
        task == Task::Complete
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
        "closes what the prompt left open, and writes nothing else".to_owned()
    }

    fn predictor<'a>(
        &'a self,
        _context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(Self))
    }
}

impl Predictor for Stub {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let open = inputs.par_iter().enumerate().filter(|_| !cancel.is_cancelled());
        open.for_each(|(position, input)| {
            let Some(job) = job_of(input) else { return sink(position, unsupported(input), None) };
            sink(position, Answer { code: Some(job.closed()), ..Answer::default() }, None);
        });
        Ok(())
    }
}
