//! Doing a study's jobs on this machine, and fetching what a cluster's nodes will need.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use flawlab_nn::ModelSource;
use flawlab_request::options::{EngineFlags, EngineName};
use flawlab_request::public_name;
use flawlab_store::StoreError;
use flawlab_study::slurm::Submission;
use flawlab_study::{Job, JobState, Ledger, Part, Study, Worker};
use indicatif::HumanDuration;

use crate::error::{CommandError, InputError, Unfinished};
use crate::host::Host;
use crate::models::{local_options, local_source};

/// Runs each job that is not done, one after another. A job that fails stops no other.
pub(super) fn run_open_jobs(
    study: &Study,
    program: &Path,
    host: &Host,
) -> Result<(), CommandError> {
    let open = Vec::from_iter(Ledger::new(study).open_jobs());
    for (number, job) in (1..).zip(&open) {
        host.status(&format!("[{number}/{}] {}", open.len(), job.title()));
        let started = Instant::now();
        let state = run_job(study, job, Part::WHOLE, program, host)?;
        if host.cancel.is_cancelled() {
            return Err(Unfinished::StudyInterrupted.into());
        }
        host.status(&format!("  {} after {}", state.name(), HumanDuration(started.elapsed())));
    }
    Ok(())
}

/// Runs the task with this number of a plan that was submitted to Slurm.
pub(super) fn run_task(
    submission: &Submission,
    task: &str,
    program: &Path,
    host: &Host,
) -> Result<(), CommandError> {
    let found = task.parse().ok().and_then(|number| submission.task(number));
    let (job, part) = found.ok_or_else(|| InputError::NoTask { task: task.to_owned() })?;
    host.status(&format!("{}, shard {part}", job.title()));
    match run_job(&submission.study, job, part, program, host)? {
        JobState::Done => Ok(()),
        JobState::Failed(reason) => Err(InputError::JobFailed { reason }.into()),
        JobState::Unfinished(reason) => Err(Unfinished::Job { reason }.into()),
        other => Err(Unfinished::Job { reason: other.to_string() }.into()),
    }
}

fn run_job(
    study: &Study,
    job: &Job,
    part: Part,
    program: &Path,
    host: &Host,
) -> Result<JobState, StoreError> {
    let on_log_line = &|line: &str| host.status(&format!("  {line}"));
    Worker { study, program, cancel: host.start_cancellable_work(), on_log_line }.run(job, part)
}

/// Downloads the weights that the open jobs need. A model that cannot be had fails only its own jobs.
pub(super) fn fetch_weights(study: &Study, host: &Host) {
    let mut seen = HashSet::new();
    let ledger = Ledger::new(study);
    let requests = Vec::from_iter(ledger.open_jobs().map(Job::request));
    let trusted =
        Vec::from_iter(requests.iter().flat_map(|request| request.trusted_models()).cloned());
    let flags = EngineFlags {
        engine: EngineName::Native,
        device: None,
        dtype: None,
        trust_remote_code: &trusted,
    };
    let options = local_options(flags, host);
    for model in requests.iter().flat_map(|request| request.models()) {
        let Some(source) = local_source(&model) else { continue };
        let may_need_the_hub = match &source {
            ModelSource::Hub { .. } => true,
            // An adapter in a folder may have its base on the hub.
            ModelSource::Folder(folder) => folder.join("adapter_config.json").exists(),
        };
        if may_need_the_hub
            && seen.insert(model.clone())
            && let Err(cause) = flawlab_nn::download(&source, &options)
        {
            let name = public_name(&model);
            host.warn(&format!("{name} was not fetched, so its jobs will fail: {cause}"));
        }
    }
}
