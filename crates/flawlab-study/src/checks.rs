//! Mistakes that would make a job fail, found before any job runs.

use std::path::Path;

use flawlab_core::ModelSpec;
use flawlab_core::model_spec::ServedModel;
use flawlab_request::audit::ControllerChoice;
use flawlab_request::options::{is_starter, named_strategy};
use flawlab_request::{check_model_name, public_name};

use crate::error::{Mistake, Problem};
use crate::job::{Job, Study};
use crate::keys::{Keys, ValueType};
use crate::request::JobRequest;
use crate::resources::SlurmSettings;
use crate::setting::Setting;

/// Checks each job's request, and the models and files that it names.
pub fn check(study: &Study) -> Result<(), Mistake> {
    study.jobs.iter().try_for_each(check_job)
}

fn check_job(job: &Job) -> Result<(), Mistake> {
    let keys = Keys::of(job.kind());
    for setting in job.command.settings.iter().filter(|setting| setting.maker.is_none()) {
        let checked = check_no_secret(setting).and_then(|()| match keys.settable(&setting.key) {
            Ok(key) => check_exists(setting, key.value_type),
            // What the study sets itself names what is yet to be written.
            Err(_) => Ok(()),
        });
        checked.map_err(|problem| problem.on(setting.line))?;
    }
    let line_of = |keys: &[&str]| {
        let setting = keys.iter().find_map(|key| job.command.setting(key));
        setting.map_or(job.line, |setting| setting.line)
    };
    if let JobRequest::Audit(audit) = job.request()
        && audit.controller == Some(ControllerChoice::Outside)
        && audit.plans.is_none()
    {
        return Err(Problem::OutsideController.on(line_of(&["controller"])));
    }
    if let JobRequest::Train(train) = job.request() {
        check_processes(train.resources.processes as usize, &job.slurm)
            .map_err(|problem| problem.on(line_of(&["processes"])))?;
    }
    job.request().check().map_err(|cause| {
        let line = line_of(&cause.keys());
        Problem::Request(cause).on(line)
    })
}

/// Otherwise such a job would fail only after its wait in the queue.
fn check_processes(processes: usize, slurm: &SlurmSettings) -> Result<(), Problem> {
    let nodes = slurm.count("nodes").unwrap_or(1);
    if processes > 1 && !processes.is_multiple_of(nodes) {
        return Err(Problem::UnevenNodes { processes, nodes });
    }
    let per_node = slurm.count("gpus-per-node").map(|gpus| gpus.saturating_mul(nodes));
    match slurm.count("gpus").or(per_node) {
        Some(gpus) if gpus < processes => Err(Problem::TooFewGpus { processes, gpus }),
        _ => Ok(()),
    }
}

/// Any value is looked at as if it named a model, since a secret may stand under the wrong key.
fn check_no_secret(Setting { key, value, .. }: &Setting) -> Result<(), Problem> {
    let spec = if key == "base-url" {
        ModelSpec::OpenAi(ServedModel { name: String::new(), url: Some(value.clone()) })
    } else {
        ModelSpec::parse(value)
    };
    let public_name = public_name(&spec);
    match spec {
        _ if public_name == spec.as_typed() => Ok(()),
        ModelSpec::Program(_) => Err(Problem::SecretInCommand { public_name }),
        _ => Err(Problem::SecretInUrl),
    }
}

fn check_exists(
    Setting { key, value, .. }: &Setting,
    value_type: ValueType,
) -> Result<(), Problem> {
    let is_built_in = key == "plans" && is_starter(value)
        || key == "prompts" && named_strategy(Path::new(value)).is_some();
    match value_type {
        ValueType::Model => check_model_name(&ModelSpec::parse(value))
            .map_err(|source| Problem::Model { model: value.clone(), source }),
        ValueType::Path if !is_built_in && !Path::new(value).exists() => {
            Err(Problem::NoFile { path: value.clone() })
        }
        _ => Ok(()),
    }
}
