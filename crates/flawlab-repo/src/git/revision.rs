//! One commit of a clone that someone works in, read where it lies.
//!
//! A bare copy takes too long to make for every edit, so git runs in the clone itself. It only
//! resolves names and reads objects there. It never looks at the working tree, so no filter runs,
//! and it may neither fetch nor ask a file monitor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_core::Cancel;

use super::command::{git_in_clone, run, unless_silent};
use super::history::is_hash;
use super::objects::{Lookup, ObjectReaders};
use crate::error::{RepoError, Result};

/// The mode with which a tree names the commit of a submodule.
const SUBMODULE: &str = "160000";

/// The files of a commit, with those of its submodules that are checked out.
pub struct Revision {
    root: PathBuf,
    commit: Option<String>,
    /// By its path in the working tree, each file's index in `clones` and the hash of its content.
    files: BTreeMap<PathBuf, (usize, String)>,
    clones: Vec<(PathBuf, ObjectReaders)>,
    cancel: Cancel,
}

impl Revision {
    /// The hash of the commit that `name` stands for in the clone at `root`, if there is one.
    pub fn resolve(root: &Path, name: &str, cancel: &Cancel) -> Result<Option<String>> {
        let find = |name: &str| {
            let mut command = git_in_clone(root);
            command.args(["rev-parse", "--verify", "--quiet", name]);
            let found = unless_silent(run(command, cancel))?;
            let found = found.map(|hash| String::from_utf8_lossy(&hash).trim().to_owned());
            Ok::<_, RepoError>(found.filter(|hash| is_hash(hash)))
        };
        if name.starts_with('-') {
            return Ok(None);
        }
        // A name such as `:/words` would take a suffix for more of its words.
        find(name)?.map_or(Ok(None), |object| find(&format!("{object}^{{commit}}")))
    }

    /// Opens the commit that `name` stands for. Before the first commit, `HEAD` has no files.
    pub fn named(root: &Path, name: &str, cancel: &Cancel) -> Result<Self> {
        match Self::resolve(root, name, cancel)? {
            None if name != "HEAD" => Err(RepoError::NoCommit { commit: name.to_owned() }),
            commit => Self::open(root, commit, cancel),
        }
    }

    /// Opens the commit with this hash, or with none, a revision that has no files.
    pub fn open(root: &Path, commit: Option<String>, cancel: &Cancel) -> Result<Self> {
        let mut revision = Self {
            root: root.to_owned(),
            commit,
            files: BTreeMap::new(),
            clones: Vec::new(),
            cancel: cancel.clone(),
        };
        if let Some(commit) = revision.commit.clone() {
            revision.add(root, &commit)?;
        }
        Ok(revision)
    }

    fn add(&mut self, root: &Path, commit: &str) -> Result<()> {
        if !is_hash(commit) {
            return Err(RepoError::NotAHash { commit: commit.to_owned() });
        }
        let listing = list(root, commit, &[], &self.cancel)?;
        let clone = self.clones.len();
        self.clones.push((root.to_owned(), ObjectReaders::default()));
        for (fields, path) in entries(&listing) {
            let [mode, _, id] = fields[..] else { continue };
            let path = root.join(path);
            if mode.starts_with("100") {
                self.files.insert(path, (clone, id.to_owned()));
            } else if mode == SUBMODULE && path.join(".git").exists() {
                // Where a shallow submodule lacks the commit, all its files count as new.
                match self.add(&path, id) {
                    Ok(()) | Err(RepoError::GitFailed { .. }) => {}
                    Err(cause) => return Err(cause),
                }
            }
        }
        Ok(())
    }

    /// The top folder of the working tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// The paths of its regular files. They all start with [`Self::root`].
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    /// The size of each file outside the submodules. It is far quicker than reading them all.
    pub fn sizes(&self) -> Result<BTreeMap<PathBuf, u64>> {
        let Some(commit) = &self.commit else { return Ok(BTreeMap::new()) };
        let listing = list(&self.root, commit, &["--long"], &self.cancel)?;
        let size = |(fields, path): (Vec<&str>, _)| {
            Some((self.root.join(path), fields.get(3)?.parse().ok()?))
        };
        Ok(entries(&listing).filter_map(size).collect())
    }

    /// The content that the file had, if it was there.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let Some((clone, id)) = self.files.get(path) else { return Ok(None) };
        let (root, readers) = &self.clones[*clone];
        match readers.look_up(id, || git_in_clone(root))? {
            Lookup::Found { content, .. } => Ok(Some(content)),
            Lookup::Missing | Lookup::Ambiguous => Err(RepoError::MissingObject { id: id.clone() }),
        }
    }
}

fn list(root: &Path, commit: &str, flags: &[&str], cancel: &Cancel) -> Result<Vec<u8>> {
    let mut command = git_in_clone(root);
    command.args(["ls-tree", "-r", "-z", "--full-tree"]).args(flags).arg(commit);
    run(command, cancel)
}

/// The fields and the path of each line of `ls-tree`.
fn entries(listing: &[u8]) -> impl Iterator<Item = (Vec<&str>, PathBuf)> {
    listing.split(|&byte| byte == 0).filter_map(tree_entry)
}

fn tree_entry(entry: &[u8]) -> Option<(Vec<&str>, PathBuf)> {
    let tab = entry.iter().position(|&byte| byte == b'\t')?;
    let head = str::from_utf8(&entry[..tab]).ok()?;
    Some((head.split_whitespace().collect(), path_inside(&entry[tab + 1..])?))
}

/// A forged tree or index can hold a path that leaves its folder, and that one is dropped.
pub(super) fn path_inside(name: &[u8]) -> Option<PathBuf> {
    let path = path_of(name);
    let stays_inside = !name.is_empty()
        && path.components().all(|part| matches!(part, std::path::Component::Normal(_)));
    stays_inside.then_some(path)
}

pub(super) fn path_of(name: &[u8]) -> PathBuf {
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
    #[cfg(not(unix))]
    let name = &*String::from_utf8_lossy(name);
    PathBuf::from(name)
}
