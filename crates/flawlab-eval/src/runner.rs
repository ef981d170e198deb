//! Asking for the answers that a run folder lacks.

use std::collections::HashSet;
use std::str::FromStr;
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::time::SystemTime;

use flawlab_core::generator::{Generator, Observed};
use flawlab_core::predictor::{Input, Predictor};
use flawlab_core::run::{Call, Prompt, Record, Run, Series, SeriesKey};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Progress, Sample, seed};
use flawlab_store::{Log, StoreError};
use serde::Serialize;

use crate::completing::CheckingPredictor;
use crate::folder::{ANSWERS, PROMPTS};
use crate::models::{PromptedPredictor, Readiness, UnknownTokens};
use crate::{Cache, EvalError, Evaluation, Model, RunFolder};

/// One of several parts of a run, counted from one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    number: u64,
    of: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };

    /// Whether `run` lacks one of this shard's answers, or has only an error for it.
    pub fn is_lacking_in(self, run: &Run) -> bool {
        let kept = run.records.iter().filter(|record| record.answer.outcome != Outcome::Error);
        let kept: HashSet<_> = kept.map(Record::place).collect();
        run.manifest.series.iter().any(|Series { key, .. }| {
            run.cases_for(key.task).filter(|case| self.holds(&case.sample)).any(|case| {
                (0..run.manifest.settings.repeats)
                    .any(|repeat| !kept.contains(&(key, &*case.sample.id, repeat)))
            })
        })
    }

    pub fn holds(self, sample: &Sample) -> bool {
        seed::number(0, &["shard", sample.unit()]) % self.of == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = EvalError;

    fn from_str(text: &str) -> Result<Self, EvalError> {
        let parts =
            text.split_once('/').and_then(|(number, of)| number.parse().ok().zip(of.parse().ok()));
        let shard = parts
            .filter(|&(number, of)| (1..=of).contains(&number))
            .map(|(number, of)| Self { number, of });
        shard.ok_or_else(|| EvalError::Usage("expected I/N with I from 1 to N, such as 1/4".into()))
    }
}

/// How this process does its part of a run. None of it changes an answer.
pub struct Session<'a> {
    pub folder: &'a RunFolder,
    pub shard: Shard,
    pub cache: &'a Cache,
    pub cancel: &'a Cancel,
    pub progress: &'a dyn Progress,
}

/// A log that many threads write. The first failure cancels the work, since answers that cannot be
/// kept are not worth paying for.
pub(crate) struct Recorder<'a> {
    log: Mutex<Log>,
    failure: OnceLock<StoreError>,
    cancel: &'a Cancel,
}

impl<'a> Recorder<'a> {
    pub fn new(session: &Session<'a>, stem: &str) -> Self {
        Self {
            log: Mutex::new(session.folder.log(stem)),
            failure: OnceLock::new(),
            cancel: session.cancel,
        }
    }

    pub fn append(&self, entry: &impl Serialize) {
        self.check(self.log.lock().unwrap_or_else(PoisonError::into_inner).append(entry));
    }

    fn check(&self, written: Result<(), StoreError>) {
        if let Err(cause) = written {
            self.failure.get_or_init(|| cause);
            self.cancel.cancel();
        }
    }

    pub fn finish(self) -> Result<(), StoreError> {
        let synced = self.log.into_inner().unwrap_or_else(PoisonError::into_inner).sync();
        self.failure.into_inner().map_or(synced, Err)
    }
}

pub(crate) fn record(id: &str, key: &SeriesKey, repeat: u32, answer: Answer) -> Record {
    let time = SystemTime::UNIX_EPOCH.elapsed().ok().map(|since| since.as_micros() as u64);
    Record { id: id.to_owned(), key: key.clone(), repeat, time, answer }
}

struct Runner<'a> {
    evaluation: &'a Evaluation,
    session: &'a Session<'a>,
    stored: &'a Run,
    unreachable: &'a [(String, ModelError)],
    answers: Recorder<'a>,
    prompts: Recorder<'a>,
}

impl Evaluation {
    /// Asks for what `stored` lacks. Returns the faults that the same command may get past later:
    /// a model that is unavailable does not keep the others from running. The `unreachable` models
    /// are those that [`recheck`](Self::recheck) could not ask.
    pub fn run(
        &self,
        stored: &Run,
        unreachable: &[(String, ModelError)],
        session: &Session<'_>,
    ) -> Result<Vec<EvalError>, EvalError> {
        let (answers, prompts) = (Recorder::new(session, ANSWERS), Recorder::new(session, PROMPTS));
        let runner = Runner { evaluation: self, session, stored, unreachable, answers, prompts };
        let faults = runner.run_all();
        runner.answers.finish()?;
        runner.prompts.finish()?;
        if unreachable.is_empty() {
            self.note_made_files(session)?;
        }
        faults
    }
}

impl<'a> Runner<'a> {
    fn run_all(&self) -> Result<Vec<EvalError>, EvalError> {
        let mut work: Vec<_> = self.evaluation.work().collect();
        // Baselines come first, so that even an unfinished run has them.
        work.sort_by_key(|(series, _)| series.named);
        // A budget that cannot work is refused before any model has run.
        for (Series { key, .. }, model) in &work {
            if let Model::Prompted(generator) = model
                && generator.is_local()
                && self.evaluation.bench.is_none()
            {
                self.evaluation
                    .prompter(&**generator, generator.window(), key)
                    .map_err(EvalError::of_model(&key.model))?;
            }
        }
        let (mut faults, mut unavailable) = (Vec::new(), HashSet::new());
        for (series, model) in work {
            if self.session.cancel.is_cancelled() || unavailable.contains(&series.key.model) {
                continue;
            }
            match self.run_series(series, model) {
                Ok(failed) => faults.extend(failed),
                Err(fault) if fault.is_resumable() => {
                    unavailable.insert(&series.key.model);
                    faults.push(fault);
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(faults)
    }

    /// Returns the fault of the questions that ended in an error, if any did.
    fn run_series(&self, series: &Series, model: &Model) -> Result<Option<EvalError>, EvalError> {
        let (key, progress) = (&series.key, self.session.progress);
        let (inputs, reused) = self.unanswered(key);
        let is_shown = series.named;
        if is_shown {
            let variant =
                key.variant.as_ref().map_or(String::new(), |variant| format!(" with {variant}"));
            progress.begin(&format!("{}{variant}, {}", key.task, key.model), reused, inputs.len());
        }
        let errors = Errors::default();
        let unreachable = self.unreachable.iter().find(|(name, _)| *name == key.model);
        let asked = if inputs.is_empty() {
            Ok(())
        } else if let Some((name, cause)) = unreachable {
            Err(EvalError::of_model(name)(cause.clone()))
        } else {
            self.ask(key, model, &inputs, &|answer| {
                errors.note(answer);
                if is_shown {
                    progress.advance(answer.cached);
                }
            })
        };
        progress.end();
        asked.map(|()| errors.fault(&key.model))
    }

    /// This shard's open questions, and the number of those that are answered.
    fn unanswered(&self, key: &SeriesKey) -> (Vec<Input<'a>>, usize) {
        let (evaluation, settings) = (self.evaluation, &self.evaluation.manifest.settings);
        let is_done =
            |record: &&Record| record.key == *key && record.answer.outcome != Outcome::Error;
        let done: HashSet<_> = self
            .stored
            .records
            .iter()
            .filter(is_done)
            .map(|record| (&*record.id, record.repeat))
            .collect();
        let sample = |case: usize| &evaluation.cases()[case].sample;
        let mut cases: Vec<_> = evaluation
            .asked(key.task)
            .filter(|&case| self.session.shard.holds(sample(case)))
            .collect();
        // Row order gives labels away. The halves of a pair stay neighbours, as they share a prefix.
        let place = |name: &str| seed::number(settings.seed, &["order", name]);
        cases.sort_by_cached_key(|&case| {
            (place(sample(case).unit()), seed::number(settings.seed, &["half", &sample(case).id]))
        });

        let all = (0..settings.repeats)
            .flat_map(|repeat| cases.iter().map(move |&case| evaluation.input(key, case, repeat)));
        let open: Vec<_> = all.filter(|input| !done.contains(&(input.id, input.repeat))).collect();
        let reused = cases.len() * settings.repeats as usize - open.len();
        (open, reused)
    }

    fn ask(
        &self,
        key: &SeriesKey,
        model: &Model,
        inputs: &[Input<'_>],
        hear: &(dyn Fn(&Answer) + Sync),
    ) -> Result<(), EvalError> {
        let (selection, settings) =
            (&self.evaluation.selection, &self.evaluation.manifest.settings);
        let (cache, unknown) = (self.session.cache, &UnknownTokens::default());
        let note = |observed| {
            Ok(self.session.folder.note_call(Call { key: key.clone(), window: None, observed })?)
        };
        match (
            model.ready(&Readiness { key, selection, settings, cache, unknown }),
            &self.evaluation.bench,
        ) {
            (Err(generator), None) => self.ask_generator(key, generator, inputs, hear),
            (Err(generator), Some(bench)) => {
                self.keep_answers(
                    key,
                    &self.evaluation.guarded(bench, key, generator, cache),
                    inputs,
                    hear,
                )?;
                note(generator.observed())
            }
            (Ok(source), Some(bench)) => {
                let checking = CheckingPredictor {
                    bench,
                    variant: key.variant.as_deref(),
                    source: &*source,
                    selection,
                };
                self.keep_answers(key, &checking, inputs, hear)
            }
            (Ok(predictor), None) => {
                self.keep_answers(key, &*predictor, inputs, hear)?;
                let observed =
                    Observed { warnings: Vec::from_iter(unknown.warning()), ..Observed::default() };
                if unknown.were_counted() { note(observed) } else { Ok(()) }
            }
        }
    }

    fn ask_generator(
        &self,
        key: &SeriesKey,
        generator: &dyn Generator,
        inputs: &[Input<'_>],
        hear: &(dyn Fn(&Answer) + Sync),
    ) -> Result<(), EvalError> {
        // A server restarted with another window must not change the prompts halfway through.
        let earlier = self.stored.manifest.calls.iter().find(|call| call.key == *key);
        let window = earlier.map_or_else(|| generator.window(), |call| call.window);
        let prompter = self
            .evaluation
            .prompter(generator, window, key)
            .map_err(EvalError::of_model(&key.model))?;
        let (shots, wanted) =
            (prompter.shots(), self.evaluation.manifest.settings.shots_for(key.task));
        let note_call = || {
            let mut observed = generator.observed();
            if shots < wanted {
                let text = format!(
                    "only {shots} of {wanted} examples were used, for lack of room in the prompt or of training groups."
                );
                observed.warnings.push(text);
            }
            self.answers.check(self.session.folder.note_call(Call {
                key: key.clone(),
                window,
                observed,
            }));
        };
        let first_answer = Once::new();
        let predictor = PromptedPredictor { prompter, cache: self.session.cache };
        let asked = self.keep_answers(key, &predictor, inputs, &|answer| {
            if answer.outcome != Outcome::Error {
                first_answer.call_once(note_call);
            }
            hear(answer);
        });
        if first_answer.is_completed() {
            note_call();
        }
        asked
    }

    fn keep_answers(
        &self,
        key: &SeriesKey,
        predictor: &dyn Predictor,
        inputs: &[Input<'_>],
        hear: &(dyn Fn(&Answer) + Sync),
    ) -> Result<(), EvalError> {
        let keep = |position: usize, answer: Answer, prompt: Option<&str>| {
            let Input { id, repeat, .. } = inputs[position];
            if let Some(prompt) = prompt.filter(|_| repeat == 0) {
                self.prompts.append(&Prompt {
                    id: id.to_owned(),
                    key: key.clone(),
                    prompt: prompt.to_owned(),
                });
            }
            let record = record(id, key, repeat, answer);
            self.answers.append(&record);
            hear(&record.answer);
        };
        predictor
            .predict(inputs, self.session.cancel, &keep)
            .map_err(EvalError::of_model(&key.model))
    }
}

/// The answers that ended in an error: how many, and the reason of the first.
#[derive(Default)]
pub(crate) struct Errors(Mutex<(usize, Option<String>)>);

impl Errors {
    pub fn note(&self, answer: &Answer) {
        if answer.outcome == Outcome::Error {
            let (count, first) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
            *count += 1;
            *first = first.take().or_else(|| answer.reason.clone());
        }
    }

    pub fn fault(self, model: &str) -> Option<EvalError> {
        let (count, first) = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let text = format!(
            "{count} answers ended in an error; the first: {}",
            first.as_deref().unwrap_or("no reason given")
        );
        (count > 0).then(|| EvalError::of_model(model)(ModelError::Unavailable(text)))
    }
}
