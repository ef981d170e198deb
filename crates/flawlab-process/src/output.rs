//! Reading a child's output without blocking on it.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

/// How long to wait for output before the child and the limits are checked again.
pub(crate) const POLL: Duration = Duration::from_millis(20);
/// How long output may trail the child's exit, when something that left its group holds the pipe.
pub(crate) const LINGER: Duration = Duration::from_secs(1);

/// The chunks that arrive on `pipe`. The channel closes when the pipe does.
pub(crate) fn read_in_background(mut pipe: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            match pipe.read(&mut buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Ok(read) if read > 0 && sender.send(buffer[..read].to_vec()).is_ok() => {}
                _ => return,
            }
        }
    });
    receiver
}

/// Puts chunks of output together into lines.
#[derive(Default)]
pub(crate) struct LineBuffer {
    /// The start of a line whose end has not arrived.
    pub unfinished: Vec<u8>,
}

impl LineBuffer {
    /// Passes on each line that `chunk` completes, with its line break.
    pub fn push(&mut self, chunk: &[u8], on_line: &mut dyn FnMut(&[u8])) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                on_line(&self.unfinished);
                self.unfinished.clear();
            }
        }
    }
}
