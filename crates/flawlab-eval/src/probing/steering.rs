//! Asking the model again, with a direction added to its residual stream.

use std::collections::HashSet;

use flawlab_core::Answer;
use flawlab_core::embedder::Stimulus;
use flawlab_core::probe::{Fit, Steered};
use flawlab_core::run::Run;
use flawlab_probe::steering::change;

use super::Probing;
use super::asking::verdicts;
use crate::cache::BATCH;
use crate::folder::STEERING;
use crate::runner::Recorder;
use crate::{EvalError, Session};

impl Probing {
    /// Each pair is steered by the probe that did not learn from it.
    pub(super) fn steer(
        &self,
        fit: &Fit,
        stored: &Run,
        session: &Session<'_>,
    ) -> Result<(), EvalError> {
        let Some(steering) = &self.settings.steering else { return Ok(()) };
        let done: HashSet<_> = stored
            .steered
            .iter()
            .map(|own| (&*own.id, own.direction, own.strength.to_bits()))
            .collect();
        let (mut open, mut reused) = (Vec::new(), 0);
        for (direction, strength) in steering.conditions() {
            let mut functions = Vec::new();
            for (at, fold) in fit.steered() {
                let Some(function) = self.material.functions.get(at) else { continue };
                match done.contains(&(&*function.id, direction, strength.to_bits())) {
                    true => reused += 1,
                    false => functions.push((function, fold)),
                }
            }
            open.push((direction, strength, functions));
        }

        let (log, seed) = (Recorder::new(session, STEERING), self.manifest.settings.seed);
        let to_do = open.iter().map(|(.., functions)| functions.len()).sum();
        session.progress.begin(&format!("steering, {}", self.subject.name), reused, to_do);
        let asked = open.iter().try_for_each(|&(direction, strength, ref functions)| {
            functions.chunks(BATCH).take_while(|_| !session.cancel.is_cancelled()).try_for_each(
                |batch| {
                    let stimuli = batch.iter().map(|(function, fold)| Stimulus {
                        change: Some(change(fold, direction, strength, seed)),
                        ..function.presented.stimulus.clone()
                    });
                    verdicts(
                        &*self.subject.embedder,
                        stimuli.collect(),
                        session,
                        &|at, Answer { score, .. }| {
                            let id = batch[at].0.id.clone();
                            score.into_iter().for_each(|score| {
                                log.append(&Steered { id: id.clone(), direction, strength, score })
                            });
                        },
                    )
                },
            )
        });
        session.progress.end();
        log.finish()?;
        asked.map_err(EvalError::of_model(&self.subject.name))
    }
}
