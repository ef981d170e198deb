//! Asking a model about a data set.

use std::path::Path;

use flawlab_core::ModelSpec;
use flawlab_eval::{AnswerSource, FunctionModel, NamedSource};
use flawlab_request::eval::{EvalRequest, TaskChoice};

use super::answer::{Answer, Task};
use super::error::Error;
use super::report::Report;
use crate::commands::eval::PlannedEval;
use crate::error::{CommandError, ErrorKind, InputError};
use crate::host::Host;

/// One task on one data set, with the defaults of `flawlab eval`.
#[derive(Debug, Clone)]
#[must_use]
pub struct Evaluation {
    task: Task,
    /// All but its models and its folder are set.
    request: EvalRequest,
}

impl Evaluation {
    /// `data` is what `--data` takes: a file, a folder, a hub address, or `starter` for the small
    /// model-labelled set that is built in.
    pub fn new(data: impl Into<String>, task: Task) -> Self {
        let request = EvalRequest {
            data: Some(data.into()),
            task: vec![TaskChoice::One(task.internal())],
            ..EvalRequest::default()
        };
        Self { task, request }
    }

    /// Adds each function's fix as a safe sample.
    pub fn paired(mut self) -> Self {
        self.request.paired = true;
        self
    }

    /// The split to test on, or `all`. The default is `test` where the data has one.
    pub fn split(mut self, name: impl Into<String>) -> Self {
        self.request.split = Some(name.into());
        self
    }

    /// Draws at most this many samples, in whole pairs.
    pub fn limit(mut self, samples: usize) -> Self {
        self.request.limit = Some(samples);
        self
    }

    /// Decides every random draw. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.request.seed = seed;
        self
    }

    /// Asks `model` about each function, which it gets without comments, blank lines and outer
    /// whitespace. The answers go into the folder `run`, which `flawlab report` takes too.
    ///
    /// Answers that the folder has already are reused, once `model` has repeated a few of them.
    ///
    /// # Errors
    ///
    /// If the data cannot be read or lacks the task's ground truth, or if `run` cannot be written
    /// or holds other settings or another model's answers.
    pub fn run(
        &self,
        name: &str,
        run: impl AsRef<Path>,
        model: impl Fn(&str) -> Answer + Send + Sync + 'static,
    ) -> Result<Report, Error> {
        if let ModelSpec::Baseline(_) = ModelSpec::parse(name) {
            return Err(Error::Invalid(format!(
                "{name}: names that start with null: are the baselines'"
            )));
        }
        let answer = Box::new(move |code: &str| model(code).into_internal());
        let source = AnswerSource::of_model(FunctionModel { task: self.task.internal(), answer });
        self.evaluate(Vec::new(), vec![NamedSource { name: name.into(), source }], run.as_ref())
    }

    /// Asks the model that `--model` would open by this name, such as `hf:ORG/NAME`,
    /// `openai:NAME@URL` or `sast:cppcheck`. The answers go into the folder `run`, and are shared
    /// through the same cache as those of the command.
    ///
    /// ```
    /// use flawlab::{Evaluation, Task};
    ///
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let run = folder.path().join("run");
    /// let report = Evaluation::new("starter", Task::Detect).limit(10).run_model("null:all", &run)?;
    /// assert_eq!(report.results()[0].metrics["recall"].value, Some(1.0));
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), and if the model cannot be opened or leaves questions unanswered
    /// through an error.
    pub fn run_model(&self, model: &str, run: impl AsRef<Path>) -> Result<Report, Error> {
        self.evaluate(vec![ModelSpec::parse(model)], Vec::new(), run.as_ref())
    }

    fn evaluate(
        &self,
        models: Vec<ModelSpec>,
        sources: Vec<NamedSource>,
        run: &Path,
    ) -> Result<Report, Error> {
        let request = EvalRequest { models, out: Some(run.to_owned()), ..self.request.clone() };
        let host = Host::default();
        let output = PlannedEval::with_sources(&request, sources, request.data.as_deref(), &host)
            .and_then(|planned| planned.run())
            .map_err(without_flags)?;
        match (output.failure, output.result.scored) {
            // Functions that were not analysed are counted in the report.
            (Some(failure), _) if failure.kind() != ErrorKind::NotAnalysed => {
                Err(Error::of(failure))
            }
            (_, Some(scored)) => Report::of_run(scored, run),
            (_, None) => Report::open([run]),
        }
    }
}

/// The message of a changed model advises flags that this interface does not have.
fn without_flags(cause: CommandError) -> Error {
    match cause {
        CommandError::Input(InputError::ChangedModel { model, folder, sign }) => {
            Error::Invalid(format!(
                "{model} is not the model that gave the answers in {}: {sign}; choose another folder",
                folder.display()
            ))
        }
        other => Error::of(other),
    }
}
