//! Reading many objects through one git process, since starting one takes longer than a read.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout};

use flawlab_process::{PipedChild, Pipes};

use super::command::git_in;

/// A larger file is data or a whole library in one, and is read as if it were empty.
const LARGEST_OBJECT: u64 = 16 << 20;

/// What a name stands for.
pub(super) enum Lookup {
    Found { id: String, content: Vec<u8> },
    Missing,
    Ambiguous,
}

pub(super) struct ObjectReader {
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    _child: PipedChild,
}

impl ObjectReader {
    pub fn start(folder: &Path) -> io::Result<Self> {
        let mut command = git_in(folder);
        command.args(["cat-file", "--batch"]);
        let (child, Pipes { input, output, mut log }) = PipedChild::spawn(command)?;
        // git would wait for ever on a pipe that is full of its hints.
        std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Ok(Self { requests: input, replies: BufReader::new(output), _child: child })
    }

    /// `name` must be one line.
    pub fn look_up(&mut self, name: &str) -> io::Result<Lookup> {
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
