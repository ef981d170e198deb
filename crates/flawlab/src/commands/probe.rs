//! `flawlab probe`: reading a verdict out of a model's activations.

use flawlab_core::embedder::Embedder;
use flawlab_core::{ModelIdentity, ModelSpec, Task, Variant};
use flawlab_eval::{AnswerSource, EvalError, EvaluationSetup, Model};
use flawlab_lang::Normalize;
use flawlab_nn::ModelSource;
use flawlab_probe::{ProbedModel, Probing};
use flawlab_request::options::TooLong;
use flawlab_request::probe::ProbeRequest;
use flawlab_request::public_name;
use flawlab_run::probe::ProbeSettings;
use flawlab_run::{Protocol, RunFolder, RunSettings, Shard};

use super::output::CommandOutput;
use super::runs::{RunResult, ScoredRuns, run_context, unfinished};
use crate::error::{CommandError, InputError};
use crate::files::{load_data, load_templates};
use crate::host::Host;
use crate::models::{ModelOpener, local_source};

/// Fits a probe, and scores it beside the model's own answers.
pub fn run(request: &ProbeRequest, host: &Host) -> Result<CommandOutput<RunResult>, CommandError> {
    request.check()?;
    let mut opener = ModelOpener::new(&request.model_options, host);
    opener.normalize = request.prompt.normalize;
    let probing = plan(request, &opener, host)?;
    let manifest = probing.manifest();
    let path = request.out.clone().unwrap_or_else(|| RunFolder::default_path(&manifest.settings));
    let folder = RunFolder::start(&path, manifest, probing.cases())?;
    folder.set_protocol(&Protocol { missing: request.missing, ..Protocol::default() })?;
    let cache = opener.cache();
    let context = run_context(&folder, Shard::WHOLE, &cache, host);
    let failures = probing.run(&folder.load()?, &context)?;

    let mut scored = None;
    if request.json || !context.cancel.is_cancelled() {
        scored = Some(ScoredRuns::new(vec![folder.load()?], request.resamples));
    }
    let failure = unfinished(&context, failures, host);
    Ok(CommandOutput { result: RunResult { folder: path, scored }, failure })
}

fn plan(
    request: &ProbeRequest,
    opener: &ModelOpener<'_>,
    host: &Host,
) -> Result<Probing, CommandError> {
    let prompt = &request.prompt;
    let templates = prompt.prompts.as_deref().map(load_templates).transpose()?.unwrap_or_default();
    let turns = templates.question(Task::Detect, &Variant::default(), None).len();
    if turns > 1 || templates.shots > Some(0) || !templates.all_columns(Task::Detect).is_empty() {
        return Err(InputError::TemplateNotForProbes.into());
    }
    let is_constrained = templates.constrain.unwrap_or(!templates.is_custom(Task::Detect));
    let wants_free_reply = prompt.free || !(prompt.constrain || is_constrained);
    let model = open_model(request, wants_free_reply, opener, host)?;
    let takes_prompts = model.embedder.generator().is_some();
    let free = takes_prompts && wants_free_reply;
    let mut unused = opener.unused_flags();
    unused.check("--max-output", prompt.max_output.is_some(), free, "a free reply (--free)");
    unused.check("--prompts", prompt.prompts.is_some(), takes_prompts, "a model that writes text");
    let warnings = unused.refuse(request.model_options.shared_flags)?;

    let data = load_data(&request.data, &request.data_options, host)?;
    let load_other = |name: &String| load_data(name, &request.data_options.for_other_data(), host);
    let train = request.train.as_ref().map(load_other).transpose()?;
    let trained_normalize = model.detector.as_ref().and_then(|detector| detector.normalize());
    let settings = RunSettings {
        tasks: vec![Task::Detect],
        split: request.split.clone(),
        paired: true,
        limit: request.limit,
        normalize: prompt.normalize.or(trained_normalize).unwrap_or(Normalize::FULL),
        repeats: 1,
        seed: request.seed,
        max_input: prompt.max_input,
        max_output: prompt.max_output,
        skip_long: prompt.too_long == TooLong::Skip,
        free,
        ..RunSettings::default()
    };
    let oracle = request.oracle.as_ref().zip(model.oracle.as_ref());
    let probe_settings = ProbeSettings {
        fit_on: request.fit_on,
        folds: request.folds,
        oracle: oracle.map(|(spec, oracle)| ModelIdentity {
            name: public_name(spec),
            identity: oracle.identity(),
        }),
        steering: request.steering.settings(),
    };
    let setup = EvaluationSetup {
        train,
        templates,
        warnings,
        ..EvaluationSetup::new(request.data.clone(), data, Vec::new(), settings)
    };
    Ok(Probing::new(setup, model, probe_settings)?)
}

fn open_model(
    request: &ProbeRequest,
    wants_free_reply: bool,
    opener: &ModelOpener<'_>,
    host: &Host,
) -> Result<ProbedModel, CommandError> {
    let name = public_name(&request.model);
    let Some(source) = local_source(&request.model) else {
        return Err(InputError::NoActivations { model: name }.into());
    };
    let embedder = opener.open_embedder(&source, None).map_err(EvalError::of_model(&name))?;
    let detector = if embedder.generator().is_some() {
        // A constrained verdict comes out of the same pass as the activations.
        if wants_free_reply { open_detector(&request.model, opener)? } else { None }
    } else if request.prompt.free {
        return Err(InputError::NoText { model: name }.into());
    } else {
        // An encoder as it was published has no verdict, and can be probed all the same.
        let detector = open_detector(&request.model, opener).unwrap_or_default();
        if !detector.as_ref().is_some_and(|detector| detector.answers(Task::Detect)) {
            host.note(&format!("{name} gives no verdict of its own, so only the probe asks it"));
        }
        detector
    };
    let address = match &source {
        ModelSource::Folder(path) => {
            path.canonicalize().unwrap_or_else(|_| path.clone()).display().to_string()
        }
        ModelSource::Hub { .. } => name.clone(),
    };
    let oracle = request.oracle.as_ref().map(|adapter| open_oracle(&source, adapter, opener));
    Ok(ProbedModel { name, address, embedder, detector, oracle: oracle.transpose()? })
}

/// Opens the model as `eval` asks it.
fn open_detector(
    spec: &ModelSpec,
    opener: &ModelOpener<'_>,
) -> Result<Option<Box<dyn Model>>, CommandError> {
    Ok(match opener.open(spec)?.source {
        AnswerSource::Model(model) => Some(model),
        AnswerSource::File(_) | AnswerSource::Baseline(_) => None,
    })
}

fn open_oracle(
    model: &ModelSource,
    adapter: &ModelSpec,
    opener: &ModelOpener<'_>,
) -> Result<Box<dyn Embedder>, CommandError> {
    let source = local_source(adapter).ok_or(InputError::NoAdapter)?;
    let opened = opener.open_embedder(model, Some(&source));
    Ok(opened.map_err(EvalError::of_model(&public_name(adapter)))?)
}
