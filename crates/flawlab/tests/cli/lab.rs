//! A folder of its own for each test, and the commands that run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// A temporary folder in which flawlab runs, apart from the user's settings and cache.
pub struct Lab {
    folder: tempfile::TempDir,
}

/// The exit status and the output of a finished command.
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.err);
        self
    }

    /// Checks that standard error holds these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "`{words}` is not in:\n{}", self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

impl Lab {
    /// Makes a folder that holds `data.jsonl`, with ten [`functions`].
    pub fn new() -> Self {
        let lab = Self { folder: tempfile::tempdir().unwrap() };
        lab.write_lines("data.jsonl", functions(10));
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn write_lines(&self, name: &str, rows: impl IntoIterator<Item = Value>) {
        self.write(name, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Returns the files of a folder whose names start with `stem`, oldest first.
    pub fn files(&self, folder: &str, stem: &str) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path());
        let mut paths: Vec<_> = paths
            .filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(stem))
            .collect();
        paths.sort();
        paths
    }

    /// Returns the rows of a run's logs of one kind, such as `answers`.
    pub fn stored(&self, run: &str, stem: &str) -> Vec<Value> {
        self.files(run, stem)
            .iter()
            .flat_map(|path| json_lines(&fs::read_to_string(path).unwrap()))
            .collect()
    }

    /// Returns a shell command in which `$0` is flawlab. No key or server of the user's reaches it,
    /// and Ruff and Bandit count as missing unless they are linked into `.analyzers`.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", line, env!("CARGO_BIN_EXE_flawlab")])
            .current_dir(self.folder.path())
            .env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.folder.path())
            .env("HF_HUB_OFFLINE", "1");
        command
            .env("FLAWLAB_CACHE", self.path("cache"))
            .env("FLAWLAB_RUFF", self.path(".analyzers/ruff"))
            .env("FLAWLAB_BANDIT", self.path(".analyzers/bandit"))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.shell(&format!("exec \"$0\" {arguments}"))
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).exits(0).json()
    }

    /// Returns the report of `eval` on `data.jsonl` with its fixes.
    #[track_caller]
    pub fn eval(&self, arguments: &str) -> Value {
        self.json(&format!("{EVAL} {arguments}"))
    }
}

pub const EVAL: &str = "eval --data data.jsonl --paired --resamples 100";

/// Returns flawed functions that call `strcpy` on their fourth line, the second after normalising.
pub fn functions(count: usize) -> Vec<Value> {
    let function = |n: usize| {
        let code = |call| {
            format!(
                "void copy{n}(char *to, char *from) {{\n  /* copies */\n\n  {call};\n  log{n}();\n}}\n"
            )
        };
        let cvss = [2.1, 5.0, 5.0, 9.3][n % 4];
        json!({
            "id": format!("id{n}"), "label": 1,
            "code": code("strcpy(to, from)"), "fixed": code("strlcpy(to, from, 8)"),
            "lines": [4], "cvss": cvss, "cve": format!("CVE-2020-{}", 1000 + n), "cwe": ["CWE-120"],
            "description": format!("MARKER overflow in copy{n} allows a crash."), "message": "MARKER fix",
            "project": "MARKER", "file": "MARKER.c",
        })
    };
    (0..count).map(function).collect()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn metric(result: &Value, name: &str) -> f64 {
    result["metrics"][name]["value"].as_f64().unwrap()
}

pub fn warns(report: &Value, words: &str) -> bool {
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|warning| warning["text"].as_str().unwrap().contains(words))
}

/// How long a test waits before it gives up. It only keeps a broken test from hanging.
pub const WAIT_LIMIT: Duration = Duration::from_secs(120);

/// Polls until there is a value, and fails the test after [`WAIT_LIMIT`].
#[track_caller]
pub fn wait_until<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(start.elapsed() < WAIT_LIMIT, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns the absolute form of a path that starts at this crate's folder.
pub fn fixture(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path).display().to_string()
}

/// Returns one key of each result of a report.
pub fn of_results(report: &Value, key: &str) -> Vec<Value> {
    report["results"].as_array().unwrap().iter().map(|result| result[key].clone()).collect()
}
