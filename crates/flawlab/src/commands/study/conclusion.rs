//! What a study ends with.

use std::path::{Path, PathBuf};

use flawlab_study::{Forecast, JobState, JobSummary, Kind, Study, StudyReport};

use crate::commands::output::CommandOutput;
use crate::error::{CommandError, Unfinished};

/// What `study` gives, which depends on what it was asked to do.
pub enum StudyResult {
    /// The plan of a dry run.
    Forecast(Forecast),
    /// The plan with its job arrays, which were submitted unless it was a dry run.
    Slurm(Forecast),
    /// The report over all the runs.
    Report {
        /// It is also stored in the study's folder.
        report: Box<StudyReport>,
        /// What there is to read, ending with the page of the report if there are any runs.
        files: Vec<ReadableFile>,
    },
    /// One task of a submitted plan is done.
    TaskDone,
}

/// A file or folder that a study has written for people.
pub struct ReadableFile {
    /// The job that wrote it, or "The report".
    pub title: String,
    /// It is seen from where the caller was when the study began.
    pub path: PathBuf,
}

/// Writes the study's report. `home` leads from where the user is to the study's file.
pub(super) fn conclude(
    study: &Study,
    home: &Path,
) -> Result<CommandOutput<StudyResult>, CommandError> {
    let report = StudyReport::of(study)?;
    report.save(&study.out)?;
    let mut files = Vec::new();
    for job in &study.jobs {
        if matches!(job.kind(), Kind::Check | Kind::Audit | Kind::Report) && job.output.exists() {
            files.push(ReadableFile { title: job.title(), path: home.join(&job.output) });
        }
    }
    let folder = home.join(&study.out);
    if !report.runs.is_empty() {
        files.push(ReadableFile { title: "The report".into(), path: folder.join("report.html") });
    }

    let open = report.open_jobs();
    let has_failed_on_folder =
        |job: &JobSummary| matches!(job.state, JobState::Failed(_)) && job.output.is_dir();
    let failure = (!open.is_empty()).then(|| Unfinished::Jobs {
        open,
        all: report.jobs.len(),
        logs: folder.join("logs"),
        may_be_outdated: report.jobs.iter().any(has_failed_on_folder),
    });
    let result = StudyResult::Report { report: Box::new(report), files };
    Ok(CommandOutput { result, failure: failure.map(CommandError::from) })
}
