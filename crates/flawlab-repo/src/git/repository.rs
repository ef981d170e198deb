//! A project's history in a bare repository of our own, so that none of its settings, hooks or
//! filters ever runs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use flawlab_core::{Cancel, seed};
use flawlab_process::Invocation;
use flawlab_store::{Lock, StoreError};
use tempfile::TempDir;

use super::command::{git, git_in, run};
use super::history::{Revert, is_hash};
use super::location::Location;
use super::objects::{Lookup, ObjectReaders};
use crate::error::{RepoError, Result};

/// Files are checked out exactly as they were committed.
const ATTRIBUTES: &str = "* -text -ident -filter -working-tree-encoding\n";
/// This depth also completes a copy that was shallow.
const WHOLE_HISTORY: &str = "--depth=2147483647";
const BRANCHES: &str = "+refs/heads/*:refs/heads/*";
/// Where a copy keeps the commit of the default branch.
pub(super) const DEFAULT_BRANCH: &str = "refs/flawlab/head";

/// A bare copy of a project's repository.
pub struct Repository {
    folder: PathBuf,
    pub(super) cancel: Cancel,
    readers: ObjectReaders,
    pub(super) reverts: OnceLock<Vec<Revert>>,
    /// It holds the copy of a clone on this machine.
    scratch: Option<TempDir>,
}

impl Repository {
    fn at(folder: PathBuf, scratch: Option<TempDir>, cancel: &Cancel) -> Self {
        Self {
            folder,
            cancel: cancel.clone(),
            readers: ObjectReaders::default(),
            reverts: OnceLock::new(),
            scratch,
        }
    }

    /// Opens a repository with its whole history. An address is fetched into flawlab's cache, where a
    /// later call fetches only what is new.
    pub fn open(location: &Location, cancel: &Cancel) -> Result<Self> {
        let address = match location {
            Location::Folder(folder) => return Self::borrow(folder, cancel),
            Location::Address(address) => address,
        };
        let (repository, _lock) = Self::in_cache(address, cancel)?;
        repository.fetch(address, WHOLE_HISTORY, &[BRANCHES, "+refs/tags/*:refs/tags/*"])?;
        // A server need not have a default branch.
        let _ = repository.fetch(address, WHOLE_HISTORY, &[&format!("+HEAD:{DEFAULT_BRANCH}")]);
        Ok(repository)
    }

    /// The copy reads the clone's objects where they lie, so it is made in a moment.
    fn borrow(folder: &Path, cancel: &Cancel) -> Result<Self> {
        if !folder.join(".git").exists() && !folder.join("HEAD").exists() {
            return Err(RepoError::NotAClone { folder: folder.to_owned() });
        }
        let scratch = tempfile::Builder::new().prefix("flawlab-").tempdir();
        let scratch = scratch.map_err(StoreError::writing(&std::env::temp_dir()))?;
        let mut command = git();
        command.args(["clone", "--quiet", "--mirror", "--shared", "--template=", "--"]);
        command.args([folder, scratch.path()]);
        run(command, cancel)?;
        write_attributes(scratch.path())?;
        Ok(Self::at(scratch.path().to_owned(), Some(scratch), cancel))
    }

    /// Opens a clone, or the copy of the repository at `url` into which `commit` is fetched. Also
    /// returns the full hashes of its first parent and of itself.
    pub fn with_commit(url: &str, commit: &str, cancel: &Cancel) -> Result<(Self, [String; 2])> {
        check_hash(commit)?;
        if let Ok(Location::Folder(folder)) = Location::parse(url) {
            let clone = Self::borrow(&folder, cancel).map_err(not_fetched)?;
            let revisions = clone.revisions(commit)?;
            return Ok((clone, revisions));
        }
        let (repository, _lock) = Self::in_cache(url, cancel)?;
        if repository.revisions(commit).is_err() {
            // Only the whole hash lets a server send just the commit and its parent.
            repository
                .fetch(url, "--depth=2", &[commit])
                .or_else(|_| repository.fetch(url, WHOLE_HISTORY, &[BRANCHES]))?;
        }
        let revisions = repository.revisions(commit)?;
        Ok((repository, revisions))
    }

    /// Gives what [`Self::with_commit`] does if that needs no fetch.
    pub fn cached(url: &str, commit: &str, cancel: &Cancel) -> Option<(Self, [String; 2])> {
        let folder = Some(cache_folder(url)).filter(|folder| folder.is_dir())?;
        let repository = Self::at(folder, None, cancel);
        let revisions = repository.revisions(commit).ok()?;
        Some((repository, revisions))
    }

    fn in_cache(url: &str, cancel: &Cancel) -> Result<(Self, Lock)> {
        let folder = cache_folder(url);
        std::fs::create_dir_all(&folder).map_err(StoreError::writing(&folder))?;
        let lock = Lock::acquire(&folder.join("flawlab.lock"))?;
        let repository = Self::at(folder, None, cancel);
        if !repository.folder.join("info/attributes").exists() {
            repository.git(&["init", "--quiet", "--bare", "--template="])?;
            write_attributes(&repository.folder)?;
        }
        Ok((repository, lock))
    }

    /// The full hashes of the commit's first parent and of itself.
    pub fn revisions(&self, commit: &str) -> Result<[String; 2]> {
        check_hash(commit)?;
        let find = |name: String| self.text(&["rev-parse", "--verify", "--quiet", &name]);
        match (find(format!("{commit}^1")), find(format!("{commit}^{{commit}}"))) {
            (Ok(parent), Ok(fix)) => Ok([parent.trim().to_owned(), fix.trim().to_owned()]),
            _ if self.cancel.is_cancelled() => Err(RepoError::Cancelled),
            _ if self.scratch.is_some() && self.folder.join("shallow").exists() => {
                Err(RepoError::ShallowClone { commit: commit.into() })
            }
            (_, Ok(_)) => Err(RepoError::NoParent { commit: commit.into() }),
            _ => Err(RepoError::NoCommit { commit: commit.into() }),
        }
    }

    /// The caller holds the copy's lock.
    fn fetch(&self, url: &str, depth: &str, refspecs: &[&str]) -> Result<()> {
        // Only a fetch that was killed can have left this, since the lock is ours.
        let _ = std::fs::remove_file(self.folder.join("shallow.lock"));
        let mut command = self.command();
        command.args([
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-auto-gc",
            "--update-head-ok",
            depth,
            "--",
            url,
        ]);
        command.args(refspecs);
        // The address may hold a password.
        let logged =
            Invocation::logged_as(command, format!("git fetch {depth} {}", refspecs.join(" ")));
        run(logged, &self.cancel).map(drop).map_err(not_fetched)
    }

    pub(super) fn command(&self) -> Command {
        git_in(&self.folder)
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.command();
        command.args(arguments);
        run(command, &self.cancel)
    }

    pub(super) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(arguments)?).into_owned())
    }

    pub(super) fn look_up(&self, name: &str) -> Result<Lookup> {
        if self.cancel.is_cancelled() {
            return Err(RepoError::Cancelled);
        }
        self.readers.look_up(name, || self.command())
    }

    /// The content of the object with this full hash.
    pub fn object(&self, id: &str) -> Result<Vec<u8>> {
        match self.look_up(id)? {
            Lookup::Found { content, .. } => Ok(content),
            Lookup::Missing | Lookup::Ambiguous => Err(RepoError::MissingObject { id: id.into() }),
        }
    }
}

fn cache_folder(url: &str) -> PathBuf {
    flawlab_store::cache_dir().join("repositories").join(seed::short_hash(url))
}

fn check_hash(commit: &str) -> Result<()> {
    if is_hash(commit) { Ok(()) } else { Err(RepoError::NotAHash { commit: commit.into() }) }
}

fn write_attributes(repository: &Path) -> Result<()> {
    let info = repository.join("info");
    let written = std::fs::create_dir_all(&info)
        .and_then(|()| std::fs::write(info.join("attributes"), ATTRIBUTES));
    Ok(written.map_err(StoreError::writing(&info))?)
}

fn not_fetched(cause: RepoError) -> RepoError {
    match cause {
        RepoError::Cancelled => cause,
        _ => RepoError::NotFetched { cause: cause.into() },
    }
}
