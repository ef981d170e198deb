//! Making sure that the answers in a run folder are those of the models that are there now.
//!
//! The settings of a run pin local weights, analyzers and answer files by their content. A server or
//! a program can change behind the same name, so what it says of itself is compared, and it is asked
//! a few stored questions again.

use flawlab_core::generator::Generator;
use flawlab_core::predictor::Input;
use flawlab_core::{Answer, ModelError, Outcome};
use flawlab_run::{Record, Run, SeriesKey};

use crate::cache::ReplyCache;
use crate::context::RunContext;
use crate::drift::{self, Drift, SERVER_REQUESTS, are_all_new};
use crate::error::EvalError;
use crate::evaluation::{Evaluation, PlannedModel};
use crate::model::{Earlier, Model};
use crate::named_files::Weights;
use crate::unlabelled::collect_answers;

/// Copies of a question get repeat numbers that no run has.
const COPY_REPEATS: u32 = 1 << 20;
const OTHER_ANSWERS: &str = "it answers stored questions differently";

/// What checking the models of a run found.
pub enum Recheck {
    /// None has changed. Those that could not be asked must add no answer to the run.
    Passed { unreachable: Vec<(String, ModelError)> },
    /// `sign` says what shows that `model` has changed.
    Changed { model: String, sign: String },
}

/// What checking one model found.
enum ModelCheck {
    Same(Weights),
    Changed { sign: String },
}

/// A stored answer that one request can give again.
struct Repeatable<'a> {
    record: &'a Record,
    /// The position of its case.
    case: usize,
    /// The series in which to ask for it again.
    key: SeriesKey,
}

struct ModelChecker<'a> {
    evaluation: &'a Evaluation,
    run: &'a Run,
    context: &'a RunContext<'a>,
    name: &'a str,
    model: &'a dyn Model,
}

impl Evaluation {
    /// Checks each model that has answers in `run`, and records what stands behind each name.
    pub fn recheck(&self, run: &Run, context: &RunContext<'_>) -> Result<Recheck, EvalError> {
        let (mut unreachable, mut passed) = (Vec::new(), Vec::new());
        for PlannedModel { name, model, .. } in &self.models {
            let checker = ModelChecker { evaluation: self, run, context, name, model: &**model };
            let server = model.generator().filter(|generator| !generator.is_local());
            let checked = match server {
                Some(generator) => checker.check_server(generator),
                None if model.can_change_unseen() => checker.check_program(),
                None => continue,
            };
            match checked {
                Ok(ModelCheck::Same(weights)) => passed.push((name, server, weights)),
                Ok(ModelCheck::Changed { sign }) => {
                    return Ok(Recheck::Changed { model: name.clone(), sign });
                }
                Err(error) => unreachable.push((name.clone(), error)),
            }
        }
        for (name, server, weights) in passed {
            context.folder.note_weights(name, weights)?;
            if let Some(generator) = server {
                context.cache.servers().continue_run(generator, context.folder.tag()?);
            }
        }
        Ok(Recheck::Passed { unreachable })
    }
}

impl<'a> ModelChecker<'a> {
    /// The model's stored answers about this run's cases, each with the position of its case.
    fn stored(&self) -> impl Iterator<Item = (&'a Record, usize)> {
        (self.run.records.iter())
            .filter(|record| {
                record.key.model == self.name && record.answer.outcome != Outcome::Error
            })
            .filter_map(|record| Some((record, self.evaluation.selection.position_of(&record.id)?)))
    }

    fn needs_no_check(&self) -> bool {
        self.context.cache.trusts_models() || self.stored().next().is_none()
    }

    /// Those of the first series that has any, which is the task with the fewest possible answers.
    fn repeatable(&self) -> Vec<Repeatable<'a>> {
        let mut stored: Vec<_> = self.stored().collect();
        stored.sort_by_key(|(record, _)| record.place());
        let mut repeatable: Vec<Repeatable<'a>> = Vec::new();
        for (record, case) in stored {
            if repeatable.first().is_some_and(|first| first.record.key != record.key) {
                break;
            }
            let was_read_whole =
                record.answer.outcome != Outcome::TooLong && !record.answer.probably_truncated;
            if was_read_whole
                && let Some(variant) =
                    self.evaluation.solver.variant_that_repeats(self.model, record)
            {
                repeatable.push(Repeatable {
                    record,
                    case,
                    key: self.evaluation.planned(SeriesKey { variant, ..record.key.clone() }),
                });
            }
        }
        tracing::info!("checking that {} still gives the answers that are stored", self.name);
        repeatable
    }

    fn input(&self, stored: &Repeatable<'_>) -> Input<'a> {
        self.evaluation.selection.input(stored.case, &stored.key.variant, stored.record.repeat)
    }

    /// Asks about `inputs` in the series of `stored`, past the cache.
    fn ask(
        &self,
        stored: &Repeatable<'_>,
        inputs: &[Input<'_>],
    ) -> Result<Vec<Answer>, ModelError> {
        let (no_cache, earlier) =
            (ReplyCache::default(), Earlier::in_run(self.run, &stored.record.key));
        let predictor = self.evaluation.predictor(self.model, &stored.key, &no_cache, earlier)?;
        collect_answers(&*predictor, inputs, self.context.cancel, &|_| {})
    }

    fn check_server(&self, generator: &dyn Generator) -> Result<ModelCheck, ModelError> {
        let reported = generator.reported().unwrap_or_default();
        if self.needs_no_check() {
            return Ok(ModelCheck::Same(reported));
        }
        let sign = match self.changed_report(&reported) {
            Some(sign) => Some(sign),
            None => self.changed_replies(generator)?,
        };
        let Some(sign) = sign else { return Ok(ModelCheck::Same(reported)) };
        self.context.cache.servers().distrust(generator);
        Ok(ModelCheck::Changed { sign })
    }

    /// How what the server says of its weights differs from what the run has stored.
    fn changed_report(&self, reported: &Weights) -> Option<String> {
        self.run.manifest.weights.get(self.name)?.iter().find_map(|(field, earlier)| {
            let now = reported.get(field).filter(|now| *now != earlier)?;
            Some(format!("its server's `{field}` was {earlier}, and is {now}"))
        })
    }

    /// What shows, in fresh replies to stored questions, that the server has another model.
    fn changed_replies(&self, generator: &dyn Generator) -> Result<Option<String>, ModelError> {
        let repeatable = self.repeatable();
        if repeatable.is_empty() {
            return Ok(None);
        }
        let answers: Vec<_> =
            repeatable.iter().map(|stored| raw_reply(&stored.record.answer)).collect();
        let is_sampled =
            || self.run.manifest.settings.temperature > 0.0 || generator.samples_regardless();
        let ask = |position: usize| {
            let stored = &repeatable[position];
            let fresh = self.ask(stored, &[self.input(stored)])?;
            Ok(fresh.first().filter(|_| !self.context.cancel.is_cancelled()).map(raw_reply))
        };
        let mut requests_left = SERVER_REQUESTS;
        let drift =
            drift::ask_server(&Vec::from_iter(&answers), &mut requests_left, &is_sampled, &ask);
        self.context.cache.servers().spend(generator, SERVER_REQUESTS - requests_left);

        let calls = self.run.manifest.calls.iter().filter(|call| call.key.model == self.name);
        let (earlier, now) =
            (Vec::from_iter(calls.map(|call| &call.observed)), generator.observed());
        let mut earlier_names = earlier.iter().flat_map(|observed| &observed.served_by);
        if are_all_new(earlier_names.clone(), &now.served_by)
            && let Some(was) = earlier_names.next()
        {
            return Ok(Some(format!(
                "its replies came from {was}, and come from {}",
                now.served_by[0]
            )));
        }
        // A provider also changes its fingerprint when it only updates its servers.
        let earlier_fingerprints = earlier.iter().flat_map(|observed| &observed.fingerprints);
        Ok(match drift? {
            Drift::Changed => Some(OTHER_ANSWERS.to_owned()),
            Drift::Doubtful if are_all_new(earlier_fingerprints, &now.fingerprints) => {
                Some(format!("its fingerprint is new, and {OTHER_ANSWERS}"))
            }
            Drift::Doubtful | Drift::Same => None,
        })
    }

    fn check_program(&self) -> Result<ModelCheck, ModelError> {
        let files = self.model.files();
        let weights = files.map(|files| files.hashes().clone()).unwrap_or_default();
        if self.needs_no_check() {
            return Ok(ModelCheck::Same(weights));
        }
        let drift = self.ask_program();
        // This comes after the questions, which show what the program itself writes.
        if let Some(files) = files
            && let Some(earlier) = self.run.manifest.weights.get(self.name)
            && let Some(path) = files.changed_since(earlier)
        {
            return Ok(ModelCheck::Changed { sign: format!("{path} has changed") });
        }
        Ok(match drift? {
            Drift::Same | Drift::Doubtful => ModelCheck::Same(weights),
            Drift::Changed => ModelCheck::Changed { sign: OTHER_ANSWERS.to_owned() },
        })
    }

    fn ask_program(&self) -> Result<Drift, ModelError> {
        let repeatable = self.repeatable();
        let Some(first) = repeatable.first() else { return Ok(Drift::Same) };
        let ask = |asked: &[(usize, u32)]| {
            let copies = asked.iter().map(|&(position, copy)| {
                let input = self.input(&repeatable[position]);
                Input { repeat: input.repeat + copy * COPY_REPEATS, ..input }
            });
            self.ask(first, &Vec::from_iter(copies))
        };
        let answers: Vec<_> = repeatable.iter().map(|stored| &stored.record.answer).collect();
        drift::ask_program(&answers, &ask)
    }
}

/// The model's own reply, without what a solver made of it.
fn raw_reply(answer: &Answer) -> Answer {
    Answer { code: None, checked: None, reasoning: None, ..answer.clone() }
}
