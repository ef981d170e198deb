//! Planning a study, and starting the work that its request asks for.

use std::path::Path;

use flawlab_eval::Workload;
use flawlab_request::eval::EvalRequest;
use flawlab_request::study::StudyRequest;
use flawlab_study::slurm::{self, REPORT_TASK, Submission};
use flawlab_study::{Forecast, Ledger, Study, reopen_lost_shards};

use super::conclusion::{StudyResult, conclude};
use super::file::StudyFile;
use super::jobs::{fetch_weights, run_open_jobs, run_task};
use crate::commands::eval;
use crate::commands::output::CommandOutput;
use crate::error::{CommandError, InputError};
use crate::host::Host;
use crate::models::local_source;

/// Plans, runs, submits or reports on a study. `program` is the `flawlab` that does each job.
///
/// A study's paths are seen from its file, so this makes the file's folder the working directory of
/// the whole process.
pub fn run(
    request: &StudyRequest,
    program: &Path,
    host: &Host,
) -> Result<CommandOutput<StudyResult>, CommandError> {
    request.check()?;
    let complete = |result| Ok(CommandOutput { result, failure: None });
    if let Some(task) = &request.work {
        let submission = Submission::read(&request.file)?;
        if task == REPORT_TASK {
            return conclude(&submission.study, Path::new(""));
        }
        run_task(&submission, task, program, host)?;
        return complete(StudyResult::TaskDone);
    }

    let file = StudyFile::enter(request)?;
    let study =
        flawlab_study::plan(&file.text, &file.out).map_err(|mistake| file.locate(mistake))?;
    if request.report {
        return conclude(&study, file.home);
    }
    flawlab_study::check(&study).map_err(|mistake| file.locate(mistake))?;
    if !request.redo.is_empty() {
        set_aside(&request.redo, &study, &file, host)?;
    }
    // Counting reads the data again for each job, which only a dry run should wait for.
    let count = |eval: &EvalRequest| request.dry_run.then(|| count_requests(eval)).flatten();
    let mut forecast = Forecast::of(&study, &count).map_err(|mistake| file.locate(mistake))?;
    if request.dry_run && !request.slurm {
        return complete(StudyResult::Forecast(forecast));
    }
    host.status(&forecast.to_string());
    if request.dry_run {
        forecast.arrays = slurm::prepare(study, program)?;
        return complete(StudyResult::Slurm(forecast));
    }

    begin_attempt(&study, request.slurm)?;
    if !request.slurm {
        run_open_jobs(&study, program, host)?;
        return conclude(&study, file.home);
    }
    fetch_weights(&study, host);
    forecast.arrays = slurm::prepare(study, program)?;
    slurm::submit(&mut forecast.arrays).map_err(|error| file.locate_error(error))?;
    let out = request.out.as_ref().map_or(String::new(), |out| format!(" --out {}", out.display()));
    host.status(&format!(
        "The last job writes {}. To see how far it is: flawlab study {}{out} --report",
        file.home.join(&file.out).join("report.html").display(),
        request.file.display(),
    ));
    complete(StudyResult::Slurm(forecast))
}

/// The requests of `eval --dry-run`, for a job that pays for some and loads no weights. A job that
/// cannot be counted keeps its projection, and fails with the cause when it runs.
fn count_requests(request: &EvalRequest) -> Option<Vec<Workload>> {
    let helpers = request.scoring.judge.iter().chain(&request.completion.draft_model);
    let models = Vec::from_iter(request.models.iter().chain(helpers));
    if !models.iter().any(|model| model.is_served())
        || models.iter().any(|it| local_source(it).is_some())
    {
        return None;
    }
    Some(eval::estimate(request, &Host::default()).ok()?.workloads)
}

/// Moves what `steps` have made out of the way, so that it is made again.
fn set_aside(
    steps: &[String],
    study: &Study,
    file: &StudyFile<'_>,
    host: &Host,
) -> Result<(), CommandError> {
    if let Some(step) = steps.iter().find(|step| study.jobs.iter().all(|job| job.step != **step)) {
        return Err(InputError::NoStep { step: step.clone() }.into());
    }
    // A forecast finds the mistakes in the data, for which nothing should have moved.
    Forecast::of(study, &|_| None).map_err(|mistake| file.locate(mistake))?;
    let folder = Ledger::new(study).set_aside(steps)?;
    host.status(&format!("what was there is now in {}", file.home.join(folder).display()));
    Ok(())
}

/// Reopens the jobs that only look done.
fn begin_attempt(study: &Study, is_on_slurm: bool) -> Result<(), CommandError> {
    let ledger = Ledger::new(study);
    reopen_lost_shards(study)?;
    // On a cluster, checking a model is not worth a place in the queue for every finished job.
    if !is_on_slurm {
        for job in study.jobs.iter().filter(|job| job.request().can_change_unseen()) {
            ledger.reopen_to_check(job)?;
        }
    }
    Ok(ledger.begin()?)
}
