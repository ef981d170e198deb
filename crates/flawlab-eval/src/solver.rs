//! How the models of a run are asked.

use flawlab_core::predictor::Predictor;
use flawlab_core::{ModelError, Task, Variant};
use flawlab_lang::Language;
use flawlab_run::{ContextMode, Record, RunSettings};
use flawlab_tasks::spec;

use crate::model::{Model, ModelOption, PredictorContext};

/// What stands between a run and its models. The defaults ask each question once and keep the
/// answer. A task that takes several steps, such as completing code under a guard, replaces them.
pub trait Solver: Send + Sync {
    /// The variants in which `model` is asked `task`.
    fn variants(&self, model: &dyn Model, task: Task, settings: &RunSettings) -> Vec<Variant> {
        if let Some(variants) = model.fixed_variants(task) {
            return variants;
        }
        let takes_context = model.honours(ModelOption::Context)
            && spec(task).templates().iter().any(|template| template.has_context);
        match settings.context {
            ContextMode::Full if takes_context => vec![Variant::with_context()],
            ContextMode::Both if takes_context => vec![Variant::default(), Variant::with_context()],
            _ => vec![Variant::default()],
        }
    }

    /// Whether `model` can be asked about code in `language`.
    fn reads(&self, model: &dyn Model, language: Language) -> bool {
        model.reads(language)
    }

    /// How a model that is no baseline comes by its answers, in a few words for reports.
    fn method(&self, model: &dyn Model, context: &PredictorContext<'_>) -> String {
        model.method(context)
    }

    /// What answers the questions of `context.key`.
    fn predictor<'a>(
        &'a self,
        model: &'a dyn Model,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        model.predictor(context)
    }

    /// The variant in which one request gives the reply of `record` again. `None` if it took more.
    fn variant_that_repeats(&self, _model: &dyn Model, record: &Record) -> Option<Variant> {
        Some(record.key.variant.clone())
    }

    /// The baseline of this name, if it is one that only this solver can run.
    fn baseline(&self, _name: &str) -> Option<Box<dyn Model>> {
        None
    }
}

/// The usual solver, which asks each question once.
pub struct AskOnce;

impl Solver for AskOnce {}
