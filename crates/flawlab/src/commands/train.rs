//! `flawlab train`: fine-tuning a model, or training a graph network.

use std::time::Duration;

use flawlab_core::{ModelSpec, Sample};
use flawlab_data::DataSet;
use flawlab_eval::EvalError;
use flawlab_nn::{BaseModel, FineTuningSetup, MemoryOptions};
use flawlab_request::options::{EngineFlags, EngineName};
use flawlab_request::public_name;
use flawlab_request::train::TrainRequest;
use flawlab_run::trained::{FORMAT, RECORD, TrainTask, TrainingRecord};
use flawlab_store::read_manifest;
use flawlab_train::{Provenance, Training, TrainingOutcome, TrainingSession, cwes_to_learn};

use super::exclude::remove_overlap;
use crate::error::{CommandError, InputError, Unfinished};
use crate::files::load_data;
use crate::host::Host;
use crate::models::{local_options, local_source};

/// Trains a model into the request's folder, or goes on with the training that is there.
pub fn run(request: &TrainRequest, host: &Host) -> Result<TrainingRecord, CommandError> {
    request.check()?;
    let training = match request.base_model() {
        Some(base) => plan_fine_tuning(request, &base, host)?,
        None => plan_graph_network(request, host)?,
    };
    let session = TrainingSession {
        out: &request.out,
        memory: MemoryOptions {
            checkpoints_activations: request.resources.checkpoint_activations,
            shards_weights: request.resources.fsdp,
        },
        save_every: Duration::from_secs(request.resources.save_every.into()),
        cancel: host.start_cancellable_work(),
        progress: &*host.progress,
        log: &|line| host.status(line),
    };
    match training.run(&session)? {
        TrainingOutcome::Finished(record) => Ok(*record),
        TrainingOutcome::Stopped { steps } => {
            Err(Unfinished::Training { steps, folder: request.out.clone() }.into())
        }
    }
}

fn plan_fine_tuning(
    request: &TrainRequest,
    base: &ModelSpec,
    host: &Host,
) -> Result<Training, CommandError> {
    let name = public_name(base);
    // What fails quickly comes before the data, which may take minutes to read.
    let source = local_source(base).ok_or_else(|| InputError::NoBase { model: name.clone() })?;
    let flags = EngineFlags { engine: engine_for(request), ..request.resources.engine_flags() };
    let options = local_options(flags, host);
    let opened = BaseModel::open(&source, &options).map_err(EvalError::of_model(&name))?;
    let mut settings = request.settings().resolve(Some(opened.kind()))?;
    if let Some(dtype) = &mut settings.dtype {
        *dtype = opened.dtype().to_string();
    }
    let base_hash = opened.hash().map_err(EvalError::of_model(&name))?;
    // The size of a CWE classifier's head comes from its data.
    let mut loaded = None;
    if settings.task == TrainTask::Classify {
        let (samples, _) = loaded.insert(load_samples(request, host)?);
        settings.cwes = cwes_to_learn(samples, &settings)?;
    }
    let setup = FineTuningSetup::new(opened, &settings).map_err(EvalError::of_model(&name))?;
    setup.check_tensors().map_err(EvalError::of_model(&name))?;
    let room = setup.settings().max_input;
    if room < settings.max_input {
        host.note(&format!("the window of {name} has room for {room} tokens of input"));
    }
    let (samples, provenance) = loaded.map_or_else(|| load_samples(request, host), Ok)?;
    Ok(Training::plan(setup, &samples, Provenance { base: name, base_hash, ..provenance })?)
}

/// Under `auto`, several processes mean PyTorch, and a run goes on with the engine that began it.
fn engine_for(request: &TrainRequest) -> EngineName {
    let resources = &request.resources;
    if resources.engine != EngineName::Auto {
        return resources.engine;
    }
    if resources.processes > 1 {
        return EngineName::Torch;
    }
    // A record that cannot be read is reported when the folder is opened.
    match read_manifest::<TrainingRecord>(&request.out.join(RECORD), FORMAT) {
        Ok(Some(begun)) if !begun.engine.is_empty() => EngineName::Torch,
        Ok(Some(_)) if resources.engine_flags().key_for_torch().is_none() => EngineName::Native,
        _ => EngineName::Auto,
    }
}

fn plan_graph_network(request: &TrainRequest, host: &Host) -> Result<Training, CommandError> {
    let settings = request.settings().resolve(None)?;
    let (samples, provenance) = load_samples(request, host)?;
    Ok(Training::plan_graphs(settings, &samples, provenance)?)
}

fn load_samples(
    request: &TrainRequest,
    host: &Host,
) -> Result<(Vec<Sample>, Provenance), CommandError> {
    let DataSet { mut samples, summary } = load_data(&request.data, &request.data_options, host)?;
    if let Some(hint) = summary.label_hint()
        && request.task == TrainTask::Detect
        && summary.unlabelled == summary.samples
    {
        return Err(InputError::NoLabels { hint }.into());
    }
    remove_overlap(&mut samples, &request.exclude, &request.data_options, host)?;
    let provenance = Provenance {
        excluded: request.exclude.clone(),
        data: request.data.clone(),
        data_hash: flawlab_data::fingerprint(&samples),
        flags: request.data_options.as_flags(),
        ..Provenance::default()
    };
    if request.paired {
        samples = flawlab_data::add_fixes(samples)?;
    }
    Ok((samples, provenance))
}
