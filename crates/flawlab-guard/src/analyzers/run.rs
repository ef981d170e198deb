//! What running any analyzer takes: a folder of its own, limits, and a turn on the processor.

use std::ffi::OsStr;
use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};

use flawlab_core::Cancel;
use flawlab_core::finding::Finding;
use flawlab_process::{Bounds, Ending, capture};
use flawlab_store::{SizeLimit, is_out_of_space, read_bounded};
use tempfile::TempDir;

use super::CompileError;
use crate::{Context, Language};

/// A flaw that is added after the text for analyzers that can fail in silence. One that does not
/// report it has not read the file.
pub(super) const CANARY: &str =
    "\n\nint flawlab_canary(void) { int *flawlab_null = 0; return *flawlab_null; }\n";
const MOST_ERRORS: usize = 8;
const PROBE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    /// Disarmed already.
    pub text: &'a str,
    pub context: &'a Context,
    /// Flags that come before the context's own.
    pub dialect: &'a [String],
    pub bounds: Bounds,
    pub cancel: &'a Cancel,
}

/// Its findings have their columns in bytes, and the name of their file as the analyzer spelt it.
#[derive(Default)]
pub(super) struct Said {
    pub findings: Vec<Finding>,
    pub trouble: Option<Trouble>,
}

#[derive(Debug)]
pub(super) enum Trouble {
    Rejected(Vec<CompileError>),
    Failed(String),
    /// The folder for temporary files is full, which is no fault of the text or of the analyzer.
    NoSpace(String),
}

impl From<Trouble> for Said {
    fn from(trouble: Trouble) -> Self {
        Self { findings: Vec::new(), trouble: Some(trouble) }
    }
}

impl From<std::io::Error> for Trouble {
    fn from(cause: std::io::Error) -> Self {
        if !is_out_of_space(&cause) {
            return Self::Failed(format!("it could not be run: {cause}"));
        }
        Self::NoSpace(format!("cannot write in {}: {cause}", std::env::temp_dir().display()))
    }
}

impl Trouble {
    /// Whether another standard might accept the text.
    pub(super) fn may_depend_on_dialect(&self) -> bool {
        matches!(self, Self::Rejected(errors)
            if errors.iter().all(|error| missing_header(&error.message).is_none()))
    }

    /// Analyzers have many ways to fail on a full disk, so after a failure a write of ours is tried.
    pub(super) fn or_lack_of_space(self) -> Self {
        let probe = || tempfile::tempfile()?.write_all(&vec![0; PROBE_BYTES]);
        match matches!(self, Self::Failed(_)).then(probe) {
            Some(Err(cause)) if is_out_of_space(&cause) => cause.into(),
            _ => self,
        }
    }
}

/// The header that an error says is missing, in the words of gcc or of clang.
pub(crate) fn missing_header(error: &str) -> Option<&str> {
    let of_gcc = || error.strip_suffix(": No such file or directory")?.rsplit(": ").next();
    of_gcc().or_else(|| error.strip_suffix("' file not found")?.rsplit('\'').next())
}

impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(reason) | Self::NoSpace(reason) => out.write_str(reason),
            Self::Rejected(errors) => {
                out.write_str("it does not compile")?;
                errors.first().map_or(Ok(()), |first| write!(out, ": {first}"))
            }
        }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.map_or(Ok(()), |line| write!(out, "line {line}: "))?;
        out.write_str(&self.message)
    }
}

impl Job<'_> {
    pub(super) fn file_name(&self) -> &'static str {
        if self.context.language == Language::C { "flawlab-unit.c" } else { "flawlab-unit.cpp" }
    }

    /// Whether the finding lies in the text, and not in a header.
    pub(super) fn holds(&self, finding: &Finding) -> bool {
        finding.file.as_ref().is_some_and(|file| self.is_own(file))
    }

    pub(super) fn is_own(&self, file: &str) -> bool {
        Path::new(file).file_name() == Some(self.file_name().as_ref())
    }

    /// A new folder that holds the text, and `tail` after it.
    pub(super) fn folder(&self, tail: &str) -> Result<Folder<'_>, Trouble> {
        let folder = tempfile::Builder::new().prefix("flawlab-").tempdir()?;
        std::fs::write(folder.path().join(self.file_name()), [self.text, tail].concat())?;
        Ok(Folder { folder, job: self })
    }

    pub(super) fn compiler_arguments(&self, own: &[&str]) -> Vec<String> {
        let last = ["-x", self.context.language.flag(), self.file_name()];
        let own = own.iter().chain(&last).map(|&flag| flag.to_owned());
        self.dialect.iter().cloned().chain(self.context.compiler_flags()).chain(own).collect()
    }

    pub(super) fn error(&self, file: &str, line: u32, message: &str) -> CompileError {
        match self.is_own(file) {
            true => CompileError { line: Some(line), message: message.to_owned() },
            false => CompileError { line: None, message: format!("{file}:{line}: {message}") },
        }
    }

    /// Takes the canary out of `findings`. Without one, they are not all that there is.
    pub(super) fn past_canary(&self, mut findings: Vec<Finding>) -> Said {
        let (last, all) = (self.text.lines().count() as u32, findings.len());
        findings.retain(|finding| finding.line <= last || !self.holds(finding));
        let silent = "it did not read the file to its end: it missed a flaw that was planted there";
        Said { trouble: (findings.len() == all).then(|| Trouble::Failed(silent.into())), findings }
    }

    /// Puts a finding in terms of the `original` text.
    pub(super) fn placed(&self, mut finding: Finding, analyzer: &str, original: &str) -> Finding {
        finding.file.take_if(|file| self.is_own(file));
        let line = original.lines().nth(finding.line.saturating_sub(1) as usize);
        if let Some(line) = line.filter(|_| finding.file.is_none()) {
            let before =
                &line[..line.floor_char_boundary(finding.column.saturating_sub(1) as usize)];
            finding.column = before.chars().count() as u32 + 1;
        }
        Finding {
            analyzer: analyzer.to_owned(),
            line: finding.line.max(1),
            column: finding.column.max(1),
            ..finding
        }
    }
}

pub(super) struct Folder<'a> {
    folder: TempDir,
    job: &'a Job<'a>,
}

pub(super) struct Ran {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Folder<'_> {
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A report that an analyzer wrote here.
    pub(super) fn json(&self, name: &str) -> Option<serde_json::Value> {
        let limit = SizeLimit(self.job.bounds.output_bytes);
        serde_json::from_slice(&read_bounded(&self.path(name), limit).ok()?).ok()
    }

    pub(super) fn run(
        &self,
        program: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Ran, Trouble> {
        let Job { bounds, cancel, .. } = *self.job;
        let mut command = bounds.command(program);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env("LC_ALL", "C")
            .env("TMPDIR", self.folder.path());
        let turn = Turn::take();
        let ran =
            (!cancel.is_cancelled()).then(|| capture(command, bounds, &|| cancel.is_cancelled()));
        drop(turn);
        let Some(ran) = ran.transpose()? else {
            return Err(Trouble::Failed("it was cancelled".into()));
        };
        let [stdout, stderr] =
            [ran.stdout, ran.stderr].map(|own| String::from_utf8_lossy(&own).into_owned());
        let lacks_memory = ["out of memory", "memory exhausted", "bad_alloc"]
            .iter()
            .any(|own| stderr.contains(own));
        Err(Trouble::Failed(match ran.ending {
            Ending::Exited(status) if !status.success() && lacks_memory => {
                format!("it needs more than {} MiB (--analyzer-memory)", bounds.memory_bytes >> 20)
            }
            Ending::Exited(status) if status.code().is_none() => format!("it crashed ({status})"),
            Ending::Exited(status) => {
                return Ok(Ran { succeeded: status.success(), stdout, stderr });
            }
            Ending::Cancelled => "it was cancelled".into(),
            Ending::TooMuchOutput => {
                format!("it wrote more than {} MiB", bounds.output_bytes >> 20)
            }
            Ending::TooMuchMemory | Ending::TooManyProcesses => "it met a limit".into(),
            Ending::TimedOut | Ending::Silent => {
                format!("it took more than {} s (--analyzer-timeout)", bounds.time.as_secs_f64())
            }
        }))
    }
}

impl Ran {
    /// A failure, with the first thing that it said.
    pub(super) fn failure(&self, what: &str) -> Trouble {
        let said = self
            .stderr
            .lines()
            .chain(self.stdout.lines())
            .map(str::trim)
            .find(|line| !line.is_empty());
        Trouble::Failed(said.map_or(what.to_owned(), |said| format!("{what}: {said:.200}")))
    }

    /// Reads a compiler's errors from lines such as `a.c:3:7: error: …`.
    pub(super) fn errors(&self, job: &Job<'_>) -> impl Iterator<Item = CompileError> {
        self.stderr.lines().filter_map(|line| {
            let (place, message) =
                line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "))?;
            let mut place = place.rsplitn(3, ':').skip(1);
            let (line, file) = (place.next()?.parse().ok()?, place.next()?);
            Some(job.error(file, line, message))
        })
    }

    pub(super) fn compiled(&self, job: &Job<'_>) -> Result<(), Trouble> {
        if self.succeeded { Ok(()) } else { Err(self.rejection(self.errors(job))) }
    }

    pub(super) fn rejection(&self, errors: impl Iterator<Item = CompileError>) -> Trouble {
        let errors: Vec<_> = errors.take(MOST_ERRORS).collect();
        if errors.is_empty() { self.failure("it failed") } else { Trouble::Rejected(errors) }
    }
}

/// Limits the analyzers that run at once, or their time limits would measure each other.
struct Turn;

static FREE: LazyLock<Mutex<usize>> =
    LazyLock::new(|| Mutex::new(std::thread::available_parallelism().map_or(1, usize::from) + 1));
static FREED: Condvar = Condvar::new();

impl Turn {
    fn take() -> Self {
        let free = FREE.lock().unwrap_or_else(PoisonError::into_inner);
        *FREED.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Self
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *FREE.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        FREED.notify_one();
    }
}

/// Whether a step on a finding's path is where its pointer came from.
pub(super) fn is_origin(event: &str) -> bool {
    ["could return NULL", "allocated here", "opened here", "is allocated"]
        .iter()
        .any(|own| event.contains(own))
}

pub(super) fn number(value: &serde_json::Value) -> u32 {
    value.as_u64().and_then(|own| u32::try_from(own).ok()).unwrap_or(0)
}

pub(super) fn list(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
