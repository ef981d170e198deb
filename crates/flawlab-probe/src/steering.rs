//! Asking the model again, with a direction added to its residual stream.

use std::collections::HashSet;

use flawlab_core::embedder::EmbedRequest;
use flawlab_core::{Answer, ModelError};
use flawlab_eval::{BATCH, EvalError, RunContext};
use flawlab_run::probe::{Fit, Fold, Steered};
use flawlab_run::{LogWriter, Run, STEERING};

use crate::activations::ask_yes_or_no;
use crate::direction::intervention;
use crate::pairs::Function;
use crate::plan::Probing;

/// One direction at one strength, with the functions that are still to be asked about under it.
struct Condition<'a> {
    direction: u32,
    strength: f64,
    /// Each comes with the fold whose probe did not learn from it.
    functions: Vec<(&'a Function, &'a Fold)>,
}

impl Probing {
    /// Each pair is steered by the probe that did not learn from it.
    pub(crate) fn steer(
        &self,
        fit: &Fit,
        stored: &Run,
        context: &RunContext<'_>,
    ) -> Result<(), EvalError> {
        let Some(steering) = &self.settings.steering else { return Ok(()) };
        let done: HashSet<_> = (stored.steered.iter())
            .map(|steered| (&*steered.id, steered.direction, steered.strength.to_bits()))
            .collect();
        let (mut conditions, mut reused) = (Vec::new(), 0);
        for (direction, strength) in steering.conditions() {
            let mut functions = Vec::new();
            for (position, fold) in fit.steered() {
                let Some(function) = self.data.functions.get(position) else { continue };
                if done.contains(&(&*function.id, direction, strength.to_bits())) {
                    reused += 1;
                } else {
                    functions.push((function, fold));
                }
            }
            conditions.push(Condition { direction, strength, functions });
        }

        let log = context.log(STEERING);
        let to_do = conditions.iter().map(|condition| condition.functions.len()).sum();
        context.progress.begin(&format!("steering, {}", self.model.name), reused, to_do);
        let asked =
            conditions.iter().try_for_each(|condition| self.ask_under(condition, &log, context));
        context.progress.end();
        log.finish()?;
        asked.map_err(EvalError::of_model(&self.model.name))
    }

    fn ask_under(
        &self,
        condition: &Condition<'_>,
        log: &LogWriter<'_>,
        context: &RunContext<'_>,
    ) -> Result<(), ModelError> {
        let &Condition { direction, strength, .. } = condition;
        let seed = self.manifest.settings.seed;
        for batch in
            condition.functions.chunks(BATCH).take_while(|_| !context.cancel.is_cancelled())
        {
            let requests = batch.iter().map(|(function, fold)| EmbedRequest {
                change: Some(intervention(fold, direction, strength, seed)),
                ..function.input.request.clone()
            });
            let keep = |index: usize, answer: Answer| {
                let (function, _) = batch[index];
                if let Some(score) = answer.score {
                    log.append(&Steered { id: function.id.clone(), direction, strength, score });
                }
            };
            ask_yes_or_no(&*self.model.embedder, requests.collect(), context, &keep)?;
        }
        Ok(())
    }
}
