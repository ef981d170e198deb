//! Building and running one plan, always in the sandbox.

mod build;
mod controls;
mod coverage;
pub(crate) mod kit;
mod run;
mod search;
mod trace;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use flawlab_core::Cancel;
use flawlab_process::{Captured, Ending, Mount, NoIsolation, Sandbox};

pub(crate) use self::build::Build;
use crate::error::{AuditError, Result};
use crate::oracle::Oracle;
use crate::plan::{Plan, Route};
use crate::source::Binding;

/// Of each end of a log.
const LOG_BYTES: usize = 16 << 10;
const LARGEST_FILE_READ: u64 = 16 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Times {
    pub build: Duration,
    pub run: Duration,
    pub search: Duration,
}

/// What all trials of one process share. It cannot be had without isolation that works.
pub struct Workshop {
    pub(crate) sandbox: Sandbox,
    pub(crate) times: Times,
    pub(crate) cancel: Cancel,
    /// The first line of its `--version`, or empty if there is none.
    pub(crate) compiler: String,
    pub(crate) retries_unmeasured: bool,
    pub(crate) has_random_addresses: bool,
    /// For each oracle that has met its controls, why it failed them.
    controls: Mutex<HashMap<Oracle, Option<String>>>,
}

impl Workshop {
    pub fn new(
        sandbox: Sandbox,
        times: Times,
        cancel: Cancel,
    ) -> std::result::Result<Self, NoIsolation> {
        sandbox.check()?;
        let version = sandbox.run(&[], &["clang", "--version"], times.build, &|| false);
        let version = version
            .map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned())
            .unwrap_or_default();
        let compiler = version.lines().next().unwrap_or_default().to_owned();
        let probe = ["sh", "-c", kit::CAN_FIX_ADDRESSES];
        let fixed = sandbox.run(&[], &probe, times.build, &|| false);
        Ok(Self {
            has_random_addresses: !fixed.is_ok_and(|ran| ran.succeeded()),
            sandbox,
            times,
            cancel,
            compiler,
            retries_unmeasured: false,
            controls: Mutex::default(),
        })
    }

    /// Whether a plan that could not be built or run is tried again: a library may have been
    /// installed since.
    pub fn retrying(self, retries_unmeasured: bool) -> Self {
        Self { retries_unmeasured, ..self }
    }

    /// What the sandbox lacks of all that the oracles need. Kernels also need QEMU.
    pub fn missing_tools(&self) -> Vec<String> {
        let script = "for tool in clang clang++ llvm-cov llvm-profdata llvm-symbolizer opt valgrind; do \
            command -v $tool >/dev/null || echo $tool; done; \
            [ -d \"$(clang --print-resource-dir)/lib\" ] || echo \"clang's sanitizers\"";
        match self.sandbox.run(&[], &["sh", "-c", script], self.times.build, &|| false) {
            Ok(ran) => String::from_utf8_lossy(&ran.stdout).lines().map(str::to_owned).collect(),
            Err(cause) => vec![cause.to_string()],
        }
    }

    /// Whether `setarch -R` fails in the sandbox, as it does under Docker's default seccomp profile.
    pub fn has_random_addresses(&self) -> bool {
        self.has_random_addresses
    }

    pub fn compiler(&self) -> Option<&str> {
        Some(&*self.compiler).filter(|version| !version.is_empty())
    }
}

pub(crate) struct Bench<'a> {
    workshop: &'a Workshop,
    binding: &'a Binding,
    plan: &'a Plan,
    route: Route,
    deadline: Instant,
    scratch: tempfile::TempDir,
    logs: RefCell<BTreeMap<String, String>>,
}

impl<'a> Bench<'a> {
    pub fn new(
        workshop: &'a Workshop,
        binding: &'a Binding,
        plan: &'a Plan,
        deadline: Instant,
    ) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("flawlab-").tempdir()?;
        let route = plan.route.unwrap_or(binding.route());
        let bench =
            Self { workshop, binding, plan, route, deadline, scratch, logs: RefCell::default() };
        let (kit, harness) = (bench.folder("kit")?, bench.folder("harness")?);
        for (name, text) in kit::kit(plan, binding) {
            fs::write(kit.join(name), text)?;
            #[cfg(unix)]
            fs::set_permissions(
                kit.join(name),
                std::os::unix::fs::PermissionsExt::from_mode(0o755),
            )?;
        }
        plan.files.iter().try_for_each(|(name, text)| fs::write(harness.join(name), text))?;
        Ok(bench)
    }

    pub fn into_logs(self) -> BTreeMap<String, String> {
        self.logs.into_inner()
    }

    fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::create_dir_all(&path).map(|()| path)
    }

    /// Keeps both ends of the text, and replaces any log of that name.
    fn log(&self, name: String, text: &str) {
        let (head, tail) = (
            text.floor_char_boundary(LOG_BYTES),
            text.floor_char_boundary(text.len().saturating_sub(LOG_BYTES)),
        );
        let kept = if head < tail {
            format!("{}\n[…]\n{}", &text[..head], &text[tail..])
        } else {
            text.into()
        };
        self.logs.borrow_mut().insert(name, kept);
    }

    fn execute(
        &self,
        mut mounts: Vec<Mount>,
        program: &[&str],
        time: Duration,
    ) -> Result<Captured> {
        mounts.extend(
            ["kit", "harness"]
                .map(|name| Mount::read_only(self.scratch.path().join(name), format!("/{name}"))),
        );
        let Workshop { sandbox, cancel, .. } = self.workshop;
        let ran = sandbox.run(&mounts, program, time, &|| {
            cancel.is_cancelled() || Instant::now() > self.deadline
        })?;
        match ran.ending {
            _ if cancel.is_cancelled() => Err(AuditError::Cancelled),
            Ending::Cancelled => Err(AuditError::OutOfTime),
            _ => Ok(ran),
        }
    }
}

fn said(ran: &Captured) -> String {
    [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes)).concat()
}

/// `time_flag` sets the time that it had.
fn limit_met(ending: Ending, time_flag: &str) -> Option<String> {
    Some(match ending {
        Ending::Exited(_) => return None,
        Ending::TooMuchOutput => "it wrote too much (--max-output-bytes)".into(),
        Ending::TooMuchMemory => "it used too much memory (--memory)".into(),
        Ending::TooManyProcesses => "it started too many processes (--processes)".into(),
        _ => format!("it took too long ({time_flag})"),
    })
}

/// A file that sandboxed code made. A link could lead to one of the user's, and a pipe never ends.
fn read_left(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(LARGEST_FILE_READ).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The first few of those in a folder, by name.
fn read_all_left(folder: &Path, most: usize) -> Vec<Vec<u8>> {
    let mut paths = Vec::from_iter(
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()),
    );
    paths.sort();
    paths.iter().filter_map(|path| read_left(path)).take(most).collect()
}
