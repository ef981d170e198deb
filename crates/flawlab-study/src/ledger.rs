//! How each job ended. It only saves time: without it, each command finds its own work done.

use std::fs;
use std::path::{Path, PathBuf};

use flawlab_store::{StoreError, read_manifest, write_manifest};
use serde::{Deserialize, Serialize};

use crate::job::{Job, Part, Study};
use crate::kind::Product;

const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", content = "reason", rename_all = "snake_case")]
pub enum State {
    Done,
    /// It has not ended: it was not begun, is under way, or was killed.
    ToDo,
    Failed(String),
    /// Its command can go on.
    Unfinished(String),
    /// A job that it needs is not done.
    Blocked(String),
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::ToDo => "to do",
            Self::Failed(_) => "failed",
            Self::Unfinished(_) => "unfinished",
            Self::Blocked(_) => "blocked",
        }
    }
}

impl std::fmt::Display for State {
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
struct Entry {
    format: u32,
    fingerprint: String,
    #[serde(flatten)]
    state: State,
}

#[derive(Clone, Copy)]
pub struct Ledger<'a>(pub &'a Study);

impl Ledger<'_> {
    fn folder(self, job: &Job) -> PathBuf {
        self.0.out.join("logs").join(&job.name)
    }

    /// The part's `log`, `txt`, `json` or `lock`.
    pub fn file(self, job: &Job, part: Part, ending: &str) -> PathBuf {
        self.folder(job).join(format!("{}-of-{}.{ending}", part.number, part.of))
    }

    pub(crate) fn part_state(self, job: &Job, part: Part) -> State {
        match read_manifest::<Entry>(&self.file(job, part, "json"), FORMAT) {
            Ok(Some(Entry { state: State::Done, .. })) if !job.output.exists() => State::ToDo,
            Ok(Some(entry)) if entry.fingerprint == job.fingerprint => entry.state,
            _ => State::ToDo,
        }
    }

    /// The shards that are not done.
    pub fn open_parts(self, job: &Job) -> Vec<Part> {
        let is_open = |part: &Part| self.part_state(job, *part) != State::Done;
        if is_open(&Part::WHOLE) { job.parts().filter(is_open).collect() } else { Vec::new() }
    }

    pub fn state(self, job: &Job) -> State {
        let (open, whole) = (self.open_parts(job), self.part_state(job, Part::WHOLE));
        let ended =
            open.iter().map(|&part| self.part_state(job, part)).find(|own| *own != State::ToDo);
        match (ended, whole) {
            _ if open.is_empty() => State::Done,
            (Some(blocked @ State::Blocked(_)), State::ToDo) => blocked,
            (ended, State::ToDo) if ended.is_some() || open.len() < job.shards => {
                let shards = Vec::from_iter(open.iter().map(Part::to_string)).join(", ");
                let has_failed = matches!(ended, Some(State::Failed(_)));
                let why = ended.map_or(String::new(), |own| format!(" ({own})"));
                let why = format!("it lacks shard {shards}{why}");
                if has_failed && open.len() == job.shards {
                    State::Failed(why)
                } else {
                    State::Unfinished(why)
                }
            }
            (_, whole) => whole,
        }
    }

    pub(crate) fn record(self, job: &Job, part: Part, state: State) -> Result<(), StoreError> {
        let entry = Entry { format: FORMAT, fingerprint: job.fingerprint.clone(), state };
        write_manifest(&self.file(job, part, "json"), &entry)
    }

    /// Takes back that a job is done, in the shards whose answers turn out to be gone.
    pub fn reopen(self, job: &Job, is_lacking: impl Fn(Part) -> bool) -> Result<(), StoreError> {
        for part in job.parts().chain([Part::WHOLE]) {
            if self.part_state(job, part) == State::Done && is_lacking(part) {
                self.record(
                    job,
                    part,
                    State::Unfinished("answers are missing from its run".into()),
                )?;
            }
        }
        Ok(())
    }

    /// Has a finished job run again, so that its command checks the model that gave its answers.
    pub fn reopen_to_check(self, job: &Job) -> Result<(), StoreError> {
        let why = "its model has yet to be checked against its answers";
        let done = job
            .parts()
            .chain([Part::WHOLE])
            .filter(|&part| self.part_state(job, part) == State::Done);
        for part in done.collect::<Vec<_>>() {
            self.record(job, part, State::Unfinished(why.into()))?;
        }
        Ok(())
    }

    /// Before any work, so that what is said of a job is true of this attempt: failures are tried
    /// again, and a job whose output is gone or changes takes with it all that came after.
    pub fn begin(self) -> Result<(), StoreError> {
        let mut is_open = Vec::new();
        for job in &self.0.jobs {
            self.keep_outdated_data(job)?;
            let follows = job.needs.iter().any(|&need| is_open[need]);
            for part in job.parts().chain([Part::WHOLE]) {
                let file = self.file(job, part, "json");
                if file.exists() && (follows || self.part_state(job, part) != State::Done) {
                    self.record(job, part, State::ToDo)?;
                }
            }
            is_open.push(self.state(job) != State::Done);
        }
        Ok(())
    }

    /// A data command overwrites its file, on which stored runs and models rest.
    fn keep_outdated_data(self, job: &Job) -> Result<(), StoreError> {
        let is_outdated = self.part_state(job, Part::WHOLE) != State::Done;
        if job.kind.leaves(Product::Data) && is_outdated && job.output.exists() {
            move_into(&numbered_folder(&self.0.out.join("replaced"))?, job)?;
        }
        Ok(())
    }

    /// Moves what `steps` and all later jobs made into a folder, which it returns.
    pub fn set_aside(self, steps: &[String]) -> Result<PathBuf, StoreError> {
        let (folder, mut is_moved) = (numbered_folder(&self.0.out.join("replaced"))?, Vec::new());
        for job in &self.0.jobs {
            let moves = steps.contains(&job.step) || job.needs.iter().any(|&need| is_moved[need]);
            if moves && job.output.exists() {
                move_into(&folder, job)?;
            }
            is_moved.push(moves);
        }
        Ok(folder)
    }
}

fn move_into(folder: &Path, job: &Job) -> Result<(), StoreError> {
    let to = folder.join(job.output.file_name().unwrap_or_default());
    fs::rename(&job.output, &to).map_err(StoreError::writing(&to))
}

/// A new one, with the first free number.
pub(crate) fn numbered_folder(parent: &Path) -> Result<PathBuf, StoreError> {
    fs::create_dir_all(parent).map_err(StoreError::writing(parent))?;
    let mut number = 1;
    loop {
        let folder = parent.join(number.to_string());
        match fs::create_dir(&folder) {
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            made => return made.map_err(StoreError::writing(&folder)).map(|()| folder),
        }
    }
}
