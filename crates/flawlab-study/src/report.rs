//! A study's one report, over all its runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flawlab_report::{Content, Format};
use flawlab_request::file_ending;
use flawlab_run::{Run, RunFolder, Shard, Warning};
use flawlab_store::{Durability, StoreError, write_atomically};
use serde::Serialize;

use crate::job::{Job, Part, Study};
use crate::kind::{Kind, Product};
use crate::ledger::{JobState, Ledger};

/// The scores of all of a study's runs, and where each of its jobs stands.
#[derive(Serialize)]
pub struct StudyReport {
    #[serde(flatten)]
    pub scores: flawlab_score::Report,
    pub jobs: Vec<JobSummary>,
    #[serde(skip)]
    pub runs: Vec<Run>,
}

/// Where one job stands.
#[derive(Serialize)]
pub struct JobSummary {
    pub name: String,
    pub command: String,
    pub output: PathBuf,
    #[serde(flatten)]
    pub state: JobState,
}

impl StudyReport {
    /// Scores the runs that the study's jobs have left so far.
    pub fn of(study: &Study) -> Result<Self, StoreError> {
        let (mut runs, mut jobs) = (Vec::new(), Vec::new());
        for job in &study.jobs {
            let run = verified_run(study, job)?;
            let state = Ledger::new(study).state(job);
            // What a failed job finds in its folder may be from other settings.
            if let (Some(mut run), JobState::Done | JobState::Unfinished(_)) = (run, &state) {
                RunFolder::existing(&job.output).load_prompts(&mut run)?;
                runs.push(flawlab_score::voted(run));
            }
            let (name, command) = (job.title(), job.command_line());
            jobs.push(JobSummary { name, command, output: job.output.clone(), state });
        }
        let resamples = study.jobs.iter().filter_map(|job| job.request().resamples()).max();
        let resamples = resamples.map_or(flawlab_score::DEFAULT_RESAMPLES, |most| most as usize);
        let mut report = Self { scores: flawlab_score::score(&runs, resamples), jobs, runs };
        let open_jobs = report.open_jobs();
        report.scores.leading_warnings += open_jobs.len();
        report.scores.warnings.splice(0..0, open_jobs.into_iter().map(Warning::general));
        Ok(report)
    }

    /// One line for each job that is not done.
    pub fn open_jobs(&self) -> Vec<String> {
        let open = self.jobs.iter().filter(|job| job.state != JobState::Done);
        open.map(|job| format!("{}, {}", job.name, job.state)).collect()
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    /// Writes `report.json` into `folder`, and the same for people if there are any runs.
    pub fn save(&self, folder: &Path) -> Result<(), StoreError> {
        let path_for = |format| folder.join("report").with_extension(file_ending(format));
        write_atomically(&path_for(Format::Json), Durability::Buffered, |out| {
            self.write_json(out)
        })?;
        for format in [Format::Html, Format::Markdown, Format::Latex, Format::Bibtex] {
            let path = path_for(format);
            if !self.runs.is_empty() {
                write_atomically(&path, Durability::Buffered, |out| {
                    flawlab_report::write(
                        format,
                        &Content::default(),
                        &self.scores,
                        &self.runs,
                        out,
                    )
                })?;
            } else if path.exists() {
                // Its scores are of other settings.
                std::fs::remove_file(&path).map_err(StoreError::writing(&path))?;
            }
        }
        Ok(())
    }
}

/// Takes back that a job is done wherever its run turns out to lack answers.
pub fn reopen_lost_shards(study: &Study) -> Result<(), StoreError> {
    for job in &study.jobs {
        verified_run(study, job)?;
    }
    Ok(())
}

/// Loads the job's run, and corrects the ledger where the run lacks answers.
fn verified_run(study: &Study, job: &Job) -> Result<Option<Run>, StoreError> {
    if !job.kind().leaves(Product::Run) {
        return Ok(None);
    }
    let run = RunFolder::existing(&job.output).load().ok();
    let is_lacking = |part: Part| match (&run, Shard::new(part.number as u64, part.of as u64)) {
        // A probe answers only for the pairs that it could use.
        (Some(run), Ok(shard)) => job.kind() != Kind::Probe && shard.is_lacking_in(run),
        _ => true,
    };
    Ledger::new(study).reopen(job, "answers are missing from its run", is_lacking)?;
    Ok(run)
}
