//! Planning a series for each model, task and variant, with the baselines that stand beside them.

use std::collections::BTreeMap;
use std::sync::Arc;

use flawlab_core::variant::AddedCode;
use flawlab_core::{Task, Variant, counted};
use flawlab_run::{LeakControl, RelatedMode, Series, SeriesKey, Transformed, Warning};
use flawlab_tasks::spec;

use super::{Evaluation, PlannedModel};
use crate::baselines::{Addition, Baseline};
use crate::cache::ReplyCache;
use crate::error::EvalError;
use crate::model::{Earlier, Model, ModelOption};
use crate::prompt::MISSING_CELL;
use crate::selection::Selection;
use crate::solver::Solver;

impl Evaluation {
    pub(super) fn plan_series(&mut self) -> Result<(), EvalError> {
        let named_models = self.models.len();
        for task in self.selection.tasks().to_vec() {
            let mut planned = Vec::new();
            for model in &self.models[..named_models] {
                planned.extend(self.series_of(model, task)?);
            }
            if !planned.is_empty() {
                self.manifest.series.extend(planned);
                self.add_baselines(task);
                self.add_leak_controls(task);
            }
        }
        let is_idle = |model: &&PlannedModel| {
            self.manifest.series.iter().all(|series| series.key.model != model.name)
        };
        let Some(idle) = self.models.iter().find(is_idle) else { return Ok(()) };
        Err(EvalError::IdleModel {
            model: idle.name.clone(),
            answers: Task::iter().filter(|&task| idle.model.answers(task)).collect(),
            needs_pairs: idle.baseline.is_some_and(Baseline::needs_pairs),
        })
    }

    /// The series of a model that the user named, each followed by its transformed ones.
    fn series_of(&self, model: &PlannedModel, task: Task) -> Result<Vec<Series>, EvalError> {
        let defaults = Baseline::defaults(task, self.selection.has_pairs());
        let baseline = model.baseline.is_some_and(|baseline| defaults.contains(&baseline));
        let (transforms, brought) =
            (self.selection.transforms(task), model.model.fixed_variants(task));
        let run_steps = self.selection.normalize();
        if model.model.normalize().is_some_and(|steps| steps != run_steps) && !transforms.is_empty()
        {
            return Err(EvalError::TransformsOtherNormalizing { model: model.name.clone() });
        }
        let mut planned: Vec<Series> = Vec::new();
        for original in self.variants(model, task) {
            let mut variants = vec![original.clone()];
            if brought.is_none() {
                let transformed = |&by| Variant { transform: Some(by), ..original.clone() };
                variants.extend(transforms.iter().map(transformed));
            }
            for variant in variants {
                // A file of answers may bring a variant of a transformation that this run does not make.
                let by = variant.transform.filter(|transform| transforms.contains(transform));
                let original = Variant { transform: None, ..variant.clone() };
                let transformed = by.map(|by| Transformed { by, original });
                let series = self.series(model, task, variant);
                if let Some(same) = planned.iter().find(|earlier| earlier.key == series.key) {
                    let name = same.key.variant.name().unwrap_or_default();
                    return Err(EvalError::RepeatedVariant { name });
                }
                planned.push(Series { baseline: baseline && by.is_none(), transformed, ..series });
            }
        }
        Ok(planned)
    }

    /// The variants in which `model` is asked `task` about the original code; none if it cannot answer.
    fn variants(&self, model: &PlannedModel, task: Task) -> Vec<Variant> {
        let variants = match model.baseline {
            _ if !model.model.answers(task) => Vec::new(),
            Some(baseline) if baseline.needs_pairs() && !self.selection.has_pairs() => Vec::new(),
            Some(_) => vec![Variant::default()],
            None => self.solver.variants(&*model.model, task, &self.manifest.settings),
        };
        let related = self
            .manifest
            .settings
            .related
            .as_ref()
            .filter(|_| model.model.honours(ModelOption::Related));
        let added = related.map_or(RelatedMode::Off, |related| related.mode).variants();
        let with_each = |variant: Variant| {
            added.iter().map(move |&added_code| Variant { added_code, ..variant.clone() })
        };
        let variants = if related.is_some() {
            variants.into_iter().flat_map(with_each).collect()
        } else {
            variants
        };
        let has_prompts_to_compare = model.model.generator().is_some()
            && !spec(task).templates().is_empty()
            && self.prompt_files.iter().any(|file| file.templates.changes(task));
        if !has_prompts_to_compare {
            return variants;
        }
        let in_file = |file: &super::PromptFile| {
            let prompt = Some(file.name.clone());
            variants
                .iter()
                .map(move |variant| Variant { prompt: prompt.clone(), ..variant.clone() })
        };
        self.prompt_files.iter().flat_map(in_file).collect()
    }

    /// Plans those of the default baselines of `task` that do not answer it yet.
    pub fn add_baselines(&mut self, task: Task) {
        for baseline in Baseline::defaults(task, self.selection.has_pairs()) {
            let model = baseline_model(baseline, &*self.solver, &self.selection);
            self.add_baseline(
                PlannedModel { name: baseline.to_string(), model, baseline: Some(baseline) },
                task,
                None,
            );
        }
    }

    /// Whatever a prompt shows beside the code can give the answer away, so each addition gets a
    /// baseline that sees nothing else.
    fn add_leak_controls(&mut self, task: Task) {
        let mut additions = BTreeMap::<Addition, Vec<SeriesKey>>::new();
        let no_cache = ReplyCache::default();
        for (Series { key, .. }, model) in self.work() {
            if key.task != task {
                continue;
            }
            let mut added = Vec::new();
            if key.variant.added_code == Some(AddedCode::Related)
                && model.honours(ModelOption::Related)
            {
                added.push(Addition::RelatedCode);
            }
            if model.generator().is_some() {
                let context = self.predictor_context(key, &no_cache, Earlier::default());
                let columns = Vec::from_iter(context.templates.columns(task, &key.variant));
                added.extend(columns.iter().map(|name| Addition::Columns(vec![name.clone()])));
                // Two columns can give away together what neither does alone.
                added.extend((columns.len() > 1).then_some(Addition::Columns(columns)));
                let retrieves =
                    context.settings.nearest_examples && context.settings.shots_for(task) > 0;
                added.extend(retrieves.then_some(Addition::RetrievedExamples));
            }
            for addition in added {
                additions.entry(addition).or_default().push(key.clone());
            }
        }
        for (addition, beside) in additions {
            if let Addition::Columns(names) = &addition
                && let [name] = &names[..]
            {
                self.manifest.warnings.extend(blank_cells(&self.selection, task, name));
            }
            let (name, control) =
                (addition.control_name(), LeakControl { sees: addition.in_words(), beside });
            let model = addition.control(Arc::clone(&self.selection));
            self.add_baseline(PlannedModel { name, model, baseline: None }, task, Some(control));
        }
    }

    fn add_baseline(&mut self, model: PlannedModel, task: Task, leak_control: Option<LeakControl>) {
        let key = SeriesKey { model: model.name.clone(), task, variant: Variant::default() };
        if self.manifest.series.iter().any(|planned| planned.key == key) {
            return;
        }
        let no_cache = ReplyCache::default();
        let method =
            Some(model.model.method(&self.predictor_context(&key, &no_cache, Earlier::default())));
        let series =
            Series { named: false, baseline: true, method, leak_control, ..Series::named(key) };
        self.manifest.series.push(series);
        self.models.push(model);
    }

    fn series(&self, model: &PlannedModel, task: Task, variant: Variant) -> Series {
        let key = SeriesKey { model: model.name.clone(), task, variant };
        let no_cache = ReplyCache::default();
        let context = self.predictor_context(&key, &no_cache, Earlier::default());
        let defaults = Baseline::defaults(task, self.selection.has_pairs());
        let method = if model.baseline.is_some_and(|baseline| defaults.contains(&baseline)) {
            model.model.method(&context)
        } else {
            self.solver.method(&*model.model, &context)
        };
        Series { method: Some(method), ..Series::named(key) }
    }

    /// Refuses a model that would be asked about code that it cannot read.
    pub(super) fn check_languages(&self) -> Result<(), EvalError> {
        for (Series { key, .. }, model) in self.work() {
            let inputs = self
                .selection
                .asked(key.task)
                .map(|case| self.selection.input(case, &key.variant, 0));
            let mut unread = inputs.filter(|input| !self.solver.reads(model, input.language));
            if let Some(first) = unread.next() {
                return Err(EvalError::UnreadLanguage {
                    model: key.model.clone(),
                    task: key.task,
                    language: first.language,
                    samples: 1 + unread.filter(|input| input.language == first.language).count(),
                    example: first.id.to_owned(),
                });
            }
        }
        Ok(())
    }
}

pub(super) fn baseline_model(
    baseline: Baseline,
    solver: &dyn Solver,
    selection: &Arc<Selection>,
) -> Box<dyn Model> {
    solver.baseline(baseline.name()).unwrap_or_else(|| baseline.model(Arc::clone(selection)))
}

fn blank_cells(selection: &Selection, task: Task, column: &str) -> Option<Warning> {
    let is_blank = |&case: &usize| !selection.cases()[case].sample.columns.contains_key(column);
    let (blank, all) =
        (selection.asked(task).filter(is_blank).count(), selection.asked(task).count());
    let text = format!(
        "The column `{column}` is blank for {blank} of {}, whose prompts say \"{MISSING_CELL}\" there.",
        counted(all, "sample")
    );
    (blank > 0).then(|| Warning::on(task, text))
}
