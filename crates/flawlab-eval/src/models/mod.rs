//! The kinds of model, each made ready as a predictor.

mod baseline;
mod external;
mod file;
mod fitted;
mod program;
mod prompted;

use std::collections::BTreeMap;

use flawlab_core::generator::Generator;
use flawlab_core::run::ModelIdentity;

pub use baseline::{Baseline, BaselinePredictor};
pub use file::{AnswerFile, FilePredictor};
pub use program::{Program, ProgramPredictor};
pub use prompted::PromptedPredictor;

pub enum Model {
    Prompted(Box<dyn Generator>),
    File(AnswerFile),
    Program(Program),
    Baseline(Baseline),
}

pub struct NamedModel {
    pub name: String,
    pub model: Model,
}

impl NamedModel {
    pub fn identity(&self) -> ModelIdentity {
        let identity = match &self.model {
            Model::Prompted(generator) => generator.identity(),
            Model::File(file) => BTreeMap::from([("answers".into(), file.hash.clone())]),
            Model::Program(program) => BTreeMap::from([("files".into(), program.hash.clone())]),
            Model::Baseline(_) => BTreeMap::new(),
        };
        ModelIdentity { name: self.name.clone(), identity }
    }
}
