//! Finding an analyzer's program, and running it within limits in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use flawlab_process::{Bounds, Ending, Invocation, capture};
use flawlab_store::text::decode_lossy;
use flawlab_store::{SizeLimit, read_bounded};
use parking_lot::{Condvar, Mutex};
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tracing::debug;

use super::error::AnalyzerError;
use super::job::AnalysisJob;
use crate::CompileError;

/// The limits on one run of an analyzer, unless the user sets others.
pub const DEFAULT_BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(60), memory_bytes: 4 << 30, output_bytes: 64 << 20 };
/// How many of a compiler's errors are kept.
const MOST_ERRORS: usize = 8;
const OUT_OF_MEMORY: [&str; 3] = ["out of memory", "memory exhausted", "bad_alloc"];

/// An analyzer's executable file.
pub(super) struct Program {
    pub path: PathBuf,
    version: OnceLock<String>,
}

/// The environment variable that names another program for this analyzer than the one on `PATH`.
fn variable(analyzer: &str) -> String {
    format!("FLAWLAB_{}", analyzer.to_uppercase())
}

/// Ends the sentence `how` with the other way to provide an analyzer's program.
pub(super) fn install_advice(analyzer: &str, how: &str) -> String {
    format!("{how}, or name its program in {}.", variable(analyzer))
}

/// The first version number among the words of `line`.
pub(super) fn version_in(line: &str) -> String {
    let mut words = line.split_whitespace().map(|word| word.trim_start_matches('v'));
    let word = words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let ends_number = |letter: char| !letter.is_ascii_digit() && letter != '.';
    word.and_then(|word| word.split(ends_number).next()).unwrap_or("unknown").to_owned()
}

impl Program {
    /// Finds the program that the analyzer's variable names, or else the one of its name on `PATH`.
    pub(super) fn find(analyzer: &str) -> Option<Self> {
        let name = std::env::var_os(variable(analyzer)).filter(|name| !name.is_empty());
        Self::named(&PathBuf::from(name.unwrap_or_else(|| analyzer.into())))
    }

    /// Finds the program at this path, or on `PATH` if it is a bare name.
    pub(super) fn named(name: &Path) -> Option<Self> {
        let path = match name.components().count() {
            // A relative entry of PATH would run a program from the project that is being scanned.
            1 => std::env::split_paths(&std::env::var_os("PATH")?)
                .filter(|folder| folder.is_absolute())
                .map(|folder| folder.join(name))
                .find(|path| path.is_file())?,
            _ => std::path::absolute(name).ok().filter(|path| path.is_file())?,
        };
        debug!("found {} at {}", name.display(), path.display());
        Some(Self { path, version: OnceLock::new() })
    }

    /// It is asked only when this is needed, since some programs are slow to start.
    pub(super) fn version(&self) -> &str {
        self.version.get_or_init(|| version_in(&self.version_line()))
    }

    /// The command that runs it in `folder`. An analyzer that is written in Python would import
    /// modules from `PYTHONPATH`, which often leads into the project that is being scanned.
    fn command(&self, bounds: Bounds, folder: &Path) -> Command {
        let mut command = bounds.command(&self.path);
        command.current_dir(folder).env_remove("PYTHONPATH");
        command
    }

    /// What it prints about itself. A program that cannot be run prints nothing here, and then
    /// fails its self-test.
    pub(super) fn query(&self, arguments: &[&str]) -> String {
        // No project has files in the root, so none can change what the program does.
        let mut command = self.command(DEFAULT_BOUNDS, Path::new("/"));
        command.args(arguments);
        let captured = capture(command, DEFAULT_BOUNDS, &|| false);
        captured.map(|captured| output_text(&captured.stdout)).unwrap_or_default()
    }

    /// The first line that it prints for `--version`.
    pub(super) fn version_line(&self) -> String {
        self.query(&["--version"]).lines().next().unwrap_or_default().to_owned()
    }
}

/// Decodes what a program printed. It may quote headers, each in an encoding of its own, so output
/// that is not all UTF-8 is decoded line by line.
pub(super) fn output_text(bytes: &[u8]) -> String {
    if let Ok(whole) = str::from_utf8(bytes) {
        return whole.to_owned();
    }
    bytes.split_inclusive(|&byte| byte == b'\n').map(decode_lossy).collect()
}

/// A temporary folder that holds a job's text, and in which programs run.
pub(super) struct WorkDir<'a> {
    folder: TempDir,
    job: &'a AnalysisJob<'a>,
}

impl<'a> WorkDir<'a> {
    pub(super) fn new(job: &'a AnalysisJob<'a>) -> Result<Self, AnalyzerError> {
        Self::with_suffix(job, "")
    }

    /// Makes the folder, with `suffix` written after the job's text.
    pub(super) fn with_suffix(
        job: &'a AnalysisJob<'a>,
        suffix: &str,
    ) -> Result<Self, AnalyzerError> {
        let folder = tempfile::Builder::new().prefix("flawlab-").tempdir()?;
        std::fs::write(folder.path().join(job.file_name()), [job.text, suffix].concat())?;
        Ok(Self { folder, job })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Reads a report that an analyzer wrote here.
    pub(super) fn read_json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let limit = SizeLimit(self.job.bounds.output_bytes);
        serde_json::from_slice(&read_bounded(&self.path(name), limit).ok()?).ok()
    }

    /// Runs a program here. An exit status other than 0 is no error, but a crash or a limit is.
    pub(super) fn run(
        &self,
        program: &Program,
        arguments: &[String],
    ) -> Result<Output, AnalyzerError> {
        let AnalysisJob { bounds, cancel, .. } = *self.job;
        let mut command = program.command(bounds, self.folder.path());
        command.args(arguments).env("LC_ALL", "C").env("TMPDIR", self.folder.path());
        let captured = {
            let _permit = Permit::acquire();
            if cancel.is_cancelled() {
                return Err(AnalyzerError::Cancelled);
            }
            let line = loggable_command(&program.path, arguments);
            capture(Invocation::logged_as(command, line), bounds, &|| cancel.is_cancelled())?
        };
        let (stdout, stderr) = (output_text(&captured.stdout), output_text(&captured.stderr));
        let lacks_memory = || OUT_OF_MEMORY.iter().any(|phrase| stderr.contains(phrase));
        match captured.ending {
            Ending::Exited(status) if !status.success() && lacks_memory() => {
                Err(AnalyzerError::OutOfMemory { limit_mib: bounds.memory_bytes >> 20 })
            }
            Ending::Exited(status) if status.code().is_none() => {
                Err(AnalyzerError::Crashed(status))
            }
            Ending::Exited(status) => Ok(Output { succeeded: status.success(), stdout, stderr }),
            Ending::Cancelled => Err(AnalyzerError::Cancelled),
            Ending::TooMuchOutput => {
                Err(AnalyzerError::TooMuchOutput { limit_mib: bounds.output_bytes >> 20 })
            }
            Ending::TooMuchMemory | Ending::TooManyProcesses => Err(AnalyzerError::OtherLimit),
            Ending::TimedOut | Ending::Silent => {
                Err(AnalyzerError::TimedOut { limit: bounds.time })
            }
        }
    }
}

/// A command line without the values of its macros, since a build may pass a credential in one.
fn loggable_command(program: &Path, arguments: &[String]) -> String {
    let mut line = program.display().to_string();
    for argument in arguments {
        match argument.split_once('=') {
            Some((name, _)) if name.starts_with("-D") => line.extend([" ", name, "=…"]),
            _ => line.extend([" ", argument]),
        }
    }
    line
}

/// What a program printed before it exited.
pub(super) struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The start of the first line that it printed, which often says why it failed.
    pub(super) fn first_line(&self) -> Option<String> {
        let mut lines = self.stderr.lines().chain(self.stdout.lines()).map(str::trim);
        lines.find(|line| !line.is_empty()).map(|line| format!("{line:.200}"))
    }

    /// Reads a compiler's errors from lines such as `a.c:3:7: error: …`.
    pub(super) fn compile_errors(
        &self,
        job: &AnalysisJob<'_>,
    ) -> impl Iterator<Item = CompileError> {
        self.stderr.lines().filter_map(|line| {
            let (place, message) =
                line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "))?;
            let mut place = place.rsplitn(3, ':').skip(1);
            let (line, file) = (place.next()?.parse().ok()?, place.next()?);
            Some(job.compile_error(file, line, message))
        })
    }

    /// Fails with the compiler's errors, unless it succeeded.
    pub(super) fn require_success(&self, job: &AnalysisJob<'_>) -> Result<(), AnalyzerError> {
        if self.succeeded { Ok(()) } else { Err(self.failure(self.compile_errors(job))) }
    }

    /// Why a compiler failed, given the errors that it reported.
    pub(super) fn failure(&self, errors: impl Iterator<Item = CompileError>) -> AnalyzerError {
        let mut errors = errors.take(MOST_ERRORS);
        match errors.next() {
            Some(first) => AnalyzerError::DoesNotCompile { first, others: errors.collect() },
            None => AnalyzerError::Failed { first_line: self.first_line() },
        }
    }
}

/// The right to run one program. Only so many run at once, or their time limits would measure
/// each other.
struct Permit;

static FREE_PERMITS: LazyLock<Mutex<usize>> =
    LazyLock::new(|| Mutex::new(std::thread::available_parallelism().map_or(1, usize::from) + 1));
static PERMIT_RELEASED: Condvar = Condvar::new();

impl Permit {
    fn acquire() -> Self {
        let mut free = FREE_PERMITS.lock();
        PERMIT_RELEASED.wait_while(&mut free, |free| *free == 0);
        *free -= 1;
        Self
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *FREE_PERMITS.lock() += 1;
        PERMIT_RELEASED.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_among_the_packagers_words() {
        assert_eq!(version_in("Ubuntu clang version 18.1.3 (1ubuntu1)"), "18.1.3");
        assert_eq!(version_in("Infer version v1.2.0-4c53e80"), "1.2.0");
        assert_eq!(version_in(""), "unknown");
    }

    #[test]
    fn the_values_of_macros_are_not_logged() {
        let arguments = ["-DKEY=secret=1", "-DDEBUG", "-std=c99"].map(String::from);
        assert_eq!(loggable_command(Path::new("cc"), &arguments), "cc -DKEY=… -DDEBUG -std=c99");
    }
}
