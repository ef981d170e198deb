//! The kinds of model, each made ready as a predictor.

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
use flawlab_core::run::ModelIdentity;

pub use baseline::{Baseline, BaselinePredictor};
pub use classifier::{Classes, ClassifierPredictor, UnknownTokens};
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
            Self::Prompted(_) | Self::File(_) | Self::Program(_) => true,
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
            Model::Classifier(classes) => classes.classifier.identity(),
            Model::Trained(trained) => trained.identity(),
            Model::Probe(probe) => probe.identity(),
            Model::File(file) => BTreeMap::from([("answers".into(), file.hash.clone())]),
            Model::Program(program) => BTreeMap::from([("files".into(), program.hash.clone())]),
            Model::Baseline(_) => BTreeMap::new(),
        };
        ModelIdentity { name: self.name.clone(), identity }
    }
}
