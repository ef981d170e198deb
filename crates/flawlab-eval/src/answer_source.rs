//! What a user can name with `--model`.

use crate::baselines::Baseline;
use crate::model::Model;
use crate::models::AnswerFile;

/// Where a run's answers come from. Files and baselines need the data before they can answer, so
/// the evaluation makes models of them once it has selected its samples.
pub enum AnswerSource {
    Model(Box<dyn Model>),
    /// Its columns are held against the truth, to tell predictions from a copy of the labels.
    File(Box<AnswerFile>),
    /// It may be fitted to the labels of other groups.
    Baseline(Baseline),
}

impl AnswerSource {
    pub fn of_model(model: impl Model + 'static) -> Self {
        Self::Model(Box::new(model))
    }

    /// `None` for a file or a baseline.
    pub fn model(&self) -> Option<&dyn Model> {
        match self {
            Self::Model(model) => Some(&**model),
            Self::File(_) | Self::Baseline(_) => None,
        }
    }
}

/// A source of answers, with the name under which the run stores them.
pub struct NamedSource {
    pub name: String,
    pub source: AnswerSource,
}
