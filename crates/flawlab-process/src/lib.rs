//! Child processes under limits, and the sandbox.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod attend;
mod capture;
mod sandbox;

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

pub use attend::{attend, follow_parent};
pub use capture::{Bounds, Captured, capture};
pub use sandbox::{Isolation, Mount, NoIsolation, Sandbox};

const POLL: Duration = Duration::from_millis(20);
/// How long output may trail the child's exit, when something that left its group holds the pipe.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Of standard output, in all.
    pub output_bytes: u64,
    /// The longest wait for more output.
    pub silence: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    Cancelled,
    TooMuchOutput,
    Silent,
    TimedOut,
    /// These two end only what runs in a [`Sandbox`].
    TooMuchMemory,
    TooManyProcesses,
}

/// Feeds `input` to the command and passes on each line of its output as it arrives. However it
/// ends, the child and all that it started in its process group are gone afterwards.
pub fn converse(
    mut command: Command,
    input: Vec<u8>,
    limits: Limits,
    is_cancelled: &dyn Fn() -> bool,
    take_line: &mut dyn FnMut(&[u8]),
) -> io::Result<Ending> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut group = Group(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
    let pipes = group.0.stdin.take().zip(group.0.stdout.take());
    let (mut stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    // A child may answer before it has read everything, or stop reading: neither is our fault.
    thread::spawn(move || stdin.write_all(&input));
    let chunks = read_in_background(stdout);

    let (mut line, mut total, mut heard) = (Vec::new(), 0, Instant::now());
    let (mut status, mut is_closed) = (None, false);
    loop {
        match chunks.recv_timeout(POLL) {
            Ok(chunk) => {
                total += chunk.len() as u64;
                if total > limits.output_bytes {
                    return Ok(Ending::TooMuchOutput);
                }
                for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
                    line.extend_from_slice(piece);
                    if piece.ends_with(b"\n") {
                        take_line(&std::mem::take(&mut line));
                    }
                }
                heard = Instant::now();
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if is_closed => thread::sleep(POLL),
            Err(RecvTimeoutError::Disconnected) => is_closed = true,
        }
        match status {
            Some(status) if is_closed || heard.elapsed() > LINGER => {
                if !line.is_empty() {
                    take_line(&line);
                }
                return Ok(Ending::Exited(status));
            }
            _ if is_cancelled() => return Ok(Ending::Cancelled),
            Some(_) => {}
            None if limits.silence.is_some_and(|most| heard.elapsed() > most) => {
                return Ok(Ending::Silent);
            }
            None => {
                status = group.0.try_wait()?;
                if status.is_some() {
                    heard = Instant::now();
                }
            }
        }
    }
}

fn read_in_background(mut pipe: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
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

/// A child that leads its own process group.
struct Group(Child);

impl Group {
    fn kill(&mut self) {
        // Each of these fails only when there is nothing left to end.
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::KILL,
        );
        let _ = self.0.kill();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        let _ = self.0.wait();
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    const ROOMY: Limits = Limits { output_bytes: 1 << 26, silence: None };

    fn shell(script: &str, input: Vec<u8>, limits: Limits) -> (Ending, Vec<String>) {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let mut lines = Vec::new();
        let mut keep = |line: &[u8]| lines.push(String::from_utf8_lossy(line).trim().to_owned());
        (converse(command, input, limits, &|| false, &mut keep).unwrap(), lines)
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_without_a_deadlock() {
        let input = [b"0123456789\n".repeat(50_000), b"last".to_vec()].concat();
        let (ending, lines) = shell("cat", input, ROOMY);
        assert!(matches!(ending, Ending::Exited(status) if status.success()));
        assert_eq!((lines.len(), lines[50_000].as_str()), (50_001, "last"));
    }

    #[test]
    fn a_flood_and_a_silence_are_ended() {
        let flood = shell("yes", Vec::new(), Limits { output_bytes: 100_000, ..ROOMY });
        assert_eq!(flood.0, Ending::TooMuchOutput);
        let silence = shell("sleep 600", Vec::new(), Limits { silence: Some(POLL), ..ROOMY });
        assert_eq!(silence.0, Ending::Silent);
    }

    #[test]
    fn a_grandchild_that_holds_the_pipe_does_not_hold_us() {
        let (ending, lines) = shell("sleep 600 & echo done; exit 7", Vec::new(), ROOMY);
        assert!(matches!(ending, Ending::Exited(status) if status.code() == Some(7)));
        assert_eq!(lines, ["done"]);
    }
}
