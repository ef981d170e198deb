//! Running another flawlab, which stores its work when it is asked to stop.

use std::io;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Instant;

use crate::invocation::Invocation;
use crate::output::{LINGER, LineBuffer, POLL, read_in_background};

/// This variable tells a child that [`supervise`] started it.
const SUPERVISED: &str = "FLAWLAB_ATTENDED";

/// Runs the command, and passes on each line of its standard error. Cancelling asks the child to
/// stop, and waits for it.
pub fn supervise(
    command: impl Into<Invocation>,
    is_cancelled: &dyn Fn() -> bool,
    on_line: &mut dyn FnMut(&str),
) -> io::Result<ExitStatus> {
    let mut invocation = command.into();
    invocation.command.env(SUPERVISED, "1").stdin(Stdio::null()).stderr(Stdio::piped());
    let mut child = invocation.spawn()?;
    let chunks = read_in_background(child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?);
    let mut lines = LineBuffer::default();
    let mut on_bytes = |line: &[u8]| on_line(String::from_utf8_lossy(line).trim_end());
    let mut was_asked_to_stop = false;
    loop {
        match chunks.recv_timeout(POLL) {
            Ok(chunk) => lines.push(&chunk, &mut on_bytes),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL),
        }
        if let Some(status) = child.try_wait()? {
            let ended = Instant::now();
            while let Ok(chunk) = chunks.recv_timeout(LINGER)
                && ended.elapsed() < LINGER
            {
                lines.push(&chunk, &mut on_bytes);
            }
            return Ok(status);
        }
        if is_cancelled() && !was_asked_to_stop {
            ask_to_stop(&child);
            was_asked_to_stop = true;
        }
    }
}

#[cfg(unix)]
fn ask_to_stop(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process};
    // It fails only when the child has just ended.
    let _ = kill_process(Pid::from_child(child), Signal::TERM);
}

/// On other systems Ctrl-C reaches the child by itself.
#[cfg(not(unix))]
fn ask_to_stop(_: &Child) {}

/// Makes this process stop when its parent is killed, if [`supervise`] started it.
pub fn follow_parent() {
    #[cfg(target_os = "linux")]
    if std::env::var_os(SUPERVISED).is_some() {
        let _ =
            rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::TERM));
    }
}
