//! From a request to an evaluation that is ready to run.

use std::collections::BTreeMap;

use flawlab_codegen::{GuardChoices, GuardSolver};
use flawlab_core::ModelSpec;
use flawlab_core::fine_tuned::Explainer;
use flawlab_data::DataSet;
use flawlab_eval::{
    AnswerSource, EvalError, Evaluation, EvaluationSetup, Judge, NamedSource, ReplyCache,
    ShownPrompt,
};
use flawlab_lang::Normalize;
use flawlab_request::eval::EvalRequest;
use flawlab_request::options::{ExampleChoice, TooLong, TransformChoice, is_starter};
use flawlab_request::public_name;
use flawlab_run::{PromptVariant, Protocol, RunSettings, Shard, VerdictSource};

use super::prompts::{PromptFiles, settings_of};
use super::unused::unused_flags;
use crate::error::{CommandError, InputError};
use crate::files::load_with_columns;
use crate::host::Host;
use crate::models::{ModelOpener, Spending};

/// An evaluation whose models are open and whose samples are chosen. Nothing is asked or stored yet.
pub struct PlannedEval<'a> {
    pub(super) request: &'a EvalRequest,
    pub(super) host: &'a Host,
    pub(super) opener: ModelOpener<'a>,
    pub(super) cache: ReplyCache,
    pub(super) evaluation: Evaluation,
    pub(super) judge: Option<Judge>,
}

impl<'a> PlannedEval<'a> {
    /// Checks the request, opens its models and reads its data.
    pub fn new(request: &'a EvalRequest, host: &'a Host) -> Result<Self, CommandError> {
        request.check()?;
        Self::with_sources(request, Vec::new(), None, host)
    }

    /// Plans a request that is known to be sound. `sources` answer beside the models that it names,
    /// and `data_name` overrides what results call its data.
    pub(crate) fn with_sources(
        request: &'a EvalRequest,
        mut sources: Vec<NamedSource>,
        data_name: Option<&str>,
        host: &'a Host,
    ) -> Result<Self, CommandError> {
        // What fails quickly comes before the data, which may take minutes to read.
        let files = PromptFiles::load(&request.prompt)?;
        let protocol = request.scoring.protocol(&Protocol::default())?;
        let opener = model_opener(request, host)?;
        let judge = opener.open_judge(request.scoring.judge.as_ref(), files.for_judge()?)?;
        let guard = guard_solver(request, &opener)?;
        open_models(request, &opener, protocol.read, &mut sources)?;
        let settings = run_settings(request, &files, &sources);
        let unused = unused_flags(request, &opener, &sources, &files, &settings);
        let warnings = unused.refuse(request.model_options.shared_flags)?;

        let columns = files.columns(&settings.tasks);
        let (usual_name, data) = test_data(request, &columns, host)?;
        let data_name = data_name.unwrap_or(usual_name).to_owned();
        let train_options = request.data_options.for_other_data();
        let train = request
            .train
            .as_ref()
            .map(|name| load_with_columns(name, &train_options, &columns, host));
        let mut setup = EvaluationSetup {
            train: train.transpose()?,
            names: names(request),
            templates: files.plain,
            variant_templates: files.variants,
            protocol,
            warnings,
            ..EvaluationSetup::new(data_name, data, sources, settings)
        };
        if let Some(guard) = guard {
            guard.install(&mut setup);
        }
        let evaluation = Evaluation::new(setup)?;
        let planned = Self { request, host, cache: opener.cache(), opener, evaluation, judge };
        match request
            .test_options
            .first_changed_key()
            .filter(|_| !planned.has_tests() && !request.model_options.shared_flags)
        {
            Some(key) => Err(InputError::NoTests { key }.into()),
            None => Ok(planned),
        }
    }

    /// Whether it judges completions by running them.
    pub(super) fn has_tests(&self) -> bool {
        self.request.completes()
            && self.evaluation.cases().iter().any(|case| case.sample.tests.is_some())
    }

    /// What each model would be sent. No model is called.
    pub fn prompts(
        &self,
    ) -> Result<impl Iterator<Item = Result<ShownPrompt<'_>, EvalError>>, CommandError> {
        let has_server = self.request.models.iter().any(ModelSpec::is_served);
        if has_server && self.request.model_options.window.is_none() {
            self.host.note(
                "no server is asked for its window; if it is small, give --window to see the prompts \
                 cut to it",
            );
        }
        Ok(self.evaluation.prompts(&self.cache)?)
    }
}

fn model_opener<'a>(
    request: &'a EvalRequest,
    host: &'a Host,
) -> Result<ModelOpener<'a>, CommandError> {
    let mut opener = ModelOpener::new(&request.model_options, host);
    let shard = request.shard.unwrap_or(Shard::WHOLE);
    opener.spending = Spending::of_shard(&request.model_options, shard, names(request));
    opener.is_offline = request.dry_run || request.prompt.show_prompts;
    opener.normalize = request.prompt.normalize;
    opener.bounds = request.analyzer_options.bounds();
    opener.tasks = request.tasks();
    opener.limits = request.data_options.limits();
    opener.answer_map = request.answer_columns()?;
    Ok(opener)
}

/// What `--name` calls each model.
fn names(request: &EvalRequest) -> BTreeMap<String, String> {
    request.models.iter().map(public_name).zip(request.names.iter().cloned()).collect()
}

fn open_models(
    request: &EvalRequest,
    opener: &ModelOpener<'_>,
    read: VerdictSource,
    sources: &mut Vec<NamedSource>,
) -> Result<(), CommandError> {
    for spec in &request.models {
        let opened = opener.open(spec)?;
        if sources.iter().any(|earlier| earlier.name == opened.name) {
            return Err(InputError::RepeatedModel { model: opened.name }.into());
        }
        if read == VerdictSource::Logits && matches!(spec, ModelSpec::Anthropic(_)) {
            return Err(InputError::NoLogits { model: opened.name }.into());
        }
        sources.push(opened);
    }
    Ok(())
}

/// What asks the models on the task `complete`. It is `None` for the other tasks.
fn guard_solver(
    request: &EvalRequest,
    opener: &ModelOpener<'_>,
) -> Result<Option<GuardSolver>, CommandError> {
    if !request.completes() {
        return Ok(None);
    }
    let draft = match &request.completion.draft_model {
        Some(spec) => Some((public_name(spec), opener.open_generator(spec, "--draft-model")?)),
        None => None,
    };
    let choices = GuardChoices {
        variants: request.guard.strategy.clone(),
        held_out: request.guard.hold_out,
        draft,
        repairs: request.completion.repairs,
        infill: request.completion.infill,
    };
    let analyzers = request.analyzer_options.find()?;
    Ok(Some(GuardSolver::new(&analyzers, choices)?))
}

/// The data to test on, with the name that results give it.
fn test_data<'a>(
    request: &'a EvalRequest,
    columns: &[String],
    host: &Host,
) -> Result<(&'a str, DataSet), CommandError> {
    let built_in = |samples| DataSet { samples, ..DataSet::default() };
    Ok(match request.data.as_deref() {
        Some(name) if !is_starter(name) => {
            (name, load_with_columns(name, &request.data_options, columns, host)?)
        }
        _ if !request.data_options.language.is_empty() => {
            let reason = "it is for a data set of your own".to_owned();
            return Err(InputError::UnusedFlag { flag: "--language", reason }.into());
        }
        _ if request.completes() => ("starter prompts", built_in(flawlab_data::starter_prompts())),
        _ => ("starter set (model-labelled)", built_in(flawlab_data::starter())),
    })
}

fn run_settings(
    request: &EvalRequest,
    files: &PromptFiles,
    sources: &[NamedSource],
) -> RunSettings {
    let (prompt, tasks) = (&request.prompt, request.tasks());
    let PromptVariant { shots, zero_shot_tasks, free, free_tasks, .. } =
        settings_of(&files.plain, prompt, &tasks);
    let variant =
        |(name, templates)| PromptVariant { name, ..settings_of(templates, prompt, &tasks) };
    let prompt_variants =
        prompt.variant_names().into_iter().zip(&files.variants).map(variant).collect();
    let usual_normalize =
        if request.completes() { Normalize::NONE } else { shared_normalize(sources) };
    RunSettings {
        tasks,
        split: request.split.clone(),
        paired: request.paired,
        limit: request.limit,
        normalize: prompt.normalize.unwrap_or(usual_normalize),
        context: prompt.context,
        shots,
        zero_shot_tasks,
        free,
        free_tasks,
        prompt_variants,
        nearest_examples: prompt.examples == ExampleChoice::Nearest,
        transforms: TransformChoice::resolve(&request.transform),
        related: prompt.related_settings(),
        repeats: request.repeats,
        seed: request.seed,
        temperature: prompt.temperature,
        max_input: prompt.max_input,
        max_output: prompt.max_output,
        window: request.model_options.window,
        skip_long: prompt.too_long == TooLong::Skip,
        beams: Some(prompt.beams).filter(|&beams| beams > 1),
        explainer: Some(prompt.explainer).filter(|&explainer| explainer != Explainer::default()),
        ..RunSettings::default()
    }
}

/// Baselines see the code as the models do, if all of those were trained on it in one way.
fn shared_normalize(sources: &[NamedSource]) -> Normalize {
    let mut wanted = sources.iter().filter_map(|named| match &named.source {
        AnswerSource::Baseline(_) => None,
        AnswerSource::File(_) => Some(Normalize::FULL),
        AnswerSource::Model(model) => Some(model.normalize().unwrap_or(Normalize::FULL)),
    });
    match wanted.next() {
        Some(first) if wanted.all(|other| other == first) => first,
        _ => Normalize::FULL,
    }
}
