//! Asking models about a user's own functions, which have no labels and make no run.

use std::sync::{Mutex, PoisonError};

use flawlab_code::Normalize;
use flawlab_core::predictor::Predictor;
use flawlab_core::run::{SeriesKey, Settings};
use flawlab_core::{Answer, Cancel, Outcome, Progress, Sample, Task};
use flawlab_guard::scan::{Opinion, Scanned};

use crate::models::{PromptedPredictor, Readiness, UnknownTokens};
use crate::prompt::Prompter;
use crate::{Cache, EvalError, Model, NamedModel, Selection, Templates};

/// As many as `eval` shows by default.
const SHOTS: usize = 3;

/// For each task, the first of the models that answers it does.
pub struct Panel<'a> {
    models: &'a [NamedModel],
    cache: &'a Cache,
    cancel: &'a Cancel,
    progress: &'a dyn Progress,
}

impl<'a> Panel<'a> {
    pub fn new(
        models: &'a [NamedModel],
        cache: &'a Cache,
        cancel: &'a Cancel,
        progress: &'a dyn Progress,
    ) -> Result<Self, EvalError> {
        if let Some(unfit) = models.iter().find(|own| match &own.model {
            Model::Prompted(_) => false,
            Model::Direct(answerer) => !answerer.ranks_new_functions(),
            Model::Baseline(_) => true,
        }) {
            return Err(EvalError::Usage(format!(
                "{} cannot rank new functions; name a trained or a prompted model",
                unfit.name
            )));
        }
        if !models.iter().any(|own| own.model.answers(Task::Detect)) {
            return Err(EvalError::Usage(
                "the functions are ranked by a model that detects; add one with --model".into(),
            ));
        }
        Ok(Self { models, cache, cancel, progress })
    }

    /// Of every function, the most suspect first. The `top` flagged ones get the other tasks too.
    pub fn opinions(&self, files: &[Scanned], top: usize) -> Result<Vec<Opinion>, EvalError> {
        let mut all = Vec::new();
        for file in files {
            all.extend(flawlab_guard::functions(&file.text, file.language).into_iter().map(
                |own| {
                    let opinion = Opinion {
                        path: file.path.clone(),
                        function: own.name,
                        line: own.lines[0],
                        ..Opinion::default()
                    };
                    (opinion, &file.text[own.bytes])
                },
            ));
        }
        let verdicts = self.ask(Task::Detect, &all)?;
        for ((opinion, _), answer) in all.iter_mut().zip(verdicts) {
            let failure = (answer.outcome != Outcome::Answered)
                .then(|| answer.reason.unwrap_or_else(|| answer.outcome.name().into()));
            let flagged = answer.label.or(answer.score.map(|score| score >= 0.5));
            (opinion.flagged, opinion.score, opinion.failure) = (flagged, answer.score, failure);
        }
        let score = |own: &Opinion| own.score.unwrap_or(f64::MIN);
        all.sort_by(|(a, _), (b, _)| b.flagged.cmp(&a.flagged).then(score(b).total_cmp(&score(a))));

        let suspects =
            all.iter().take(top).take_while(|(own, _)| own.flagged == Some(true)).count();
        for task in [Task::Assess, Task::Locate, Task::Describe] {
            let answers = self.ask(task, &all[..suspects])?;
            for ((opinion, _), answer) in all.iter_mut().zip(answers) {
                opinion.severity = opinion.severity.or(answer.severity);
                opinion
                    .lines
                    .extend(answer.lines.into_iter().flatten().map(|line| opinion.line + line - 1));
                opinion.description = opinion.description.take().or(answer.description);
            }
        }
        Ok(all.into_iter().map(|(opinion, _)| opinion).collect())
    }

    /// Nothing if no model answers `task`.
    fn ask(&self, task: Task, functions: &[(Opinion, &str)]) -> Result<Vec<Answer>, EvalError> {
        let able = self.models.iter().find(|own| own.model.answers(task) && !functions.is_empty());
        let Some(NamedModel { name, model }) = able else { return Ok(Vec::new()) };
        let sample = |(at, (_, code)): (usize, &(Opinion, &str))| Sample {
            id: at.to_string(),
            code: (*code).into(),
            ..Sample::default()
        };
        let selection = &Selection::unlabelled(
            functions.iter().enumerate().map(sample).collect(),
            task,
            Normalize::FULL,
        );
        let settings = &Settings { shots: SHOTS, repeats: 1, ..Settings::default() };
        let (key, templates) =
            (&SeriesKey { model: name.clone(), task, variant: None }, Templates::new(None)?);
        let (cache, unknown) = (self.cache, &UnknownTokens::default());
        let predictor: Box<dyn Predictor> =
            match model.ready(&Readiness { key, selection, settings, cache, unknown }) {
                Ok(predictor) => predictor,
                Err(generator) => {
                    let prompter = Prompter::new(
                        generator,
                        generator.window(),
                        key,
                        selection,
                        &templates,
                        settings,
                    );
                    Box::new(PromptedPredictor {
                        prompter: prompter.map_err(EvalError::of_model(name))?,
                        cache,
                    })
                }
            };
        let inputs = Vec::from_iter((0..functions.len()).map(|case| selection.input(case, 0)));
        let (answers, progress) = (
            Mutex::new(vec![Answer::failed(Outcome::Error, "it was not asked"); inputs.len()]),
            self.progress,
        );
        progress.begin(&format!("{task}, {name}"), 0, inputs.len());
        let asked = predictor.predict(&inputs, self.cancel, &|at, answer, _| {
            progress.advance(answer.cached);
            answers.lock().unwrap_or_else(PoisonError::into_inner)[at] = answer;
        });
        progress.end();
        asked.map_err(EvalError::of_model(name))?;
        Ok(answers.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
