//! The kinds of model, each made ready as a predictor.

mod analyzer;
mod baseline;
mod classifier;
mod external;
mod file;
mod fitted;
mod learnt;
mod probe;
mod program;
mod prompted;
mod trained;

use std::collections::BTreeMap;

use flawlab_code::Normalize;
use flawlab_core::Task;
use flawlab_core::generator::Generator;
use flawlab_core::predictor::Predictor;
use flawlab_core::run::{ModelIdentity, SeriesKey, Settings};
use flawlab_guard::Analyzers;

use self::analyzer::AnalyzerPredictor;
use crate::{Cache, Selection};

pub use baseline::{Baseline, BaselinePredictor};
pub use classifier::{Classes, ClassifierPredictor, UnknownTokens};
pub use external::id_of;
pub use file::{AnswerFile, FilePredictor};
pub use probe::{ProbePredictor, Probed, scored, weights_hash};
pub use program::{Program, ProgramPredictor};
pub use prompted::PromptedPredictor;
pub use trained::{Trained, TrainedPredictor};

pub enum Model {
    Prompted(Box<dyn Generator>),
    Classifier(Classes),
    Trained(Trained),
    Probe(Probed),
    File(AnswerFile),
    Program(Program),
    Baseline(Baseline),
    Analyzer(Analyzers),
}

/// What a model needs to answer one task.
pub struct Readiness<'a> {
    pub key: &'a SeriesKey,
    pub selection: &'a Selection,
    pub settings: &'a Settings,
    pub cache: &'a Cache,
    pub unknown: &'a UnknownTokens,
}

impl Model {
    /// The normalising that it remembers, if any.
    pub fn normalize(&self) -> Option<Normalize> {
        match self {
            Self::Trained(trained) => Some(trained.normalize()),
            Self::Probe(probe) => Some(probe.normalize()),
            _ => None,
        }
    }

    pub fn answers(&self, task: Task) -> bool {
        match self {
            Self::Classifier(classes) => classes.task() == task,
            Self::Trained(trained) => trained.answers(task),
            Self::Probe(_) => task == Task::Detect,
            Self::Baseline(baseline) => baseline.tasks().contains(&task),
            Self::Analyzer(_) => matches!(task, Task::Detect | Task::Locate),
            Self::Prompted(_) | Self::File(_) | Self::Program(_) => true,
        }
    }

    /// A generator comes back as it is, since it also needs a prompt.
    pub(crate) fn ready<'a>(
        &'a self,
        readiness: &Readiness<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, &'a dyn Generator> {
        let &Readiness { key, selection, settings, cache, unknown } = readiness;
        let (task, seed) = (key.task, settings.seed);
        Ok(match self {
            Self::Prompted(generator) => return Err(&**generator),
            Self::Classifier(classes) => {
                Box::new(ClassifierPredictor { classes, settings, cache, unknown })
            }
            Self::Trained(model) => {
                Box::new(TrainedPredictor { model, task, selection, settings, cache, unknown })
            }
            Self::Probe(model) => {
                Box::new(ProbePredictor { model, selection, settings, cache, unknown })
            }
            Self::File(file) => Box::new(FilePredictor::new(file, key, selection)),
            Self::Program(program) => Box::new(ProgramPredictor { program, task, seed }),
            Self::Baseline(baseline) => {
                Box::new(BaselinePredictor::fit(*baseline, task, selection, seed))
            }
            Self::Analyzer(analyzers) => Box::new(AnalyzerPredictor { analyzers, task, selection }),
        })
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
            Model::Classifier(classes) => classes.classifier.identity(),
            Model::Trained(trained) => trained.identity(),
            Model::Probe(probe) => probe.identity(),
            Model::File(file) => BTreeMap::from([("answers".into(), file.hash.clone())]),
            Model::Program(program) => BTreeMap::from([("files".into(), program.hash.clone())]),
            Model::Baseline(_) => BTreeMap::new(),
            Model::Analyzer(analyzers) => analyzers.versions(),
        };
        ModelIdentity { name: self.name.clone(), identity }
    }
}
