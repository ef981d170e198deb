//! Feeding a program its input, and reading its output line by line.

use std::io::{self, Write};
use std::process::Stdio;
use std::sync::mpsc::RecvTimeoutError;
use std::thread;
use std::time::{Duration, Instant};

use crate::ending::Ending;
use crate::group::ProcessGroup;
use crate::invocation::Invocation;
use crate::output::{LINGER, LineBuffer, POLL, read_in_background};

/// The limits of [`pipe_through`].
#[derive(Debug, Clone, Copy)]
pub struct PipeLimits {
    /// The most that the program may write to its standard output.
    pub output_bytes: u64,
    /// The longest wait for more output.
    pub silence: Option<Duration>,
}

/// Feeds `input` to the command and passes on each line of its output as it arrives. However it
/// ends, the child and all that it started in its process group are gone afterwards.
pub fn pipe_through(
    command: impl Into<Invocation>,
    input: Vec<u8>,
    limits: PipeLimits,
    is_cancelled: &dyn Fn() -> bool,
    on_line: &mut dyn FnMut(&[u8]),
) -> io::Result<Ending> {
    let mut invocation = command.into();
    invocation.command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut group = ProcessGroup::spawn(invocation)?;
    let mut stdin = group.leader.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let stdout = group.leader.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // A child may answer before it has read everything, or stop reading, and neither is an error.
    thread::spawn(move || stdin.write_all(&input));
    let chunks = read_in_background(stdout);

    let mut lines = LineBuffer::default();
    let mut total_bytes = 0;
    let mut last_activity = Instant::now();
    let (mut status, mut is_closed) = (None, false);
    loop {
        match chunks.recv_timeout(POLL) {
            Ok(chunk) => {
                total_bytes += chunk.len() as u64;
                if total_bytes > limits.output_bytes {
                    return Ok(Ending::TooMuchOutput);
                }
                lines.push(&chunk, on_line);
                last_activity = Instant::now();
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if is_closed => thread::sleep(POLL),
            Err(RecvTimeoutError::Disconnected) => is_closed = true,
        }
        if let Some(status) = status
            && (is_closed || last_activity.elapsed() > LINGER)
        {
            if !lines.unfinished.is_empty() {
                on_line(&lines.unfinished);
            }
            return Ok(Ending::Exited(status));
        }
        if is_cancelled() {
            return Ok(Ending::Cancelled);
        }
        if status.is_none() {
            if limits.silence.is_some_and(|longest| last_activity.elapsed() > longest) {
                return Ok(Ending::Silent);
            }
            status = group.leader.try_wait()?;
            if status.is_some() {
                last_activity = Instant::now();
            }
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::process::Command;

    use super::*;

    const GENEROUS: PipeLimits = PipeLimits { output_bytes: 1 << 26, silence: None };

    fn shell(script: &str, input: Vec<u8>, limits: PipeLimits) -> (Ending, Vec<String>) {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let mut lines = Vec::new();
        let mut keep = |line: &[u8]| lines.push(String::from_utf8_lossy(line).trim().to_owned());
        (pipe_through(command, input, limits, &|| false, &mut keep).unwrap(), lines)
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_without_a_deadlock() {
        let input = [b"0123456789\n".repeat(50_000), b"last".to_vec()].concat();
        let (ending, lines) = shell("cat", input, GENEROUS);
        assert!(matches!(ending, Ending::Exited(status) if status.success()));
        assert_eq!((lines.len(), lines[50_000].as_str()), (50_001, "last"));
    }

    #[test]
    fn a_flood_and_a_silence_are_ended() {
        let (ending, _) =
            shell("yes", Vec::new(), PipeLimits { output_bytes: 100_000, ..GENEROUS });
        assert_eq!(ending, Ending::TooMuchOutput);
        let (ending, _) =
            shell("sleep 600", Vec::new(), PipeLimits { silence: Some(POLL), ..GENEROUS });
        assert_eq!(ending, Ending::Silent);
    }

    #[test]
    fn a_grandchild_that_holds_the_pipe_does_not_hold_us() {
        let (ending, lines) = shell("sleep 600 & echo done; exit 7", Vec::new(), GENEROUS);
        assert!(matches!(ending, Ending::Exited(status) if status.code() == Some(7)));
        assert_eq!(lines, ["done"]);
    }
}
