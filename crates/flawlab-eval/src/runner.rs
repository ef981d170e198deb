//! Asking for the answers that a run folder lacks.

use std::collections::HashSet;
use std::sync::Once;

use flawlab_core::generator::Generator;
use flawlab_core::predictor::Input;
use flawlab_core::{Answer, ModelError, Outcome};
use flawlab_run::{ANSWERS, Call, LogWriter, PROMPTS, Prompt, Record, Run, Series, SeriesKey};

use crate::context::{ErrorCount, RunContext};
use crate::error::EvalError;
use crate::evaluation::Evaluation;
use crate::model::{Earlier, Model};

struct Runner<'a> {
    evaluation: &'a Evaluation,
    context: &'a RunContext<'a>,
    stored: &'a Run,
    unreachable: &'a [(String, ModelError)],
    answers: LogWriter<'a>,
    prompts: LogWriter<'a>,
}

impl Evaluation {
    /// Asks for what `stored` lacks. Returns the errors that the same command may get past later:
    /// a model that is unavailable does not keep the others from running. The `unreachable` models
    /// are those that [`recheck`](Self::recheck) could not ask.
    pub fn run(
        &self,
        stored: &Run,
        unreachable: &[(String, ModelError)],
        context: &RunContext<'_>,
    ) -> Result<Vec<EvalError>, EvalError> {
        let (answers, prompts) = (context.log(ANSWERS), context.log(PROMPTS));
        let runner = Runner { evaluation: self, context, stored, unreachable, answers, prompts };
        let errors = runner.run_all();
        runner.answers.finish()?;
        runner.prompts.finish()?;
        if unreachable.is_empty() {
            self.note_new_files(context)?;
        }
        errors
    }

    /// Records the files that programs have made among those that their commands name, so that the
    /// next attempt does not take them for new weights.
    fn note_new_files(&self, context: &RunContext<'_>) -> Result<(), EvalError> {
        for planned in &self.models {
            if let Some(files) = planned.model.files()
                && let Ok(weights) = files.hashes_with_new_files()
            {
                context.folder.note_weights(&planned.name, weights)?;
            }
        }
        Ok(())
    }
}

impl<'a> Runner<'a> {
    fn run_all(&self) -> Result<Vec<EvalError>, EvalError> {
        let mut work: Vec<_> = self.evaluation.work().collect();
        // Baselines come first, so that even an unfinished run has them.
        work.sort_by_key(|(series, _)| series.named);
        // A token budget that cannot work is refused before any model has run.
        for &(Series { key, .. }, model) in &work {
            if model.generator().is_some_and(Generator::is_local) {
                self.evaluation
                    .predictor(model, key, self.context.cache, Earlier::default())
                    .map_err(EvalError::of_model(&key.model))?;
            }
        }
        let (mut errors, mut unavailable) = (Vec::new(), HashSet::new());
        for (series, model) in work {
            if self.context.cancel.is_cancelled() || unavailable.contains(&series.key.model) {
                continue;
            }
            match self.run_series(series, model) {
                Ok(failed_answers) => errors.extend(failed_answers),
                Err(error) if error.is_resumable() => {
                    unavailable.insert(&series.key.model);
                    errors.push(error);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(errors)
    }

    /// Returns an error that counts the questions that ended in one, if any did.
    fn run_series(
        &self,
        series: &Series,
        model: &dyn Model,
    ) -> Result<Option<EvalError>, EvalError> {
        let (key, progress) = (&series.key, self.context.progress);
        let (inputs, reused) =
            self.evaluation.open_questions(series, self.stored, self.context.shard);
        let work = match key.variant.name() {
            Some(variant) => format!("{} with {variant}, {}", key.task, key.model),
            None => format!("{}, {}", key.task, key.model),
        };
        tracing::info!(
            "{work}: {reused} answers are stored, and {} are to be asked for",
            inputs.len()
        );
        if series.named {
            progress.begin(&work, reused, inputs.len());
        }
        let errors = ErrorCount::default();
        let asked = self.ask(key, model, &inputs, &|answer| {
            errors.note(answer);
            if series.named {
                progress.advance(answer.cached);
            }
        });
        progress.end();
        asked.map_err(EvalError::of_model(&key.model))?;
        Ok(errors.into_error(&key.model))
    }

    /// Stores each answer, and then passes it to `on_answer`.
    fn ask(
        &self,
        key: &SeriesKey,
        model: &dyn Model,
        inputs: &[Input<'_>],
        on_answer: &(dyn Fn(&Answer) + Sync),
    ) -> Result<(), ModelError> {
        if inputs.is_empty() {
            return Ok(());
        }
        if let Some((_, error)) = self.unreachable.iter().find(|(name, _)| *name == key.model) {
            return Err(error.clone());
        }
        let earlier = Earlier::in_run(self.stored, key);
        let predictor = self.evaluation.predictor(model, key, self.context.cache, earlier)?;
        let note_call = || {
            if let Some(observed) = predictor.observed() {
                let call = Call { key: key.clone(), window: predictor.window(), observed };
                self.answers.check(self.context.folder.note_call(call));
            }
        };
        // A kill must not lose the window that the stored answers' prompts were fitted to.
        let note_window = || {
            if model.generator().is_some() {
                note_call();
            }
        };
        let first_answer = Once::new();
        let asked = predictor.predict(inputs, self.context.cancel, &|position, answer, prompt| {
            let Input { id, repeat, .. } = inputs[position];
            if let Some(prompt) = prompt.filter(|_| repeat == 0) {
                let (id, key, prompt) = (id.to_owned(), key.clone(), prompt.to_owned());
                self.prompts.append(&Prompt { id, key, prompt });
            }
            let record = Record::now(id, key, repeat, answer);
            self.answers.append(&record);
            if record.answer.outcome != Outcome::Error {
                first_answer.call_once(note_window);
            }
            on_answer(&record.answer);
        });
        if first_answer.is_completed() {
            note_call();
        }
        asked
    }
}
