//! Running one job, as a process of its own: a model that runs out of memory ends nothing else.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use flawlab_core::Cancel;
use flawlab_process::Invocation;
use flawlab_store::{Lock, StoreError};
use tracing::Level;

use crate::job::{Job, Part, Study};
use crate::keys::Keys;
use crate::kind::Kind;
use crate::ledger::{JobState, Ledger};

/// The exit status of a command that can go on later.
const UNFINISHED: i32 = 3;
/// A command's log says why it failed in a line that starts with one of these.
const FAILURE_LABELS: [&str; 3] = ["error: ", "unfinished: ", "not analysed: "];

/// Runs the jobs of a study, and records how they end.
pub struct Worker<'a> {
    pub study: &'a Study,
    /// The flawlab to run.
    pub program: &'a Path,
    pub cancel: &'a Cancel,
    /// It is given each line that a job writes to its log.
    pub on_log_line: &'a dyn Fn(&str),
}

impl Worker<'_> {
    /// Runs one part of a job, unless it is done or must wait for another job.
    pub fn run(&self, job: &Job, part: Part) -> Result<JobState, StoreError> {
        let ledger = Ledger::new(self.study);
        let lock = ledger.file(job, part, "lock");
        for folder in [lock.parent(), job.output.parent()].into_iter().flatten() {
            fs::create_dir_all(folder).map_err(StoreError::writing(folder))?;
        }
        // A doubled task waits here, and then finds its work done.
        let _lock = Lock::acquire(&lock)?;
        if ledger.is_done(job) || ledger.is_part_done(job, part) {
            tracing::info!("{} is done already", job.title());
            return Ok(JobState::Done);
        }
        let mut open_needs = Vec::from_iter(job.needs.iter().copied());
        open_needs.retain(|&need| !ledger.is_done(&self.study.jobs[need]));
        let state = if open_needs.is_empty() {
            self.run_command(job, part, &job.command.arguments())?
        } else {
            self.run_without(job, part, &open_needs)?
        };
        ledger.record(job, part, state.clone())?;
        Ok(state)
    }

    /// A job is blocked by the jobs that it needs, except for a report that lacks only some of its
    /// runs: one model's failure should not cost the table of all the others.
    fn run_without(
        &self,
        job: &Job,
        part: Part,
        open_needs: &[usize],
    ) -> Result<JobState, StoreError> {
        let first_need = self.study.jobs[open_needs[0]].title();
        let runs = job.command.settings.iter().filter(|setting| setting.key == "runs");
        let (missing, present): (Vec<_>, Vec<_>) =
            runs.partition(|run| run.maker.is_some_and(|maker| open_needs.contains(&maker)));
        if missing.len() != open_needs.len() || present.is_empty() {
            return Ok(JobState::Blocked(format!("it needs {first_need}")));
        }
        let mut arguments = job.command.arguments();
        arguments.retain(|argument| missing.iter().all(|run| run.value != *argument));
        Ok(match self.run_command(job, part, &arguments)? {
            JobState::Done => JobState::Unfinished(format!(
                "it lacks {} of its runs, such as {first_need}",
                missing.len()
            )),
            other => other,
        })
    }

    fn run_command(
        &self,
        job: &Job,
        part: Part,
        arguments: &[String],
    ) -> Result<JobState, StoreError> {
        let ledger = Ledger::new(self.study);
        let log_path = ledger.file(job, part, "log");
        let log = File::options().create(true).append(true).open(&log_path);
        let mut log = log.map_err(StoreError::writing(&log_path))?;
        // What a check prints is all that it makes.
        let stdout_path = match job.kind() {
            Kind::Check => job.output.clone(),
            _ => ledger.file(job, part, "txt"),
        };
        let mut command = Command::new(self.program);
        command.args(arguments);
        command.stdout(File::create(&stdout_path).map_err(StoreError::writing(&stdout_path))?);
        if part != Part::WHOLE {
            command.arg(format!("--shard={part}"));
        }
        if Keys::of(job.kind()).has("shared-flags") {
            command.arg("--shared-flags");
        }
        // The job logs as much as the study does.
        if tracing::enabled!(Level::INFO) {
            command.arg(if tracing::enabled!(Level::DEBUG) { "-vv" } else { "-v" });
        }
        writeln!(log, "$ {}", job.command_line()).map_err(StoreError::writing(&log_path))?;

        let (mut first_failure, mut last_line) = (None, String::new());
        let mut take_line = |line: &str| {
            // A full disk stops the command itself.
            let _ = writeln!(log, "{line}");
            (self.on_log_line)(line);
            if first_failure.is_none() {
                let failure = FAILURE_LABELS.iter().find_map(|label| line.strip_prefix(label));
                first_failure = failure.map(str::to_owned);
            }
            line.clone_into(&mut last_line);
        };
        // A study whose commands may hold a secret is refused before any job runs.
        let invocation = Invocation::logged_as(command, job.command_line());
        let is_cancelled = || self.cancel.is_cancelled();
        let status = flawlab_process::supervise(invocation, &is_cancelled, &mut take_line)
            .map_err(StoreError::reading(self.program))?;
        let reason = first_failure.unwrap_or(last_line);
        Ok(match status.code() {
            Some(0) => JobState::Done,
            _ if is_cancelled() => JobState::Unfinished("it was interrupted".into()),
            Some(UNFINISHED) => JobState::Unfinished(reason),
            Some(_) => JobState::Failed(reason),
            None => JobState::Unfinished(format!("it ended with {status}")),
        })
    }
}
