//! One Python process, and the exchange of requests and replies with it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_process::{PipedChild, Pipes};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::error::{Result, TorchError};

/// How long to wait for a reply before looking at what else has happened.
pub(crate) const POLL: Duration = Duration::from_millis(20);

/// A running worker. Dropping it ends the process, and so does the end of flawlab, however abrupt:
/// the worker leaves as soon as its input closes.
pub(crate) struct Worker {
    input: ChildStdin,
    child: PipedChild,
    replies: Receiver<(Header, Vec<f32>)>,
    /// The last line of its log, which says why a worker has died.
    last_words: Arc<Mutex<String>>,
    python: PathBuf,
    has_greeted: bool,
    _source: Arc<TempDir>,
}

/// How a worker is started.
pub(crate) struct Launch<'a> {
    pub python: &'a Path,
    pub source: &'a Arc<TempDir>,
    /// The device that the user named.
    pub device: Option<&'a str>,
    /// In a group, its place among the workers on its machine.
    pub local_rank: Option<usize>,
    /// A command that starts it on another machine, or nothing.
    pub launcher: &'a [String],
    pub environment: &'a [(&'a str, String)],
}

/// A worker's answer to one request.
pub(crate) struct Reply {
    value: Value,
    pub numbers: Vec<f32>,
}

#[derive(Deserialize)]
struct Header {
    #[serde(default)]
    value: Value,
    error: Option<Failure>,
    bytes: usize,
}

#[derive(Deserialize)]
struct Failure {
    kind: FailureKind,
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FailureKind {
    MissingPackage,
    Device,
    Unsupported,
    NeedsCode,
    Checkpoint,
    OutOfMemory,
    Other,
}

impl Reply {
    pub(crate) fn value<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(&self.value)?)
    }

    /// The numbers, of which there must be `expected`.
    pub(crate) fn exactly(self, expected: usize) -> Result<Vec<f32>> {
        let found = self.numbers.len();
        if found != expected {
            return Err(TorchError::ReplyLength { found, expected });
        }
        Ok(self.numbers)
    }
}

impl Worker {
    /// Starts a worker. Its first reply is its [`Environment`](crate::Environment).
    pub(crate) fn start(launch: &Launch<'_>) -> Result<Self> {
        let mut words = launch.launcher.iter().map(Path::new).chain([launch.python]);
        let program = words.next().unwrap_or(launch.python);
        let mut command = Command::new(program);
        command.args(words).arg(launch.source.path().join("main.py"));
        // flawlab has fetched all that is needed, and a checkpoint must not make Transformers fetch more.
        command.env("HF_HUB_OFFLINE", "1").envs(launch.environment.iter().cloned());
        // Transformers copies a checkpoint's own code there, and would reuse an older copy.
        command.env("HF_MODULES_CACHE", launch.source.path().join("modules"));
        let (child, Pipes { input, output, log }) = PipedChild::spawn(command)
            .map_err(|source| TorchError::NoPython { program: program.to_owned(), source })?;

        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            let mut output = BufReader::new(output);
            while read_reply(&mut output).is_ok_and(|reply| sender.send(reply).is_ok()) {}
        });
        let last_words = Arc::<Mutex<String>>::default();
        let last_line = Arc::clone(&last_words);
        thread::spawn(move || {
            for line in BufReader::new(log).split(b'\n').map_while(io::Result::ok) {
                let line = String::from_utf8_lossy(&line).trim_end().to_owned();
                if !line.is_empty() {
                    tracing::debug!("PyTorch: {line}");
                    *last_line.lock() = line;
                }
            }
        });
        let (python, _source) = (launch.python.to_owned(), Arc::clone(launch.source));
        let mut worker =
            Self { input, child, replies, last_words, python, has_greeted: false, _source };
        worker.send(&json!({ "device": launch.device, "local_rank": launch.local_rank }))?;
        Ok(worker)
    }

    pub(crate) fn send(&mut self, request: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        self.input.write_all(&line).map_err(|_| self.died())
    }

    /// Waits for the reply to the last request. After a cancel that reply is still to come, so the
    /// worker must be dropped.
    pub(crate) fn receive(&mut self, cancel: &Cancel) -> Result<Reply> {
        loop {
            if let Some(reply) = self.poll() {
                return reply;
            }
            if cancel.is_cancelled() {
                return Err(TorchError::Cancelled);
            }
        }
    }

    /// The reply, if it comes within a moment.
    pub(crate) fn poll(&mut self) -> Option<Result<Reply>> {
        match self.replies.recv_timeout(POLL) {
            Ok((Header { error: Some(failure), .. }, _)) => Some(Err(self.failed(failure))),
            Ok((Header { value, .. }, numbers)) => {
                self.has_greeted = true;
                Some(Ok(Reply { value, numbers }))
            }
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(self.died())),
        }
    }

    fn failed(&self, Failure { kind, message }: Failure) -> TorchError {
        let (python, message) =
            (self.python.clone(), message.trim().trim_end_matches('.').to_owned());
        match kind {
            FailureKind::Device => TorchError::Device(message),
            _ if !self.has_greeted => TorchError::NotInstalled { python, cause: message },
            FailureKind::MissingPackage => TorchError::MissingPackage { python, cause: message },
            FailureKind::Unsupported => TorchError::Unsupported(message),
            FailureKind::NeedsCode => TorchError::NeedsCode(message),
            FailureKind::Checkpoint => TorchError::Checkpoint(message),
            FailureKind::OutOfMemory => TorchError::OutOfMemory(message),
            FailureKind::Other => TorchError::Failed(message),
        }
    }

    fn died(&mut self) -> TorchError {
        // Its pipes close a moment before it has ended, and before its last words have been read.
        let status = (0..50).find_map(|_| {
            thread::sleep(POLL);
            self.child.status()
        });
        let died = TorchError::Died { status, last_words: self.last_words.lock().clone() };
        if self.has_greeted || status.is_some_and(|status| status.code().is_none()) {
            return died;
        }
        TorchError::NotInstalled { python: self.python.clone(), cause: died.to_string() }
    }
}

fn read_reply(output: &mut BufReader<impl Read>) -> io::Result<(Header, Vec<f32>)> {
    let mut line = Vec::new();
    // A wrapper around the interpreter, or its `sitecustomize`, may print before the worker runs.
    let header: Header = loop {
        line.clear();
        if output.read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if let Ok(header) = serde_json::from_slice(&line) {
            break header;
        }
    };
    let mut bytes = vec![0; header.bytes];
    output.read_exact(&mut bytes)?;
    let (numbers, _) = bytes.as_chunks();
    Ok((header, numbers.iter().map(|&number| f32::from_ne_bytes(number)).collect()))
}
