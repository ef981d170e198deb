//! Asking a function about a data set.

use std::path::Path;

use flawlab_code::Normalize;
use flawlab_core::run::{Protocol, Settings};
use flawlab_core::{Cancel, Progress};
use flawlab_data::ReadOptions;
use flawlab_eval::{
    Cache, Function, Model, NamedModel, Recheck, RunFolder, Selection, Session, Shard, Templates,
};

use super::{Answer, Error, Report, Task, error};

/// As many as `flawlab eval` records by default, so that reports take the runs of both as alike.
const SHOTS: usize = 3;

/// One task on one data set, with the defaults of `flawlab eval`.
#[derive(Debug, Clone)]
#[must_use]
pub struct Evaluation {
    data: String,
    settings: Settings,
}

impl Evaluation {
    /// `data` is what `--data` takes: a file, a folder, a hub address, or `starter` for the small
    /// model-labelled set that is built in.
    pub fn new(data: impl Into<String>, task: Task) -> Self {
        let settings = Settings {
            tasks: vec![task.internal()],
            normalize: Normalize::FULL.to_string(),
            shots: SHOTS,
            repeats: 1,
            ..Settings::default()
        };
        Self { data: data.into(), settings }
    }

    /// Adds each function's fix as a safe sample.
    pub fn paired(mut self) -> Self {
        self.settings.paired = true;
        self
    }

    /// The split to test on, or `all`. The default is `test` where the data has one.
    pub fn split(mut self, name: impl Into<String>) -> Self {
        self.settings.split = Some(name.into());
        self
    }

    /// Draws at most this many samples, in whole pairs.
    pub fn limit(mut self, samples: usize) -> Self {
        self.settings.limit = Some(samples);
        self
    }

    /// Decides every random draw. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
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
        if name.starts_with("null:") {
            return Err(Error::Invalid(format!(
                "{name}: names that start with null: are the baselines'"
            )));
        }
        let data = flawlab_data::load(&self.data, &ReadOptions::default()).map_err(error)?;
        let settings = Settings {
            data_hash: flawlab_data::fingerprint(&data.samples),
            ..self.settings.clone()
        };
        let function =
            Function { task: settings.tasks[0], answer: Box::new(move |code| model(code).0) };
        let evaluation = flawlab_eval::Evaluation::new(
            self.data.clone(),
            Selection::new(data, None, &settings, Normalize::FULL).map_err(error)?,
            vec![NamedModel { name: name.into(), model: Model::direct(function) }],
            Templates::new(None).map_err(error)?,
            settings,
            Protocol::default(),
            None,
        )
        .map_err(error)?;
        let folder = RunFolder::start(run.as_ref(), evaluation.manifest(), evaluation.cases())
            .map_err(error)?;
        let (cache, cancel) = (&Cache::default(), &Cancel::default());
        let session =
            Session { folder: &folder, shard: Shard::WHOLE, cache, cancel, progress: &Silence };
        let stored = folder.load().map_err(error)?;
        let unreachable = match evaluation.recheck(&stored, &session).map_err(error)? {
            Recheck::Passed { unreachable } => unreachable,
            Recheck::Changed { sign, .. } => {
                return Err(Error::Invalid(format!(
                    "{name} is not the model that gave the answers in {}: {sign}; choose another folder",
                    run.as_ref().display()
                )));
            }
        };
        let faults = evaluation.run(&stored, &unreachable, &session).map_err(error)?;
        faults.into_iter().next().map_or_else(|| Report::open([run]), |fault| Err(error(fault)))
    }
}

struct Silence;

impl Progress for Silence {
    fn begin(&self, _: &str, _: usize, _: usize) {}
    fn advance(&self, _: bool) {}
    fn end(&self) {}
}
