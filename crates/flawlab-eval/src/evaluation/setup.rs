//! What an evaluation is made from.

use std::collections::BTreeMap;

use flawlab_core::Task;
use flawlab_data::DataSet;
use flawlab_run::{Protocol, RunSettings, Warning};

use crate::answer_source::NamedSource;
use crate::columns::ShownColumns;
use crate::prompt::Templates;
use crate::solver::{AskOnce, Solver};

/// All that an [`Evaluation`](super::Evaluation) is made from.
pub struct EvaluationSetup {
    /// The data set as the user named it.
    pub data_name: String,
    pub data: DataSet,
    /// What examples and fitted baselines learn from, in place of the data's own training split.
    pub train: Option<DataSet>,
    pub sources: Vec<NamedSource>,
    /// What reports call those of the `sources` that the user gave a name.
    pub names: BTreeMap<String, String>,
    pub templates: Templates,
    /// There is one for each of `settings.prompt_variants`.
    pub variant_templates: Vec<Templates>,
    /// The user's choices. The evaluation adds what identifies the data, the models and the templates.
    pub settings: RunSettings,
    pub protocol: Protocol,
    pub solver: Box<dyn Solver>,
    /// Whether samples that are in no pair are left out.
    pub only_pairs: bool,
    /// What the caller wants the run to keep among its warnings.
    pub warnings: Vec<Warning>,
}

impl EvaluationSetup {
    /// A setup that asks each question once, with the built-in templates and the default protocol.
    pub fn new(
        data_name: String,
        data: DataSet,
        sources: Vec<NamedSource>,
        settings: RunSettings,
    ) -> Self {
        Self {
            data_name,
            data,
            train: None,
            sources,
            names: BTreeMap::new(),
            templates: Templates::default(),
            variant_templates: Vec::new(),
            settings,
            protocol: Protocol::default(),
            solver: Box::new(AskOnce),
            only_pairs: false,
            warnings: Vec::new(),
        }
    }
}

/// The columns that any of `templates` shows on `tasks`.
pub fn shown_columns<'a>(
    templates: impl IntoIterator<Item = &'a Templates>,
    tasks: &[Task],
) -> ShownColumns {
    let mut shown = ShownColumns::new();
    for templates in templates {
        for &task in tasks {
            for column in templates.all_columns(task) {
                shown.entry(column).or_default().insert(task);
            }
        }
    }
    shown
}
