//! A project's history, fetched into a bare repository of our own, so that none of its
//! configuration, hooks or filters ever runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use flawlab_core::{Cancel, seed};
use flawlab_process::{Bounds, Ending, Invocation, capture};
use flawlab_store::{Lock, StoreError};

use crate::error::{AuditError, Result, SourceError};

const BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(3600), memory_bytes: u64::MAX, output_bytes: 64 << 20 };
/// Files are checked out exactly as they were committed.
const ATTRIBUTES: &str = "* -text -ident -filter -working-tree-encoding\n";

/// A bare copy of a project's repository, in flawlab's cache.
pub(crate) struct Repository {
    folder: PathBuf,
    cancel: Cancel,
}

impl Repository {
    /// Opens the copy of the repository at `url`, and fetches `commit` if it is missing. Also
    /// returns the full hashes of its first parent and of itself.
    pub fn with_commit(url: &str, commit: &str, cancel: &Cancel) -> Result<(Self, [String; 2])> {
        if !(7..=64).contains(&commit.len()) || !commit.bytes().all(|c| c.is_ascii_hexdigit()) {
            return Err(SourceError::NotAHash { commit: commit.into() }.into());
        }
        let folder = flawlab_store::cache_dir().join("repositories").join(seed::short_hash(url));
        let info = folder.join("info");
        std::fs::create_dir_all(&info).map_err(StoreError::writing(&info))?;
        let _lock = Lock::acquire(&folder.join("flawlab.lock"))?;
        let repository = Self { folder, cancel: cancel.clone() };
        if !info.join("attributes").exists() {
            repository.git(&["init", "--quiet", "--bare", "--template="])?;
            std::fs::write(info.join("attributes"), ATTRIBUTES)
                .map_err(StoreError::writing(&info))?;
        }
        let revisions = repository.revisions(commit).or_else(|_| repository.fetch(url, commit))?;
        Ok((repository, revisions))
    }

    fn revisions(&self, commit: &str) -> Result<[String; 2]> {
        let find = |name: String| self.text(&["rev-parse", "--verify", "--quiet", &name]);
        match (find(format!("{commit}^1")), find(format!("{commit}^{{commit}}"))) {
            (Ok(parent), Ok(fix)) => Ok([parent.trim().to_owned(), fix.trim().to_owned()]),
            _ if self.cancel.is_cancelled() => Err(AuditError::Cancelled),
            (_, Ok(_)) => Err(SourceError::NoParent { commit: commit.into() }.into()),
            _ => Err(SourceError::NoCommit { commit: commit.into() }.into()),
        }
    }

    /// Fetches only the fix and its parent if it can, which takes the whole hash, and else all branches.
    fn fetch(&self, url: &str, commit: &str) -> Result<[String; 2]> {
        // Only a fetch that was killed can have left this, since the lock is ours.
        let _ = std::fs::remove_file(self.folder.join("shallow.lock"));
        let fetch = |depth, refspec| {
            let mut command = self.command();
            command.args([
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-auto-gc",
                depth,
                "--",
                url,
                refspec,
            ]);
            // The address may hold a password.
            self.run(Invocation::logged_as(command, format!("git fetch {depth} {refspec}")))
        };
        let fetched = fetch("--depth=2", commit)
            .or_else(|_| fetch("--depth=2147483647", "+refs/heads/*:refs/heads/*"));
        match fetched {
            Ok(_) => self.revisions(commit),
            Err(AuditError::Source(cause)) => {
                Err(SourceError::NotFetched { cause: cause.into() }.into())
            }
            Err(other) => Err(other),
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        for name in ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(name);
        }
        command.env("GIT_DIR", &self.folder).env("GIT_TERMINAL_PROMPT", "0");
        command.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file").arg("--literal-pathspecs");
        command
    }

    /// Runs git, and returns its standard output.
    fn run(&self, command: impl Into<Invocation>) -> Result<Vec<u8>> {
        let output = capture(command, BOUNDS, &|| self.cancel.is_cancelled())
            .map_err(SourceError::GitNotStarted)?;
        match output.ending {
            _ if output.succeeded() => Ok(output.stdout),
            Ending::Cancelled => Err(AuditError::Cancelled),
            Ending::Exited(_) => {
                let stderr = String::from_utf8_lossy(&output.stderr);
                let message = stderr.lines().next().unwrap_or_default().to_owned();
                Err(SourceError::GitFailed { message }.into())
            }
            _ => Err(SourceError::GitOverLimit.into()),
        }
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.command();
        command.args(arguments);
        self.run(command)
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(arguments)?).into_owned())
    }

    /// The paths of a commit's regular files. Links are left out, since they could lead anywhere.
    pub fn files(&self, commit: &str) -> Result<BTreeSet<String>> {
        let listing = self.text(&["ls-tree", "-r", "-z", commit])?;
        let regular = listing.split('\0').filter(|entry| entry.starts_with("100"));
        Ok(regular.filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned())).collect())
    }

    pub fn read(&self, commit: &str, path: &str) -> Result<Vec<u8>> {
        self.git(&["cat-file", "blob", &format!("{commit}:{path}")])
    }

    pub fn changed_files(&self, [old, fixed]: &[String; 2]) -> Result<Vec<String>> {
        let names = self.text(&["diff-tree", "-r", "-z", "--name-only", old, fixed])?;
        Ok(names.split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn diff(&self, [old, fixed]: &[String; 2]) -> Result<String> {
        self.text(&["diff-tree", "-r", "-p", "--unified=6", old, fixed])
    }

    pub fn grep(&self, commit: &str, pattern: &str) -> Result<String> {
        match self.text(&["grep", "-I", "-n", "-E", "--no-color", "-e", pattern, commit]) {
            // git fails without a message if nothing matches.
            Err(AuditError::Source(SourceError::GitFailed { message })) if message.is_empty() => {
                Ok(String::new())
            }
            found => Ok(found?.replace(&format!("{commit}:"), "")),
        }
    }

    /// Writes a commit's files to `folder`. `git archive` would leave out and rewrite what the
    /// project's attributes name.
    pub fn check_out(&self, commit: &str, folder: &Path) -> Result<()> {
        let mut command = self.command();
        command.env("GIT_INDEX_FILE", folder.with_extension("index")).env("GIT_WORK_TREE", folder);
        command.args(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit]);
        self.run(command).map(drop)
    }
}
