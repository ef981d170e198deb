//! The temporary folder and the logs of one plan.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use flawlab_exec::Mount;
use flawlab_exec::script::{scratch_folder, write_executable};
use flawlab_process::{Captured, Ending};

use super::executor::Executor;
use super::scripts::kit_files;
use crate::error::{AuditError, Result};
use crate::plan::{Plan, Route};
use crate::source::CaseSource;

/// How many bytes to keep from each end of a log.
const LOG_BYTES: usize = 16 << 10;

/// Builds and runs one plan, in a temporary folder that goes when it is dropped.
pub(crate) struct PlanRunner<'a> {
    pub(super) executor: &'a Executor,
    pub(super) source: &'a CaseSource,
    pub(super) plan: &'a Plan,
    pub(super) route: Route,
    deadline: Instant,
    pub(super) scratch: tempfile::TempDir,
    logs: RefCell<BTreeMap<String, String>>,
}

impl<'a> PlanRunner<'a> {
    pub fn new(
        executor: &'a Executor,
        source: &'a CaseSource,
        plan: &'a Plan,
        deadline: Instant,
    ) -> Result<Self> {
        let scratch = scratch_folder()?;
        let route = plan.route.unwrap_or(source.route());
        let runner =
            Self { executor, source, plan, route, deadline, scratch, logs: RefCell::default() };
        let (kit, harness) = (runner.folder("kit")?, runner.folder("harness")?);
        for (name, text) in kit_files(plan, source) {
            write_executable(&kit.join(name), &text)?;
        }
        for (name, text) in &plan.files {
            fs::write(harness.join(name), text)?;
        }
        Ok(runner)
    }

    pub fn into_logs(self) -> BTreeMap<String, String> {
        self.logs.into_inner()
    }

    pub(super) fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::create_dir_all(&path)?;
        Ok(path)
    }

    /// Keeps both ends of the text, and replaces any log of that name.
    pub(super) fn log(&self, name: String, text: &str) {
        let head = text.floor_char_boundary(LOG_BYTES);
        let tail = text.floor_char_boundary(text.len().saturating_sub(LOG_BYTES));
        let kept = if head < tail {
            format!("{}\n[…]\n{}", &text[..head], &text[tail..])
        } else {
            text.into()
        };
        self.logs.borrow_mut().insert(name, kept);
    }

    /// Runs a program in the sandbox, with `/kit` and `/harness` besides `mounts`.
    pub(super) fn execute(
        &self,
        mut mounts: Vec<Mount>,
        program: &[&str],
        time: Duration,
    ) -> Result<Captured> {
        for name in ["kit", "harness"] {
            mounts.push(Mount::read_only(self.scratch.path().join(name), format!("/{name}")));
        }
        let Executor { sandbox, cancel, .. } = self.executor;
        let output = sandbox.run(&mounts, program, time, &|| {
            cancel.is_cancelled() || Instant::now() > self.deadline
        })?;
        match output.ending {
            _ if cancel.is_cancelled() => Err(AuditError::Cancelled),
            Ending::Cancelled => Err(AuditError::OutOfTime),
            _ => Ok(output),
        }
    }
}
