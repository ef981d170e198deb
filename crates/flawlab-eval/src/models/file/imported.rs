//! The answers of a file, as a model.

use std::collections::{BTreeMap, BTreeSet};

use flawlab_core::predictor::Predictor;
use flawlab_core::{ModelError, Task, Variant, printable, seed};
use flawlab_run::Warning;

use super::predictor::FilePredictor;
use super::reader::FileAnswers;
use crate::model::{Model, PredictorContext};

/// The answers of a file, matched with the data. It holds none of the data's labels.
pub(crate) struct ImportedAnswers {
    pub(super) answers: FileAnswers,
    pub(super) warnings: Vec<String>,
}

impl Model for ImportedAnswers {
    /// A hash of the answers and not of the bytes, so that saving the file another way changes nothing.
    fn identity(&self) -> BTreeMap<String, String> {
        let lines: Vec<_> = self
            .answers
            .all
            .iter()
            .filter_map(|answer| serde_json::to_string(answer).ok())
            .collect();
        BTreeMap::from([("answers".into(), seed::hash(lines.iter().map(String::as_str)))])
    }

    fn answers(&self, _task: Task) -> bool {
        true
    }

    fn method(&self, context: &PredictorContext<'_>) -> String {
        let task = context.key.task;
        let columns = self.answers.columns.get(&task).into_iter().flatten();
        let parts: Vec<_> =
            [&self.answers.matching].into_iter().chain(columns).map(String::as_str).collect();
        printable(&format!("answers made elsewhere ({})", parts.join(", ")))
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(FilePredictor::new(&self.answers.all, context.key)))
    }

    fn ranks_new_functions(&self) -> bool {
        false
    }

    /// The variants that it has for `task`, in order; the plain one if it has no answers for it.
    fn fixed_variants(&self, task: Task) -> Option<Vec<Variant>> {
        let answers = self.answers.all.iter().filter(|answer| answer.is_for(task));
        let variants: BTreeSet<_> = answers.map(|answer| answer.variant.as_deref()).collect();
        (!variants.is_empty()).then(|| variants.into_iter().map(Variant::named).collect())
    }

    fn warnings(&self, name: &str) -> Vec<Warning> {
        self.warnings.iter().map(|text| Warning::general(format!("{name}: {text}"))).collect()
    }
}
