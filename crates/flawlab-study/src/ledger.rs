//! How each job ended. The ledger only saves time: without it, each command finds its own work done.

use std::fs;
use std::path::{Path, PathBuf};

use flawlab_store::{StoreError, read_manifest, write_manifest};
use serde::{Deserialize, Serialize};

use crate::job::{Job, Part, Study};
use crate::kind::Product;

const FORMAT: u32 = 1;

/// Where a job, or one of its shards, stands. Each text gives the reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "status", content = "reason", rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    Done,
    /// It has not ended: it was not begun, is under way, or was killed.
    #[strum(serialize = "to do")]
    ToDo,
    Failed(String),
    /// Its command can go on.
    Unfinished(String),
    /// A job that it needs is not done.
    Blocked(String),
}

impl JobState {
    /// The state without its reason.
    pub fn name(&self) -> &'static str {
        self.into()
    }
}

impl std::fmt::Display for JobState {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Done | Self::ToDo => out.write_str(self.name()),
            Self::Failed(why) | Self::Unfinished(why) | Self::Blocked(why) => {
                write!(out, "{}: {why}", self.name())
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct LedgerEntry {
    format: u32,
    fingerprint: String,
    #[serde(flatten)]
    state: JobState,
}

/// The states of a study's jobs, which are kept in small files under `logs/`.
#[derive(Clone, Copy)]
pub struct Ledger<'a> {
    study: &'a Study,
}

impl<'a> Ledger<'a> {
    pub fn new(study: &'a Study) -> Self {
        Self { study }
    }

    /// The part's file with this ending: `log`, `txt`, `json` or `lock`.
    pub(crate) fn file(self, job: &Job, part: Part, ending: &str) -> PathBuf {
        let name = format!("{}-of-{}.{ending}", part.number, part.of);
        self.study.out.join("logs").join(&job.name).join(name)
    }

    pub(crate) fn part_state(self, job: &Job, part: Part) -> JobState {
        match read_manifest::<LedgerEntry>(&self.file(job, part, "json"), FORMAT) {
            Ok(Some(entry)) if entry.state == JobState::Done && !job.output.exists() => {
                JobState::ToDo
            }
            Ok(Some(entry)) if entry.fingerprint == job.fingerprint => entry.state,
            _ => JobState::ToDo,
        }
    }

    pub(crate) fn is_part_done(self, job: &Job, part: Part) -> bool {
        self.part_state(job, part) == JobState::Done
    }

    /// The shards that are not done. A job that was done in one piece has none.
    pub(crate) fn open_parts(self, job: &Job) -> Vec<Part> {
        if self.is_part_done(job, Part::WHOLE) {
            return Vec::new();
        }
        job.parts().filter(|&part| !self.is_part_done(job, part)).collect()
    }

    pub fn is_done(self, job: &Job) -> bool {
        self.open_parts(job).is_empty()
    }

    /// The jobs that are not done, in order.
    pub fn open_jobs(self) -> impl Iterator<Item = &'a Job> {
        self.study.jobs.iter().filter(move |job| !self.is_done(job))
    }

    /// Where the job stands, whether it was run in one piece or in shards.
    pub fn state(self, job: &Job) -> JobState {
        let open = self.open_parts(job);
        if open.is_empty() {
            return JobState::Done;
        }
        let whole = self.part_state(job, Part::WHOLE);
        if whole != JobState::ToDo {
            return whole;
        }
        let shards = Vec::from_iter(open.iter().map(Part::to_string)).join(", ");
        let is_none_done = open.len() == job.shards;
        let mut states = open.iter().map(|&part| self.part_state(job, part));
        match states.find(|state| *state != JobState::ToDo) {
            None if is_none_done => JobState::ToDo,
            None => JobState::Unfinished(format!("it lacks shard {shards}")),
            Some(blocked @ JobState::Blocked(_)) => blocked,
            Some(failed @ JobState::Failed(_)) if is_none_done => {
                JobState::Failed(format!("it lacks shard {shards} ({failed})"))
            }
            Some(ended) => JobState::Unfinished(format!("it lacks shard {shards} ({ended})")),
        }
    }

    pub(crate) fn record(self, job: &Job, part: Part, state: JobState) -> Result<(), StoreError> {
        let entry = LedgerEntry { format: FORMAT, fingerprint: job.fingerprint.clone(), state };
        write_manifest(&self.file(job, part, "json"), &entry)
    }

    /// Takes back that a job is done, in those of its parts that `is_affected` picks.
    pub(crate) fn reopen(
        self,
        job: &Job,
        reason: &str,
        is_affected: impl Fn(Part) -> bool,
    ) -> Result<(), StoreError> {
        for part in job.parts().chain([Part::WHOLE]) {
            if self.is_part_done(job, part) && is_affected(part) {
                self.record(job, part, JobState::Unfinished(reason.into()))?;
            }
        }
        Ok(())
    }

    /// Has a finished job run again, so that its command checks the model that gave its answers.
    pub fn reopen_to_check(self, job: &Job) -> Result<(), StoreError> {
        self.reopen(job, "its model has yet to be checked against its answers", |_| true)
    }

    /// Readies the ledger for an attempt at the study. Failures are tried again, and a job whose
    /// output is gone or will change reopens all that came after it.
    pub fn begin(self) -> Result<(), StoreError> {
        let mut is_open = Vec::new();
        for job in &self.study.jobs {
            self.keep_outdated_data(job)?;
            let needs_open_job = job.needs.iter().any(|&need| is_open[need]);
            for part in job.parts().chain([Part::WHOLE]) {
                let has_entry = self.file(job, part, "json").exists();
                if has_entry && (needs_open_job || !self.is_part_done(job, part)) {
                    self.record(job, part, JobState::ToDo)?;
                }
            }
            is_open.push(!self.is_done(job));
        }
        Ok(())
    }

    /// A data command overwrites its file, on which stored runs and models rest.
    fn keep_outdated_data(self, job: &Job) -> Result<(), StoreError> {
        let is_outdated = !self.is_part_done(job, Part::WHOLE);
        if job.kind().leaves(Product::Data) && is_outdated && job.output.exists() {
            move_output(job, &numbered_folder(&self.study.out.join("replaced"))?)?;
        }
        Ok(())
    }

    /// Moves what `steps` and all the jobs that depend on them made into a folder, which it returns.
    pub fn set_aside(self, steps: &[String]) -> Result<PathBuf, StoreError> {
        let folder = numbered_folder(&self.study.out.join("replaced"))?;
        let mut is_moved = Vec::new();
        for job in &self.study.jobs {
            let moves = steps.contains(&job.step) || job.needs.iter().any(|&need| is_moved[need]);
            if moves && job.output.exists() {
                move_output(job, &folder)?;
            }
            is_moved.push(moves);
        }
        Ok(folder)
    }
}

fn move_output(job: &Job, folder: &Path) -> Result<(), StoreError> {
    let target = folder.join(job.output.file_name().unwrap_or_default());
    tracing::info!("moving {} to {}", job.output.display(), target.display());
    fs::rename(&job.output, &target).map_err(StoreError::writing(&target))
}

/// Makes a folder in `parent`, named by the first number that is free.
pub(crate) fn numbered_folder(parent: &Path) -> Result<PathBuf, StoreError> {
    fs::create_dir_all(parent).map_err(StoreError::writing(parent))?;
    let mut number = 1;
    loop {
        let folder = parent.join(number.to_string());
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            Err(cause) => return Err(StoreError::writing(&folder)(cause)),
        }
    }
}
