//! The kinds of model, each made ready as a predictor.

mod analyzer;
mod baseline;
mod classifier;
mod external;
mod file;
mod fitted;
mod function;
mod learnt;
mod named_files;
mod probe;
mod program;
mod program_scores;
mod prompted;
mod trained;

use std::collections::BTreeMap;

use flawlab_code::Normalize;
use flawlab_core::Task;
use flawlab_core::generator::Generator;
use flawlab_core::predictor::Predictor;
use flawlab_core::run::{
    ContextMode, ModelIdentity, Protocol, SeriesKey, Settings, WITH_CONTEXT, Warning,
};

use crate::{Cache, EvalError, Selection};

pub use baseline::{Baseline, BaselinePredictor};
pub use classifier::{Classes, UnknownTokens};
pub use external::id_of;
pub use file::{AnswerFile, AnswerMap};
pub use function::Function;
pub use named_files::NamedFiles;
pub use probe::{Probed, scored, weights_hash};
pub use program::Program;
pub use prompted::PromptedPredictor;
pub use trained::Trained;

pub enum Model {
    Prompted(Box<dyn Generator>),
    Direct(Box<dyn Answerer>),
    Baseline(Baseline),
}

/// A kind of model that needs no prompt.
pub trait Answerer: Send + Sync {
    /// All that decides its answers. A run does not go on under another.
    fn identity(&self) -> BTreeMap<String, String>;

    /// Whether it can change while its identity stays the same, as a program can.
    fn can_change_unseen(&self) -> bool {
        false
    }

    /// The files that it is known to depend on.
    fn files(&self) -> Option<&NamedFiles> {
        None
    }

    fn honours(&self, _option: ModelOption) -> bool {
        false
    }

    fn answers(&self, task: Task) -> bool;

    /// How it comes by its answers, in a few words.
    fn method(&self, task: Task) -> String;

    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a>;

    /// Called once, before all else, so that a file of answers can be matched with the data.
    fn prepare(&mut self, _selection: &Selection, _protocol: &Protocol) -> Result<(), EvalError> {
        Ok(())
    }

    /// The ways in which it is asked `task`.
    fn variants(&self, _task: Task, _context: ContextMode) -> Vec<Option<&str>> {
        vec![None]
    }

    /// The normalising that it remembers, if any.
    fn normalize(&self) -> Option<Normalize> {
        None
    }

    /// What a reader of its scores on `selection` should know.
    fn warnings(&self, _name: &str, _selection: &Selection, _settings: &Settings) -> Vec<Warning> {
        Vec::new()
    }

    /// Whether `scan` can ask it about functions that are in no data set.
    fn ranks_new_functions(&self) -> bool {
        true
    }
}

/// The settings that some models without a prompt follow too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelOption {
    /// `--max-input` and `--too-long`.
    InputLength,
    /// `--max-output` and `--beams`.
    Writing,
    Context,
    Explainer,
}

/// What a model needs to answer one task.
pub struct Readiness<'a> {
    pub key: &'a SeriesKey,
    pub selection: &'a Selection,
    pub settings: &'a Settings,
    pub cache: &'a Cache,
    pub unknown: &'a UnknownTokens,
}

/// The variants of a model that can be shown the context.
fn by_context(task: Task, context: ContextMode) -> Vec<Option<&'static str>> {
    match (task, context) {
        (Task::Assess, ContextMode::Full) => vec![Some(WITH_CONTEXT)],
        (Task::Assess, ContextMode::Both) => vec![None, Some(WITH_CONTEXT)],
        _ => vec![None],
    }
}

impl Model {
    pub fn direct(answerer: impl Answerer + 'static) -> Self {
        Self::Direct(Box::new(answerer))
    }

    pub fn normalize(&self) -> Option<Normalize> {
        if let Self::Direct(answerer) = self { answerer.normalize() } else { None }
    }

    pub fn answers(&self, task: Task) -> bool {
        match self {
            Self::Prompted(_) => true,
            Self::Direct(answerer) => answerer.answers(task),
            Self::Baseline(baseline) => baseline.tasks().contains(&task),
        }
    }

    pub(crate) fn variants(&self, task: Task, context: ContextMode) -> Vec<Option<&str>> {
        match self {
            Self::Prompted(_) => by_context(task, context),
            Self::Direct(answerer) => answerer.variants(task, context),
            Self::Baseline(_) => vec![None],
        }
    }

    /// A generator comes back as it is, since it also needs a prompt.
    pub(crate) fn ready<'a>(
        &'a self,
        readiness: &Readiness<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, &'a dyn Generator> {
        let &Readiness { key, selection, settings, .. } = readiness;
        match self {
            Self::Prompted(generator) => Err(&**generator),
            Self::Direct(answerer) => Ok(answerer.ready(readiness)),
            Self::Baseline(baseline) => {
                Ok(Box::new(BaselinePredictor::fit(*baseline, key.task, selection, settings.seed)))
            }
        }
    }
}

pub struct NamedModel {
    pub name: String,
    pub model: Model,
}

impl NamedModel {
    pub fn identity(&self) -> ModelIdentity {
        let identity = match &self.model {
            Model::Prompted(generator) => generator.identity(),
            Model::Direct(answerer) => answerer.identity(),
            Model::Baseline(_) => BTreeMap::new(),
        };
        ModelIdentity { name: self.name.clone(), identity }
    }
}
