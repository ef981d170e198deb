//! Running another flawlab, which stores its work when it is asked to stop.

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::RecvTimeoutError;

use crate::{LINGER, POLL, read_in_background};

const ATTENDED: &str = "FLAWLAB_ATTENDED";

/// Passes on each line of the child's stderr. A cancel asks the child to stop, and waits for it.
pub fn attend(
    mut command: Command,
    is_cancelled: &dyn Fn() -> bool,
    take_line: &mut dyn FnMut(&str),
) -> io::Result<ExitStatus> {
    let mut child =
        command.env(ATTENDED, "1").stdin(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let chunks = read_in_background(child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?);
    let (mut line, mut is_told) = (Vec::new(), false);
    let mut take = |chunk: &[u8]| {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                take_line(String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end());
            }
        }
    };
    loop {
        match chunks.recv_timeout(POLL) {
            Ok(chunk) => take(&chunk),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL),
        }
        if let Some(status) = child.try_wait()? {
            let ended = std::time::Instant::now();
            while let Ok(chunk) = chunks.recv_timeout(LINGER)
                && ended.elapsed() < LINGER
            {
                take(&chunk);
            }
            return Ok(status);
        }
        if is_cancelled() && !std::mem::replace(&mut is_told, true) {
            // It fails only when the child has just ended. Elsewhere, Ctrl-C reaches the child itself.
            #[cfg(unix)]
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::TERM,
            );
        }
    }
}

/// For the child of [`attend`] to call, so that a kill of its parent stops it too.
pub fn follow_parent() {
    #[cfg(target_os = "linux")]
    if std::env::var_os(ATTENDED).is_some() {
        let _ =
            rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::TERM));
    }
}
