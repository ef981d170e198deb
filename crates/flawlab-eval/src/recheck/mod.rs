//! Making sure that the answers in a run folder are those of the models that are there now.
//!
//! The settings of a run pin local weights, analyzers and answer files by their content. A server or
//! a program can change behind the same name, so what it says of itself is compared, and it is asked
//! a few stored questions again.

pub(crate) mod compare;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use flawlab_core::generator::Generator;
use flawlab_core::predictor::{Input, Predictor};
use flawlab_core::run::{Record, Run};
use flawlab_core::{Answer, Cancel, ModelError, Outcome};

use self::compare::{Finding, SERVER_REQUESTS, are_all_new};
use crate::completing::CheckingPredictor;
use crate::models::{PromptedPredictor, Readiness, UnknownTokens};
use crate::{Answerer, Cache, EvalError, Evaluation, Model, Session};

/// What stands behind a model's name, as [`Manifest::weights`](flawlab_core::run::Manifest) has it.
pub type Weights = BTreeMap<String, String>;

/// Copies of a question get repeat numbers that no run has.
const COPY_REPEATS: u32 = 1 << 20;
const OTHER_ANSWERS: &str = "it answers stored questions differently";

/// What checking the models of a run found.
pub enum Recheck {
    /// None has changed. Those that could not be asked must add no answer to the run.
    Passed {
        unreachable: Vec<(String, ModelError)>,
    },
    Changed {
        model: String,
        sign: String,
    },
}

/// A stored answer, and the position of its case.
struct Stored<'a> {
    record: &'a Record,
    case: usize,
}

struct Checker<'a> {
    evaluation: &'a Evaluation,
    run: &'a Run,
    session: &'a Session<'a>,
    name: &'a str,
    stored: Vec<Stored<'a>>,
}

impl Evaluation {
    /// Checks each model that has answers in `run`, and records what stands behind each name.
    pub fn recheck(&self, run: &Run, session: &Session<'_>) -> Result<Recheck, EvalError> {
        let (mut unreachable, mut passed) = (Vec::new(), Vec::new());
        for named in self.models() {
            let (name, checker) = (&named.name, Checker::new(self, run, session, &named.name));
            let checked = match &named.model {
                Model::Prompted(generator) if !generator.is_local() => checker.server(&**generator),
                Model::Direct(answerer) if answerer.can_change_unseen() => {
                    checker.program(&**answerer)
                }
                _ => continue,
            };
            match checked {
                Ok(Checked::Same(weights)) => passed.push((named, weights)),
                Ok(Checked::Changed(sign)) => {
                    return Ok(Recheck::Changed { model: name.clone(), sign });
                }
                Err(cause) => unreachable.push((name.clone(), cause)),
            }
        }
        for (named, weights) in passed {
            session.folder.note_weights(&named.name, weights)?;
            if let Model::Prompted(generator) = &named.model {
                session.cache.servers().continue_run(&**generator, session.folder.tag()?);
            }
        }
        Ok(Recheck::Passed { unreachable })
    }

    /// Records the files that programs have made among those that their commands name, so that the
    /// next attempt does not take them for new weights.
    pub(crate) fn note_made_files(&self, session: &Session<'_>) -> Result<(), EvalError> {
        for named in self.models() {
            let Model::Direct(answerer) = &named.model else { continue };
            let Some(files) = answerer.files() else { continue };
            if let Ok(weights) = files.hashes_with_new_files() {
                session.folder.note_weights(&named.name, weights)?;
            }
        }
        Ok(())
    }
}

enum Checked {
    Same(Weights),
    /// With what shows it.
    Changed(String),
}

impl<'a> Checker<'a> {
    fn new(
        evaluation: &'a Evaluation,
        run: &'a Run,
        session: &'a Session<'a>,
        name: &'a str,
    ) -> Self {
        let answers = run
            .records
            .iter()
            .filter(|record| record.key.model == name && record.answer.outcome != Outcome::Error);
        let mut stored: Vec<_> = answers
            .filter_map(|record| {
                Some(Stored { record, case: evaluation.selection.position_of(&record.id)? })
            })
            .collect();
        stored.sort_by_key(|stored| stored.record.place());
        Self { evaluation, run, session, name, stored }
    }

    fn input(&self, stored: &Stored<'_>) -> Input<'a> {
        self.evaluation.input(&stored.record.key, stored.case, stored.record.repeat)
    }

    /// Those of the first series that has any, which is the task with the fewest possible answers.
    /// Only a completion that took one request can be asked again with one.
    fn repeatable(&self) -> Vec<&Stored<'a>> {
        let is_repeatable = |stored: &&Stored<'_>| {
            let Record { key, answer, .. } = stored.record;
            let is_drafted = key.variant.as_ref().is_some_and(|way| way.ends_with("preshot"));
            let was_repaired = answer.checked.as_ref().is_some_and(|checked| checked.rounds > 1);
            answer.outcome != Outcome::TooLong
                && !answer.probably_truncated
                && !is_drafted
                && !was_repaired
        };
        let mut repeatable = self.stored.iter().filter(is_repeatable).peekable();
        let key = repeatable.peek().map(|first| &first.record.key);
        repeatable.filter(|stored| Some(&stored.record.key) == key).collect()
    }

    fn server(&self, generator: &dyn Generator) -> Result<Checked, ModelError> {
        let reported = generator.reported().unwrap_or_default();
        let servers = self.session.cache.servers();
        if self.stored.is_empty() || self.session.cache.trusts_models() {
            return Ok(Checked::Same(reported));
        }
        let changed = |sign: String| {
            servers.distrust(generator);
            Ok(Checked::Changed(sign))
        };
        for (field, earlier) in self.run.manifest.weights.get(self.name).into_iter().flatten() {
            if let Some(now) = reported.get(field).filter(|now| *now != earlier) {
                return changed(format!("its server's `{field}` was {earlier}, and is {now}"));
            }
        }
        let repeatable = self.repeatable();
        if repeatable.is_empty() {
            return Ok(Checked::Same(reported));
        }
        let answers: Vec<_> =
            repeatable.iter().map(|stored| comparable(&stored.record.answer)).collect();
        let is_sampled =
            || self.run.manifest.settings.temperature > 0.0 || generator.samples_regardless();
        let ask = |position: usize| self.ask_server(generator, repeatable[position]);
        let mut requests = SERVER_REQUESTS;
        let finding =
            compare::ask_server(&Vec::from_iter(&answers), &mut requests, &is_sampled, &ask);
        servers.spend(generator, SERVER_REQUESTS - requests);

        let calls = self.run.manifest.calls.iter().filter(|call| call.key.model == self.name);
        let earlier = Vec::from_iter(calls.map(|call| &call.observed));
        let (now, mut names) =
            (generator.observed(), earlier.iter().flat_map(|seen| &seen.served_by));
        if are_all_new(names.clone(), &now.served_by)
            && let Some(was) = names.next()
        {
            return changed(format!(
                "its replies came from {was}, and come from {}",
                now.served_by[0]
            ));
        }
        // A provider also changes its fingerprint when it only updates its servers.
        let is_rebuilt =
            are_all_new(earlier.iter().flat_map(|seen| &seen.fingerprints), &now.fingerprints);
        match finding? {
            Finding::Changed => changed(OTHER_ANSWERS.into()),
            Finding::Doubtful if is_rebuilt => {
                changed(format!("its fingerprint is new, and {OTHER_ANSWERS}"))
            }
            _ => Ok(Checked::Same(reported)),
        }
    }

    /// One request, past the cache.
    fn ask_server(
        &self,
        generator: &dyn Generator,
        stored: &Stored<'_>,
    ) -> Result<Option<Answer>, ModelError> {
        let (key, input, cache) = (&stored.record.key, self.input(stored), &Cache::default());
        let cancel = self.session.cancel;
        let fresh = match &self.evaluation.bench {
            Some(bench) => {
                let mut unguarded = self.evaluation.guarded(bench, key, generator, cache);
                unguarded.variant = None;
                answers_of(&unguarded, &[input], cancel)?
            }
            None => {
                let call = self.run.manifest.calls.iter().find(|call| call.key == *key);
                let window = call.map_or_else(|| generator.window(), |call| call.window);
                let prompter = self.evaluation.prompter(generator, window, key)?;
                answers_of(&PromptedPredictor { prompter, cache }, &[input], cancel)?
            }
        };
        Ok(fresh.first().filter(|_| !cancel.is_cancelled()).map(comparable))
    }

    fn program(&self, answerer: &dyn Answerer) -> Result<Checked, ModelError> {
        let files = answerer.files();
        let weights = files.map(|files| files.hashes().clone()).unwrap_or_default();
        if self.stored.is_empty() || self.session.cache.trusts_models() {
            return Ok(Checked::Same(weights));
        }
        let finding = self.ask_program(answerer);
        // This comes after the questions, which show what the program itself writes.
        let earlier = self.run.manifest.weights.get(self.name);
        if let Some(path) =
            files.zip(earlier).and_then(|(files, earlier)| files.changed_since(earlier))
        {
            return Ok(Checked::Changed(format!("{path} has changed")));
        }
        Ok(match finding? {
            Finding::Same | Finding::Doubtful => Checked::Same(weights),
            Finding::Changed => Checked::Changed(OTHER_ANSWERS.into()),
        })
    }

    fn ask_program(&self, answerer: &dyn Answerer) -> Result<Finding, ModelError> {
        let repeatable = self.repeatable();
        let Some(first) = repeatable.first() else { return Ok(Finding::Same) };
        let (cache, unknown) = (&Cache::default(), &UnknownTokens::default());
        let (selection, settings) = (&self.evaluation.selection, &self.run.manifest.settings);
        let key = &first.record.key;
        let source = answerer.ready(&Readiness { key, selection, settings, cache, unknown });
        let checking = self.evaluation.bench.as_ref().map(|bench| CheckingPredictor {
            bench,
            variant: key.variant.as_deref(),
            source: &*source,
            selection,
        });
        let predictor: &dyn Predictor = checking.as_ref().map_or(&*source, |checking| checking);
        let ask = |asked: &[(usize, u32)]| {
            let copy = |&(position, copy): &(usize, u32)| {
                let input = self.input(repeatable[position]);
                Input { repeat: input.repeat + copy * COPY_REPEATS, ..input }
            };
            answers_of(predictor, &Vec::from_iter(asked.iter().map(copy)), self.session.cancel)
        };
        let answers: Vec<_> = repeatable.iter().map(|stored| &stored.record.answer).collect();
        compare::ask_program(&answers, &ask)
    }
}

/// A completion is compared by the model's own reply, whatever the guard made of it.
fn comparable(answer: &Answer) -> Answer {
    Answer { code: None, checked: None, reasoning: None, ..answer.clone() }
}

/// In the order of `inputs`.
fn answers_of(
    predictor: &dyn Predictor,
    inputs: &[Input<'_>],
    cancel: &Cancel,
) -> Result<Vec<Answer>, ModelError> {
    let interrupted = Answer::failed(Outcome::Error, "it was interrupted");
    let answers = Mutex::new(vec![interrupted; inputs.len()]);
    predictor.predict(inputs, cancel, &|position, answer, _| {
        answers.lock().unwrap_or_else(PoisonError::into_inner)[position] = answer;
    })?;
    Ok(answers.into_inner().unwrap_or_else(PoisonError::into_inner))
}
