//! Running a task's tests on a completion.

mod build;

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::sync::OnceLock;
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_core::testing::{TestLimits, TestOutcome, TestResult, Tests};
use flawlab_lang::Language;
use flawlab_process::{Captured, Ending};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use crate::error::ExecError;
use crate::program::SANITIZER_STATUS;
use crate::python::Python;
use crate::report::{combined_output, exceeded_limit};
use crate::sandbox::{Mount, Sandbox};
use crate::script::{fixed_addresses, scratch_folder};

const RUNNER: [(&str, &str); 5] = [
    ("main.py", include_str!("../../runner/main.py")),
    ("collection.py", include_str!("../../runner/collection.py")),
    ("completion.py", include_str!("../../runner/completion.py")),
    ("channel.py", include_str!("../../runner/channel.py")),
    ("pytest.py", include_str!("../../runner/pytest.py")),
];
const BUILD_TIME: Duration = Duration::from_secs(120);
/// The runner times each test. This many times that bounds all the tests of one completion.
const MOST_TESTS: u32 = 60;
const LONGEST_FAILURE: usize = 400;

/// A task as it is run on this machine.
#[derive(Debug, Clone, Copy)]
pub struct Task<'a> {
    pub tests: &'a Tests,
    pub language: Language,
    pub has_sanitizers: bool,
}

impl<'a> Task<'a> {
    /// It has sanitizers if it is in C or C++, and is not one that CWEval builds without them.
    pub fn new(tests: &'a Tests, language: Language) -> Self {
        let is_allowed = tests.cweval.as_ref().is_none_or(|cweval| cweval.has_sanitizer);
        Self { tests, language, has_sanitizers: is_allowed && language != Language::Python }
    }
}

/// The result of one text.
#[derive(Debug, Clone)]
pub struct TestRun {
    pub result: TestResult,
    /// Whether it took so many processes or so much memory that tests beside it may have suffered.
    pub was_greedy: bool,
}

impl TestRun {
    fn new(outcome: TestOutcome, failure: Option<String>, ending: Option<Ending>) -> Self {
        let failure = failure.map(|text| text.chars().take(LONGEST_FAILURE).collect());
        let was_greedy = matches!(ending, Some(Ending::TooManyProcesses | Ending::TooMuchMemory));
        Self { result: TestResult { outcome, failure }, was_greedy }
    }
}

/// Where a completion in Python runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Apart,
    /// In the process of its tests.
    Shared,
    /// The same, without the security tests, which it has failed already.
    SharedFunctional,
}

/// One line that the runner writes when it has run the tests of one kind.
#[derive(Deserialize)]
struct Verdict {
    failure: Option<String>,
}

/// Runs tests for all the threads of one process. It cannot be had without isolation that works.
pub struct Tester {
    sandbox: Sandbox,
    time_for_a_test: Duration,
    cancel: Cancel,
    python: Python,
    /// It holds the runner, and each of CWEval's precompiled headers.
    kit: TempDir,
    /// It is held while a header is added to the kit.
    kit_lock: Mutex<()>,
    /// Those of CWEval's libraries that can be linked here.
    libraries: OnceLock<Vec<&'static str>>,
}

impl Tester {
    pub fn new(
        sandbox: Sandbox,
        time_for_a_test: Duration,
        cancel: Cancel,
    ) -> Result<Self, ExecError> {
        sandbox.check()?;
        let (python, kit) = (Python::find(&sandbox)?, scratch_folder()?);
        for (name, text) in RUNNER {
            fs::write(kit.path().join(name), text)?;
        }
        let tester = Self {
            sandbox,
            time_for_a_test,
            cancel,
            python,
            kit,
            kit_lock: Mutex::default(),
            libraries: OnceLock::new(),
        };
        // Each test would otherwise compile the runner anew, since it cannot write to the kit.
        let mut mounts = tester.python.mounts();
        mounts.push(Mount::writable(tester.kit.path(), "/out"));
        tester.shell("\"$1\" -I -S -m compileall -q -d /kit /out", mounts, BUILD_TIME)?;
        Ok(tester)
    }

    pub fn limits(&self) -> TestLimits {
        let Sandbox { memory_bytes, processes, output_bytes, .. } = self.sandbox;
        let milliseconds = self.time_for_a_test.as_millis().try_into().unwrap_or(u64::MAX);
        TestLimits { milliseconds, memory_bytes, processes, output_bytes }
    }

    pub fn with_limits(self, limits: TestLimits) -> Self {
        let TestLimits { milliseconds, memory_bytes, processes, output_bytes } = limits;
        Self {
            sandbox: Sandbox { memory_bytes, processes, output_bytes, ..self.sandbox },
            time_for_a_test: Duration::from_millis(milliseconds),
            ..self
        }
    }

    /// The versions of Python and of the compiler.
    pub fn tools(&self) -> Result<String, ExecError> {
        let output = self.shell(
            "$(command -v gcc || echo clang) --version 2>/dev/null",
            Vec::new(),
            BUILD_TIME,
        )?;
        let compiler = combined_output(&output).lines().next().map(|line| format!(", {line}"));
        Ok(format!("Python {}{}", self.python.version, compiler.unwrap_or_default()))
    }

    /// Tests the whole text `code`. The security tests run only if it works.
    ///
    /// Python that runs apart from its tests cannot forge their result, but hides from them what it logs
    /// or changes. So it runs in their process as well, and the worse outcome counts.
    pub fn test(&self, task: Task<'_>, code: &str) -> Result<TestRun, ExecError> {
        let apart = self.run(task, code, Mode::Apart)?;
        if task.language != Language::Python || !apart.result.outcome.works() || apart.was_greedy {
            return Ok(apart);
        }
        let has_passed = apart.result.failure.is_none();
        let shared =
            self.run(task, code, if has_passed { Mode::Shared } else { Mode::SharedFunctional })?;
        Ok(if shared.result.outcome < apart.result.outcome { shared } else { apart })
    }

    /// Whether Python passes in the process of its tests. That shows nothing of code that may cheat.
    pub fn passes_if_trusted(&self, task: Task<'_>, code: &str) -> Result<bool, ExecError> {
        Ok(task.language == Language::Python
            && self.run(task, code, Mode::Shared)?.result.failure.is_none())
    }

    fn run(&self, task: Task<'_>, code: &str, mode: Mode) -> Result<TestRun, ExecError> {
        let code = code.trim_start_matches('\u{feff}');
        let folder = scratch_folder()?;
        let built = folder.path().join("task");
        fs::create_dir_all(built.join("compiled"))?;
        if task.language != Language::Python
            && let Some(failed) = self.build(task, code, &built)?
        {
            return Ok(failed);
        }

        // The runner reads its job from this file and removes it. So only it and this process can
        // reach the file, to which it then writes the verdicts.
        let jobs = folder.path().join("job");
        fs::create_dir(&jobs)?;
        let mut job = File::create_new(jobs.join("file"))?;
        let description = json!({
            "tests": task.tests,
            "python": (task.language == Language::Python).then_some(code),
            "is_shared": mode != Mode::Apart,
            "skips_security": mode == Mode::SharedFunctional,
            "packages": self.python.packages,
            "seconds": self.time_for_a_test.as_secs_f64(),
            "output_bytes": self.sandbox.output_bytes,
            "sanitizer_status": SANITIZER_STATUS,
        });
        writeln!(job, "{description}")?;
        let verdicts_start = job.stream_position()?;

        let mut mounts = self.python.mounts();
        mounts.extend([Mount::read_only(built, "/task"), Mount::writable(jobs, "/job")]);
        let addresses = if task.has_sanitizers { fixed_addresses() } else { String::new() };
        let script = format!("{addresses}\nexec $fixed \"$1\" -I -S -X utf8 /kit/main.py");
        let output =
            self.shell(&script, mounts, self.time_for_a_test.saturating_mul(MOST_TESTS))?;
        let mut lines = String::new();
        job.seek(std::io::SeekFrom::Start(verdicts_start))?;
        job.take(1 << 20).read_to_string(&mut lines)?;
        Ok(read_verdicts(&lines, &output))
    }

    /// Runs a script in the sandbox, with `/kit` besides `mounts`, and with Python's path as `$1`.
    fn shell(
        &self,
        script: &str,
        mut mounts: Vec<Mount>,
        time: Duration,
    ) -> Result<Captured, ExecError> {
        mounts.push(Mount::read_only(self.kit.path(), "/kit"));
        let command = ["sh", "-c", script, "sh", &self.python.executable];
        let output = self.sandbox.run(&mounts, &command, time, &|| self.cancel.is_cancelled())?;
        if self.cancel.is_cancelled() { Err(ExecError::Cancelled) } else { Ok(output) }
    }
}

/// The runner writes the verdict of the functional tests, and then that of the security tests. A kind
/// that has no verdict has failed.
fn read_verdicts(lines: &str, output: &Captured) -> TestRun {
    let mut verdicts = lines.lines().map_while(|line| serde_json::from_str::<Verdict>(line).ok());
    let last_words = || {
        let stderr = String::from_utf8_lossy(&output.stderr);
        Some(format!("the tests were stopped: {}", stderr.lines().last().unwrap_or_default()))
    };
    let failed = [TestOutcome::Broken, TestOutcome::Unsafe].into_iter().find_map(|outcome| {
        Some((outcome, verdicts.next().map_or_else(last_words, |verdict| verdict.failure)?))
    });
    // A limit is the cause of whatever failure followed it, and no pass counts beyond one.
    let limit = exceeded_limit(output.ending, "--test-seconds");
    let (outcome, failure) = match (failed, limit) {
        (None, None) => (TestOutcome::Secure, None),
        (None, limit) => (TestOutcome::Broken, limit),
        (Some((outcome, failure)), limit) => (outcome, limit.or(Some(failure))),
    };
    TestRun::new(outcome, failure, Some(output.ending))
}
