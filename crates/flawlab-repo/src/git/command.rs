//! Running git.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_process::{Bounds, Ending, Invocation, capture};

use crate::error::{RepoError, Result};

const BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(3600), memory_bytes: u64::MAX, output_bytes: 256 << 20 };
/// A hook that starts flawlab has set these for its own repository.
const INHERITED: [&str; 6] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
];

/// A command that asks no question, and that takes each path and each hash as it is given.
pub(super) fn git() -> Command {
    let mut command = Command::new("git");
    for name in INHERITED {
        command.env_remove(name);
    }
    command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
    command.env("GIT_NO_LAZY_FETCH", "1").args(["--no-replace-objects", "--literal-pathspecs"]);
    command
}

/// The same command, in the bare repository `folder`.
pub(super) fn git_in(folder: &Path) -> Command {
    let mut command = git();
    command.env("GIT_DIR", folder);
    command
}

/// The same command, in the clone whose working tree is `root`. The clone's settings apply there,
/// so it may only resolve names and read objects or the index. Even those could fetch, or ask a
/// file monitor.
pub(super) fn git_in_clone(root: &Path) -> Command {
    let mut command = git_in(&root.join(".git"));
    command.env("GIT_ALLOW_PROTOCOL", "").args(["--no-pager", "-c", "core.fsmonitor="]);
    command
}

/// Runs git, and returns its standard output.
pub(super) fn run(command: impl Into<Invocation>, cancel: &Cancel) -> Result<Vec<u8>> {
    let output =
        capture(command, BOUNDS, &|| cancel.is_cancelled()).map_err(RepoError::GitNotStarted)?;
    match output.ending {
        _ if output.succeeded() => Ok(output.stdout),
        Ending::Cancelled => Err(RepoError::Cancelled),
        Ending::Exited(_) => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            Err(RepoError::GitFailed {
                message: stderr.lines().next().unwrap_or_default().to_owned(),
            })
        }
        _ => Err(RepoError::GitOverLimit),
    }
}

/// Some commands of git answer "no" by failing without a message. That becomes `None`.
pub(super) fn unless_silent<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(RepoError::GitFailed { message }) if message.is_empty() => Ok(None),
        other => other.map(Some),
    }
}
