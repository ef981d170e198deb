//! How the working tree differs from a commit.
//!
//! Contents are compared, and git's index is never asked. So it makes no difference what has been
//! staged, committed or marked as unchanged since.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use flawlab_core::Cancel;
use flawlab_repo::{RepoError, Revision};
use flawlab_store::{SizeLimit, read_bounded};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::error::ScanError;
use super::included::Included;
use super::includes::{Includes, included_names};
use super::paths::{common_folder, is_fragment, is_source, real_path, repository_of};
use super::project::Target;
use super::selection::Selection;

/// Opens the commit that `name` stands for, in the repository that holds all the `paths`.
pub fn open_revision(
    paths: &[PathBuf],
    name: &str,
    cancel: &Cancel,
) -> Result<Revision, ScanError> {
    let folder = common_folder(paths);
    let Some(root) = repository_of(&folder) else {
        let real = Vec::from_iter(paths.iter().map(|path| real_path(path)));
        let root = real.iter().find_map(|path| repository_of(path));
        let outside =
            root.and_then(|root| Some((root, real.iter().find(|it| !it.starts_with(root))?)));
        return Err(match outside {
            Some((root, path)) => {
                ScanError::OutsideRepository { path: path.clone(), root: root.into() }
            }
            None => ScanError::NoRepository { path: folder },
        });
    };
    Revision::named(root, name, cancel).map_err(|cause| match cause {
        RepoError::NoCommit { commit } => ScanError::NoRevision { name: commit, root: root.into() },
        cause => cause.into(),
    })
}

/// How far a comparison looks beyond the selected files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// It follows no `#include`, and looks for moved code only in files whose size has changed.
    Quick,
    Thorough,
}

/// The differences between a commit and the files on disk. All paths are absolute.
pub struct Changes<'a> {
    pub(super) revision: &'a Revision,
    /// The selected files that the commit lacks.
    added: HashSet<PathBuf>,
    compared: Mutex<HashMap<PathBuf, bool>>,
    /// Those of the commit and those of today. A quick comparison has none.
    includes: Option<[Includes; 2]>,
    /// The first failure to read the commit.
    failure: Mutex<Option<RepoError>>,
    /// How many selected files needed no analysis.
    pub(super) unchanged_files: usize,
}

impl<'a> Changes<'a> {
    /// Takes all out of the selection that can have no new finding, since neither it nor anything
    /// that it includes has changed.
    pub fn narrow(
        revision: &'a Revision,
        selection: &mut Selection,
        depth: Depth,
    ) -> Result<Self, ScanError> {
        let selected =
            selection.targets.iter().map(|target| &target.path).chain(&selection.headers);
        let mut added: HashSet<_> =
            selected.map(|path| real_path(path)).filter(|path| !revision.has(path)).collect();
        for path in generated(revision, &selection.included)? {
            added.remove(path);
        }
        // An old `#include` can mean an added file too, which the old version must then do without.
        let includes = (depth == Depth::Thorough).then(|| {
            let all = || revision.paths().chain(added.iter().map(PathBuf::as_path));
            [Includes::among(all()), Includes::among(all())]
        });
        let (compared, failure) = Default::default();
        let mut changes = Self { revision, added, compared, includes, failure, unchanged_files: 0 };

        let all = std::mem::take(&mut selection.targets);
        selection.targets = all.par_iter().filter(|it| changes.affects(it)).cloned().collect();
        let headers = std::mem::take(&mut selection.headers).into_par_iter();
        selection.headers = headers.filter(|it| changes.has_changed(&real_path(it))).collect();
        changes.unchanged_files = all.len() - selection.targets.len();
        selection.known = all.into_iter().map(|it| (real_path(&it.path), it)).collect();
        changes.check()?;
        Ok(changes)
    }

    /// Fails if any part of the commit could not be read.
    pub(super) fn check(&self) -> Result<(), RepoError> {
        self.failure.lock().take().map_or(Ok(()), Err)
    }

    /// A file's content in the commit. A failure is kept for [`Self::check`].
    pub(super) fn old_content(&self, path: &Path) -> Option<Vec<u8>> {
        self.revision.read(path).unwrap_or_else(|cause| {
            self.failure.lock().get_or_insert(cause);
            None
        })
    }

    pub(super) fn is_added(&self, path: &Path) -> bool {
        self.added.contains(path)
    }

    /// A generated header has no old version, and counts as unchanged.
    pub(super) fn has_changed(&self, path: &Path) -> bool {
        if !self.revision.has(path) {
            return self.added.contains(path);
        }
        if let Some(&known) = self.compared.lock().get(path) {
            return known;
        }
        let has_changed = match (self.old_content(path), current_content(path)) {
            (Some(old), Some(now)) => {
                old != now && !without_returns(&old).eq(without_returns(&now))
            }
            _ => true,
        };
        self.compared.lock().insert(path.to_owned(), has_changed);
        has_changed
    }

    /// The commit's source files and headers that were edited or removed.
    pub(super) fn changed_sources(&self) -> Vec<&'a Path> {
        let holds_code = |path: &&Path| is_source(path) || is_fragment(path);
        let mut sources = Vec::from_iter(self.revision.paths().filter(holds_code));
        // A partial clone may not know the sizes, and then every file is read.
        if !self.follows_includes()
            && let Ok(sizes) = self.revision.sizes()
        {
            let size_now = |path: &Path| path.metadata().ok().map(|file| file.len());
            sources
                .retain(|path| sizes.get(*path).is_none_or(|&size| size_now(path) != Some(size)));
        }
        sources.into_par_iter().filter(|path| self.has_changed(path)).collect()
    }

    /// The target's file, and all that its `#include`s in the commit can mean.
    pub(super) fn read_before(&self, target: &Target) -> BTreeSet<PathBuf> {
        let Some([before, _]) = &self.includes else { return [real_path(&target.path)].into() };
        let read = |path: &Path| self.old_content(path).or_else(|| current_content(path));
        before.reached_from(target.inputs(), &|path| read(path).unwrap_or_default())
    }

    pub(super) fn follows_includes(&self) -> bool {
        self.includes.is_some()
    }

    fn affects(&self, target: &Target) -> bool {
        let read = |path: &Path| current_content(path).unwrap_or_default();
        // A pipe has no old version, and no real path.
        target.content.is_some()
            || self.has_changed(&real_path(&target.path))
            || self.includes.as_ref().is_some_and(|[_, now]| {
                now.reached_from(target.inputs(), &read).iter().any(|path| self.has_changed(path))
            })
    }
}

/// The included files that the commit's code asks for, and that the commit has under no path. The
/// build makes those, so they are not new.
fn generated<'a>(
    revision: &Revision,
    included: &'a Included,
) -> Result<Vec<&'a PathBuf>, RepoError> {
    let mut open = Vec::from_iter(included.iter().filter(|(path, _)| !revision.has(path)));
    let mut generated = Vec::new();
    if open.is_empty() {
        return Ok(generated);
    }
    let committed = Includes::among(revision.paths());
    loop {
        let count = generated.len();
        for (path, includers) in std::mem::take(&mut open) {
            let mut was_included = false;
            for includer in includers {
                let old = revision.read(includer)?.unwrap_or_default();
                was_included = generated.contains(&includer)
                    || included_names(&String::from_utf8_lossy(&old)).any(|it| {
                        Path::new(it.name).file_name() == path.file_name()
                            && committed.named(it.name).next().is_none()
                    });
                if was_included {
                    break;
                }
            }
            if was_included { generated.push(path) } else { open.push((path, includers)) }
        }
        if generated.len() == count {
            return Ok(generated);
        }
    }
}

pub(super) fn current_content(path: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would wait for ever.
    path.is_file().then(|| read_bounded(path, SizeLimit::TEXT).ok())?
}

/// A checkout may have given every line another ending.
fn without_returns(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}
