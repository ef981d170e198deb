//! Reading many objects through one git process, since starting one takes longer than a read.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command};

use flawlab_process::{PipedChild, Pipes};
use parking_lot::Mutex;

use crate::error::{RepoError, Result};

/// A larger file is data or a whole library in one, and is read as if it were empty.
const LARGEST_OBJECT: u64 = 16 << 20;

/// What a name stands for.
pub(super) enum Lookup {
    Found { id: String, content: Vec<u8> },
    Missing,
    Ambiguous,
}

/// The readers of one repository that no thread is using.
#[derive(Default)]
pub(super) struct ObjectReaders(Mutex<Vec<ObjectReader>>);

impl ObjectReaders {
    /// `git` gives the command for the repository, in case another reader is needed.
    pub fn look_up(&self, name: &str, git: impl FnOnce() -> Command) -> Result<Lookup> {
        let idle = self.0.lock().pop();
        let start = || ObjectReader::start(git()).map_err(RepoError::GitNotStarted);
        let mut reader = idle.map_or_else(start, Ok)?;
        let found = reader.look_up(name).map_err(RepoError::GitStopped)?;
        self.0.lock().push(reader);
        Ok(found)
    }
}

struct ObjectReader {
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    _child: PipedChild,
}

impl ObjectReader {
    fn start(mut command: Command) -> io::Result<Self> {
        command.args(["cat-file", "--batch"]);
        let (child, Pipes { input, output, mut log }) = PipedChild::spawn(command)?;
        // git would wait for ever on a pipe that is full of its hints.
        std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Ok(Self { requests: input, replies: BufReader::new(output), _child: child })
    }

    /// `name` must be one line.
    fn look_up(&mut self, name: &str) -> io::Result<Lookup> {
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        match Vec::from_iter(header.split_whitespace())[..] {
            [_, "missing"] => Ok(Lookup::Missing),
            [_, "ambiguous"] => Ok(Lookup::Ambiguous),
            [id, _, size] => {
                let size: u64 = size.parse().map_err(io::Error::other)?;
                let kept = if size > LARGEST_OBJECT { 0 } else { size };
                let mut content = vec![0; kept as usize];
                self.replies.read_exact(&mut content)?;
                // A line break follows each object.
                io::copy(&mut self.replies.by_ref().take(size - kept + 1), &mut io::sink())?;
                Ok(Lookup::Found { id: id.to_owned(), content })
            }
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
