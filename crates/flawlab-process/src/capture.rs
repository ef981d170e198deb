//! Running a program to its end, and keeping all that it writes.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::ending::Ending;
use crate::group::ProcessGroup;
use crate::invocation::Invocation;
use crate::output::{LINGER, POLL};

/// A child closes its pipes a moment before it can be waited for.
const POLL_AFTER_CLOSE: Duration = Duration::from_micros(200);

/// The limits on a program whose output is captured.
#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    pub time: Duration,
    /// The limit on the heap of each process. Linux enforces it, and macOS does not.
    pub memory_bytes: u64,
    /// The most that it may write to each of its two streams.
    pub output_bytes: u64,
}

/// How a program ended, and what it wrote until then.
pub struct Captured {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Captured {
    /// Its exit code, unless a signal or a limit ended it.
    pub fn code(&self) -> Option<i32> {
        if let Ending::Exited(status) = self.ending { status.code() } else { None }
    }

    pub fn succeeded(&self) -> bool {
        self.code() == Some(0)
    }
}

impl Bounds {
    /// A command for `program` under the limit on memory. A shell sets it, since doing so between
    /// `fork` and `exec` would copy the page tables of any model that is loaded. The arguments
    /// never become part of the shell's script.
    pub fn command(self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        if !cfg!(unix) {
            return Command::new(program);
        }
        let limits = format!("ulimit -c 0; ulimit -d {}", self.memory_bytes / 1024);
        let mut command = Command::new("/bin/sh");
        command
            .arg("-c")
            .arg(format!("{{ {limits}; }} 2>/dev/null; exec \"$0\" \"$@\""))
            .arg(program);
        command
    }
}

/// Runs the command to its end. However it ends, the child and all that it started in its process
/// group are gone afterwards.
pub fn capture(
    command: impl Into<Invocation>,
    bounds: Bounds,
    is_cancelled: &dyn Fn() -> bool,
) -> io::Result<Captured> {
    capture_watched(command.into(), bounds, &mut |_| is_cancelled().then_some(Ending::Cancelled))
}

/// As [`capture`]. `monitor` gets the child's id many times a second, and may give a reason to kill it.
pub fn capture_watched(
    mut invocation: Invocation,
    bounds: Bounds,
    monitor: &mut dyn FnMut(u32) -> Option<Ending>,
) -> io::Result<Captured> {
    invocation.command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut group = ProcessGroup::spawn(invocation)?;
    let started = Instant::now();
    let stdout = group.leader.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let stderr = group.leader.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, whole_streams) = mpsc::channel();
    let pipes: [Box<dyn Read + Send>; 2] = [Box::new(stdout), Box::new(stderr)];
    for (stream, pipe) in pipes.into_iter().enumerate() {
        let sender = sender.clone();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            // What came before a fault is still the child's output.
            let _ = pipe.take(bounds.output_bytes.saturating_add(1)).read_to_end(&mut bytes);
            sender.send((stream, bytes))
        });
    }

    let (mut streams, mut open) = ([Vec::new(), Vec::new()], 2);
    let ending = loop {
        let wait = if open > 0 { POLL } else { POLL_AFTER_CLOSE };
        if let Ok((stream, bytes)) = whole_streams.recv_timeout(wait) {
            streams[stream] = bytes;
            open -= 1;
            if streams[stream].len() as u64 > bounds.output_bytes {
                break Ending::TooMuchOutput;
            }
        }
        match group.leader.try_wait()? {
            Some(status) if open == 0 => break Ending::Exited(status),
            _ if let Some(ending) = monitor(group.leader.id()) => break ending,
            _ if started.elapsed() > bounds.time => break Ending::TimedOut,
            // Whatever it left behind may be holding the pipes.
            Some(_) => group.kill(),
            None => {}
        }
    };
    // What a killed child wrote may explain why it met its limit, so the rest is still collected.
    group.kill();
    for (stream, bytes) in (0..open).map_while(|_| whole_streams.recv_timeout(LINGER).ok()) {
        streams[stream] = bytes;
    }
    let [stdout, stderr] = streams;
    Ok(Captured { ending, stdout, stderr })
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    const GENEROUS: Bounds =
        Bounds { time: Duration::from_secs(600), memory_bytes: 1 << 30, output_bytes: 1 << 20 };

    fn shell(script: &str, bounds: Bounds) -> Captured {
        let mut command = bounds.command("sh");
        command.args(["-c", script]);
        capture(command, bounds, &|| false).unwrap()
    }

    #[test]
    fn both_streams_and_the_status_come_back_though_a_grandchild_holds_the_pipes() {
        let captured =
            shell("sleep 600 & head -c 200000 /dev/zero >&2; echo '$HOME'; exit 7", GENEROUS);
        assert!(matches!(captured.ending, Ending::Exited(status) if status.code() == Some(7)));
        assert_eq!((&captured.stdout[..], captured.stderr.len()), (&b"$HOME\n"[..], 200_000));
    }

    #[test]
    fn time_output_and_memory_are_bounded() {
        assert_eq!(shell("sleep 600", Bounds { time: POLL, ..GENEROUS }).ending, Ending::TimedOut);
        assert_eq!(shell("yes >&2", GENEROUS).ending, Ending::TooMuchOutput);
        assert_eq!(shell("ulimit -d", GENEROUS).stdout, b"1048576\n");
    }
}
