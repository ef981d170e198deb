//! Running one job, as a process of its own: a model that runs out of memory ends nothing else.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use flawlab_core::Cancel;
use flawlab_store::{Lock, StoreError};

use crate::job::{Job, Part, Study};
use crate::kind::Kind;
use crate::ledger::{Ledger, State};

pub struct Worker<'a> {
    pub study: &'a Study,
    /// The flawlab to run.
    pub program: &'a Path,
    pub cancel: &'a Cancel,
    pub say: &'a dyn Fn(&str),
}

impl Worker<'_> {
    pub fn run(&self, job: &Job, part: Part) -> Result<State, StoreError> {
        let ledger = Ledger(self.study);
        let lock = ledger.file(job, part, "lock");
        for folder in [&lock, &job.output].into_iter().filter_map(|path| path.parent()) {
            fs::create_dir_all(folder).map_err(StoreError::writing(folder))?;
        }
        // A doubled task waits here, and then finds its work done.
        let _lock = Lock::acquire(&lock)?;
        if ledger.open_parts(job).is_empty() || ledger.part_state(job, part) == State::Done {
            return Ok(State::Done);
        }
        let needs = job.needs.iter().map(|&need| &self.study.jobs[need]);
        let open = Vec::from_iter(needs.filter(|need| ledger.state(need) != State::Done));
        let is_open = |maker: Option<usize>| {
            open.iter().any(|own| maker.is_some_and(|at| self.study.jobs[at].name == own.name))
        };
        let (left_out, kept): (Vec<_>, Vec<_>) =
            job.settings.iter().filter(|own| own.key == "runs").partition(|own| is_open(own.maker));
        let state = match open.first() {
            None => self.attend(job, part, job.arguments.iter())?,
            // One model's failure does not cost the table of all the others.
            Some(need) if left_out.len() == open.len() && !kept.is_empty() => {
                let is_kept = |word: &&String| left_out.iter().all(|own| own.value != **word);
                match self.attend(job, part, job.arguments.iter().filter(is_kept))? {
                    State::Done => State::Unfinished(format!(
                        "it lacks {} of its runs, such as {}",
                        open.len(),
                        need.title()
                    )),
                    other => other,
                }
            }
            Some(need) => State::Blocked(format!("it needs {}", need.title())),
        };
        ledger.record(job, part, state.clone())?;
        Ok(state)
    }

    fn attend<'a>(
        &self,
        job: &Job,
        part: Part,
        arguments: impl Iterator<Item = &'a String>,
    ) -> Result<State, StoreError> {
        let [log_path, printed] =
            ["log", "txt"].map(|ending| Ledger(self.study).file(job, part, ending));
        let mut log = File::options()
            .create(true)
            .append(true)
            .open(&log_path)
            .map_err(StoreError::writing(&log_path))?;
        let printed = if job.kind == Kind::Check { &job.output } else { &printed };
        let mut command = Command::new(self.program);
        command
            .args(arguments)
            .stdout(File::create(printed).map_err(StoreError::writing(printed))?);
        command.args((part != Part::WHOLE).then(|| format!("--shard={part}")));
        command.args(job.flag("shared-flags").map(|_| "--shared-flags"));
        writeln!(log, "$ {}", job.command_line()).map_err(StoreError::writing(&log_path))?;

        let (mut complaint, mut last) = (None, String::new());
        let mut hear = |line: &str| {
            // A full disk stops the command itself.
            let _ = writeln!(log, "{line}");
            (self.say)(&format!("  {line}"));
            let said = ["error: ", "unfinished: ", "not analysed: "]
                .iter()
                .find_map(|start| line.strip_prefix(start));
            complaint = complaint.take().or(said.map(str::to_owned));
            line.clone_into(&mut last);
        };
        let status = flawlab_process::attend(command, &|| self.cancel.is_cancelled(), &mut hear)
            .map_err(StoreError::reading(self.program))?;
        let why = complaint.unwrap_or(last);
        Ok(match status.code() {
            Some(0) => State::Done,
            _ if self.cancel.is_cancelled() => State::Unfinished("it was interrupted".into()),
            Some(3) => State::Unfinished(why),
            Some(_) => State::Failed(why),
            None => State::Unfinished(format!("it ended with {status}")),
        })
    }
}
