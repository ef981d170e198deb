//! The plan of a run: which model answers which task about which samples.

mod open;
mod origins;
mod series;
mod setup;

use std::sync::Arc;

use flawlab_core::predictor::Predictor;
use flawlab_core::{ModelError, ModelIdentity, Variant};
use flawlab_run::{Case, FORMAT, Manifest, PromptVariant, RunSettings, Series, SeriesKey};

use self::series::baseline_model;
pub use self::setup::{EvaluationSetup, shown_columns};
use crate::answer_source::{AnswerSource, NamedSource};
use crate::baselines::Baseline;
use crate::cache::ReplyCache;
use crate::columns;
use crate::error::EvalError;
use crate::model::{Earlier, Model, PredictorContext};
use crate::prompt::{ExamplePool, Templates};
use crate::selection::Selection;
use crate::solver::Solver;

/// A run that is planned, and ready to be asked for its answers.
pub struct Evaluation {
    pub(crate) selection: Arc<Selection>,
    /// The named models, then the baselines that nobody named.
    pub(crate) models: Vec<PlannedModel>,
    pub(crate) solver: Box<dyn Solver>,
    templates: Templates,
    prompt_files: Vec<PromptFile>,
    manifest: Manifest,
}

/// One of several files of templates, with the settings that hold in its variants.
struct PromptFile {
    name: String,
    templates: Templates,
    settings: RunSettings,
}

/// A model of a run.
pub(crate) struct PlannedModel {
    pub name: String,
    pub model: Box<dyn Model>,
    baseline: Option<Baseline>,
}

impl Evaluation {
    /// Selects the samples, and plans a series for each model, task and variant. No model is asked.
    pub fn new(setup: EvaluationSetup) -> Result<Self, EvalError> {
        let EvaluationSetup {
            mut data, mut train, templates, mut settings, protocol, solver, ..
        } = setup;
        settings.data_hash = flawlab_data::fingerprint(&data.samples);
        settings.train_hash = train.as_ref().map(|train| flawlab_data::fingerprint(&train.samples));
        settings.prompts = templates.identity();
        settings.yes_means_safe = templates.yes_means_safe();
        for (prompt, templates) in settings.prompt_variants.iter_mut().zip(&setup.variant_templates)
        {
            (prompt.prompts, prompt.yes_means_safe) =
                (templates.identity(), templates.yes_means_safe());
        }

        let shown =
            shown_columns(setup.variant_templates.iter().chain([&templates]), &settings.tasks);
        for data in train.iter_mut().chain([&mut data]) {
            columns::keep_shown(&mut data.samples, &data.summary, &shown);
        }
        columns::check(&data, &shown)?;
        settings.columns_hash =
            columns::hash(train.iter().chain([&data]).flat_map(|data| &data.samples));

        let mut origins = origins::of_data(&data.summary);
        let selection = Arc::new(Selection::new(data, train, &settings, &shown, setup.only_pairs)?);
        settings.transformed_hash = selection.transformed_hash();
        if let Some(related) = &mut settings.related {
            related.hash = selection.added_code_hash();
        }
        if let Some(cutoff) = protocol.cutoff {
            selection.check_cutoff(cutoff)?;
        }

        let mut warnings = [selection.warnings(), &setup.warnings].concat();
        let mut models = Vec::new();
        for NamedSource { name, source } in setup.sources {
            let (model, baseline): (Box<dyn Model>, _) = match source {
                AnswerSource::Model(model) => (model, None),
                AnswerSource::File(file) => {
                    (Box::new(file.match_with(&selection, &settings, &protocol)?), None)
                }
                AnswerSource::Baseline(baseline) => {
                    (baseline_model(baseline, &*solver, &selection), Some(baseline))
                }
            };
            warnings.extend(model.warnings(&name));
            if let Some(trained_on) = model.trained_on() {
                let answers = |task| model.answers(task);
                warnings.extend(trained_on.warnings(&name, model.normalize(), &selection, answers));
            }
            if let Some(record) = model.training() {
                origins
                    .trained
                    .insert(name.clone(), origins::of_training(record, &settings.data_hash));
            }
            settings.models.push(ModelIdentity { name: name.clone(), identity: model.identity() });
            models.push(PlannedModel { name, model, baseline });
        }

        let prompt_file = |(prompt, templates): (&PromptVariant, _)| {
            let variant = Variant { prompt: Some(prompt.name.clone()), ..Variant::default() };
            let settings = settings.in_variant(&variant).into_owned();
            PromptFile { name: prompt.name.clone(), templates, settings }
        };
        let prompt_files =
            settings.prompt_variants.iter().zip(setup.variant_templates).map(prompt_file).collect();
        let manifest = Manifest {
            format: FORMAT,
            flawlab: env!("CARGO_PKG_VERSION").to_owned(),
            data: setup.data_name,
            settings,
            protocol,
            warnings,
            names: setup.names,
            origins,
            ..Manifest::default()
        };
        let mut evaluation = Self { selection, models, solver, templates, prompt_files, manifest };
        evaluation.plan_series()?;
        evaluation.check_languages()?;
        Ok(evaluation)
    }

    /// What the run's folder starts with.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The samples that are asked about.
    pub fn cases(&self) -> &[Case] {
        self.selection.cases()
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn templates(&self) -> &Templates {
        &self.templates
    }

    /// The names of the models that must answer afresh in each attempt at the run.
    pub fn renewed_models(&self) -> Vec<&str> {
        let renewed = self.models.iter().filter(|planned| !planned.model.may_reuse_answers());
        renewed.map(|planned| planned.name.as_str()).collect()
    }

    /// Frees the models' weights. Nothing can be asked afterwards.
    pub fn drop_models(&mut self) {
        self.models.clear();
    }

    /// Each series with the model that answers it.
    pub(crate) fn work(&self) -> impl Iterator<Item = (&Series, &dyn Model)> {
        self.manifest.series.iter().filter_map(|series| {
            let planned = self.models.iter().find(|model| model.name == series.key.model)?;
            Some((series, &*planned.model))
        })
    }

    /// The variant as it was planned. A stored name does not tell a prompt from another choice.
    pub(crate) fn planned(&self, key: SeriesKey) -> SeriesKey {
        let planned = self.manifest.series.iter().find(|series| series.key == key);
        planned.map_or(key, |series| series.key.clone())
    }

    /// What answers the questions of one series.
    pub(crate) fn predictor<'a>(
        &'a self,
        model: &'a dyn Model,
        key: &'a SeriesKey,
        cache: &'a ReplyCache,
        earlier: Earlier,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        self.solver.predictor(model, &self.predictor_context(key, cache, earlier))
    }

    fn predictor_context<'a>(
        &'a self,
        key: &'a SeriesKey,
        cache: &'a ReplyCache,
        earlier: Earlier,
    ) -> PredictorContext<'a> {
        let file =
            self.prompt_files.iter().find(|file| Some(&file.name) == key.variant.prompt.as_ref());
        PredictorContext {
            key,
            settings: file.map_or(&self.manifest.settings, |file| &file.settings),
            protocol: &self.manifest.protocol,
            templates: file.map_or(&self.templates, |file| &file.templates),
            cache,
            examples: ExamplePool::new(&self.selection),
            earlier,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use flawlab_core::{Sample, Task};
    use flawlab_data::DataSet;
    use flawlab_lang::Language;

    use super::*;

    /// A detector that reads one language, and is never asked.
    struct Monolingual(Language);

    impl Model for Monolingual {
        fn identity(&self) -> BTreeMap<String, String> {
            BTreeMap::new()
        }

        fn answers(&self, _: Task) -> bool {
            true
        }

        fn method(&self, _: &PredictorContext<'_>) -> String {
            String::new()
        }

        fn predictor<'a>(
            &'a self,
            _: &PredictorContext<'a>,
        ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
            Err(ModelError::invalid("it is only planned"))
        }

        fn reads(&self, language: Language) -> bool {
            language == self.0
        }
    }

    #[test]
    fn a_model_is_refused_for_a_language_that_it_cannot_read() {
        let plan = |reads| {
            let sample = Sample {
                id: "first".into(),
                code: "int f() { return 0; }".into(),
                label: Some(true),
                language: Some(Language::Cpp),
                ..Sample::default()
            };
            let data = DataSet { samples: vec![sample], ..DataSet::default() };
            let model = NamedSource {
                name: "m".into(),
                source: AnswerSource::of_model(Monolingual(reads)),
            };
            let settings = RunSettings { tasks: vec![Task::Detect], ..RunSettings::default() };
            Evaluation::new(EvaluationSetup::new("data".into(), data, vec![model], settings))
        };
        assert!(plan(Language::Cpp).is_ok());
        let error = plan(Language::C).err().unwrap().to_string();
        assert!(error.contains("C++, the language of 1 sample such as `first`"), "{error}");
    }
}
