//! The plan of a run: which model answers which task about which samples.

use flawlab_core::generator::Generator;
use flawlab_core::predictor::{Context, Input};
use flawlab_core::run::{
    Case, FORMAT, Manifest, Protocol, Series, SeriesKey, Settings, WITH_CONTEXT, Warning,
};
use flawlab_core::{ModelError, Task};
use serde::Serialize;

use crate::completing::GuardedPredictor;
use crate::prompt::{self, Prompter};
use crate::{Baseline, Bench, Cache, EvalError, Model, NamedModel, Selection, Templates};

pub struct Evaluation {
    pub(crate) selection: Selection,
    pub(crate) templates: Templates,
    /// The named models, then the baselines that nobody named.
    models: Vec<NamedModel>,
    pub(crate) manifest: Manifest,
    /// Set for the task `complete`, which runs alone.
    pub(crate) bench: Option<Bench>,
}

/// One line of `--show-prompts`.
#[derive(Debug, Serialize)]
pub struct ShownPrompt<'a> {
    pub id: &'a str,
    #[serde(flatten)]
    pub key: &'a SeriesKey,
    /// `None` for a function that is too long to be sent.
    pub prompt: Option<String>,
    pub cut: bool,
}

impl Evaluation {
    /// Fills in what `settings` say about the models and the templates.
    pub fn new(
        data: String,
        selection: Selection,
        mut models: Vec<NamedModel>,
        templates: Templates,
        mut settings: Settings,
        protocol: Protocol,
        bench: Option<Bench>,
    ) -> Result<Self, EvalError> {
        for named in &mut models {
            if let Model::Direct(answerer) = &mut named.model {
                answerer.prepare(&selection, &protocol)?;
            }
        }
        settings.models = models.iter().map(NamedModel::identity).collect();
        settings.prompts = templates.identity();
        settings.yes_means_safe = templates.yes_means_safe();
        settings.guard = bench.as_ref().map(Bench::settings);
        let mut warnings = selection.warnings.clone();
        warnings.extend(
            bench.as_ref().and_then(Bench::warning).map(|text| Warning::on(Task::Complete, text)),
        );
        for NamedModel { name, model } in &models {
            if let Model::Direct(answerer) = model {
                warnings.extend(answerer.warnings(name, &selection, &settings));
            }
        }
        let flawlab = env!("CARGO_PKG_VERSION").to_owned();
        let manifest = Manifest {
            format: FORMAT,
            flawlab,
            data,
            settings,
            protocol,
            warnings,
            ..Manifest::default()
        };
        let mut evaluation = Self { selection, templates, models, manifest, bench };
        evaluation.plan_series()?;
        Ok(evaluation)
    }

    fn plan_series(&mut self) -> Result<(), EvalError> {
        let named = self.models.len();
        let has_pairs =
            !flawlab_core::pairs(self.cases().iter().map(|case| &case.sample)).is_empty();
        for task in self.selection.tasks.clone() {
            let baselines = Baseline::beside(task, has_pairs);
            let mut planned = Vec::new();
            for model in &self.models[..named] {
                let is_baseline =
                    matches!(model.model, Model::Baseline(own) if baselines.contains(&own));
                let variants = self.variants(&model.model, task, has_pairs).into_iter();
                planned.extend(
                    variants.map(|variant| self.series(model, task, variant, true, is_baseline)),
                );
            }
            if !planned.is_empty() {
                self.manifest.series.extend(planned);
                self.stand_beside(task, baselines);
            }
        }
        let planned = &self.manifest.series;
        let is_idle =
            |model: &&NamedModel| !planned.iter().any(|series| series.key.model == model.name);
        if let Some(NamedModel { name, model }) = self.models.iter().find(is_idle) {
            let tasks: Vec<_> = Task::EVERY
                .into_iter()
                .filter(|&task| model.answers(task))
                .map(Task::name)
                .collect();
            let needs_pairs = matches!(model, Model::Baseline(Baseline::Shorter));
            let pairs = if needs_pairs { ", on data with pairs (see --paired)" } else { "" };
            return Err(EvalError::Usage(format!(
                "{name} answers only --task {}{pairs}",
                tasks.join(" or ")
            )));
        }
        Ok(())
    }

    /// Plans those of the `baselines` that do not answer `task` yet.
    pub(crate) fn stand_beside(&mut self, task: Task, baselines: &[Baseline]) {
        for &baseline in baselines {
            let name = format!("null:{}", baseline.name());
            let model = NamedModel { name, model: Model::Baseline(baseline) };
            let series = self.series(&model, task, None, false, true);
            if self.manifest.series.iter().all(|known| known.key != series.key) {
                self.manifest.series.push(series);
                self.models.push(model);
            }
        }
    }

    /// Frees their weights.
    pub(crate) fn drop_models(&mut self) {
        self.models.clear();
    }

    /// The ways in which `model` is asked `task`; none if it cannot answer it.
    fn variants<'a>(&self, model: &'a Model, task: Task, has_pairs: bool) -> Vec<Option<&'a str>> {
        match (model, &self.bench) {
            _ if !model.answers(task) => Vec::new(),
            (Model::Baseline(Baseline::Shorter), _) if !has_pairs => Vec::new(),
            (Model::Prompted(_), Some(bench)) => bench.variants(true),
            (Model::Direct(_), Some(bench)) => bench.variants(false),
            _ => model.variants(task, self.manifest.settings.context),
        }
    }

    fn series(
        &self,
        model: &NamedModel,
        task: Task,
        variant: Option<&str>,
        named: bool,
        baseline: bool,
    ) -> Series {
        let settings = &self.manifest.settings;
        let method = match &model.model {
            Model::Prompted(_) if task == Task::Complete => "free generation".to_owned(),
            Model::Prompted(generator) => {
                let is_held = prompt::is_held(&**generator, task, settings);
                let writing = match settings.beams.filter(|_| generator.is_local()) {
                    _ if is_held => "held to the legal answers".to_owned(),
                    Some(beams) => format!("free generation with {beams} beams"),
                    None => "free generation".to_owned(),
                };
                let writing = match task == Task::Detect && settings.yes_means_safe {
                    true => format!("{writing}, where Yes means safe"),
                    false => writing,
                };
                match settings.shots_for(task) {
                    0 => format!("{writing}, no examples"),
                    shots => format!(
                        "{writing}, {shots}-shot from {}",
                        self.selection.example_source(task).1
                    ),
                }
            }
            Model::Direct(answerer) => answerer.method(task),
            Model::Baseline(baseline) => baseline.method(task, &self.selection),
        };
        let method = match &self.bench {
            Some(bench) if !baseline => bench.method(variant, &method),
            _ => method,
        };
        let key =
            SeriesKey { model: model.name.clone(), task, variant: variant.map(str::to_owned) };
        Series { key, named, baseline, method: Some(method), way: None }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn cases(&self) -> &[Case] {
        &self.selection.cases
    }

    pub(crate) fn models(&self) -> &[NamedModel] {
        &self.models
    }

    /// Each series with the model that answers it.
    pub(crate) fn work(&self) -> impl Iterator<Item = (&Series, &Model)> {
        let model_of = |key: &SeriesKey| self.models.iter().find(|model| model.name == key.model);
        self.manifest
            .series
            .iter()
            .filter_map(move |series| Some((series, &model_of(&series.key)?.model)))
    }

    /// The positions of the cases that `task` asks about.
    pub(crate) fn asked(&self, task: Task) -> impl Iterator<Item = usize> {
        (0..self.cases().len()).filter(move |&case| self.cases()[case].tasks.contains(&task))
    }

    /// All that a model gets to know about a case.
    pub(crate) fn input(&self, key: &SeriesKey, case: usize, repeat: u32) -> Input<'_> {
        let sample = &self.cases()[case].sample;
        let context = (key.variant.as_deref() == Some(WITH_CONTEXT)).then(|| Context::of(sample));
        Input { context, ..self.selection.input(case, repeat) }
    }

    pub(crate) fn guarded<'a>(
        &'a self,
        bench: &'a Bench,
        key: &'a SeriesKey,
        generator: &'a dyn Generator,
        cache: &'a Cache,
    ) -> GuardedPredictor<'a> {
        let (selection, settings) = (&self.selection, &self.manifest.settings);
        GuardedPredictor {
            bench,
            variant: key.variant.as_deref(),
            generator,
            selection,
            settings,
            cache,
        }
    }

    pub(crate) fn prompter<'a>(
        &'a self,
        generator: &'a dyn Generator,
        window: Option<u32>,
        key: &SeriesKey,
    ) -> Result<Prompter<'a>, ModelError> {
        Prompter::new(
            generator,
            window,
            key,
            &self.selection,
            &self.templates,
            &self.manifest.settings,
        )
    }

    /// The prompts of every prompted model. No model and no server is called, so an endpoint's
    /// window is known only where the user gave it.
    pub fn prompts(
        &self,
        endpoint_window: Option<u32>,
    ) -> Result<impl Iterator<Item = Result<ShownPrompt<'_>, EvalError>>, EvalError> {
        let mut series: Vec<(_, Box<Showing<'_>>)> = Vec::new();
        for (Series { key, .. }, model) in self.work() {
            let Model::Prompted(generator) = model else { continue };
            if let Some(bench) = &self.bench {
                let show = move |input: &Input<'_>| {
                    Ok((
                        self.guarded(bench, key, &**generator, &Cache::default())
                            .first_prompt(input)?,
                        false,
                    ))
                };
                series.push((key, Box::new(show)));
                continue;
            }
            let window = if generator.is_local() { generator.window() } else { endpoint_window };
            let prompter = self
                .prompter(&**generator, window, key)
                .map_err(EvalError::of_model(&key.model))?;
            let show = move |input: &Input<'_>| {
                let Some(prompted) = prompter.prompt(input)? else { return Ok((None, false)) };
                Ok((Some(generator.render(&prompted.request.messages)?), prompted.is_cut))
            };
            series.push((key, Box::new(show)));
        }
        if series.is_empty() {
            return Err(EvalError::Usage("--show-prompts needs a model that takes prompts: hf:, a folder, openai: or anthropic:".into()));
        }
        Ok(series.into_iter().flat_map(move |(key, show)| {
            self.asked(key.task).map(move |case| {
                let input = self.input(key, case, 0);
                let (prompt, cut) = show(&input).map_err(EvalError::of_model(&key.model))?;
                Ok(ShownPrompt { id: input.id, key, prompt, cut })
            })
        }))
    }
}

/// Gives the prompt for an input, if it fits, and whether its code was cut.
type Showing<'a> = dyn Fn(&Input<'_>) -> Result<(Option<String>, bool), ModelError> + 'a;
