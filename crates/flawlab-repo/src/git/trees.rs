//! The files of a commit, and how two commits differ.

use std::collections::BTreeSet;
use std::path::Path;

use super::command::{run, unless_silent};
use super::repository::Repository;
use crate::error::Result;

/// One version of a regular file. Links are left out everywhere, since they could lead anywhere.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Blob {
    pub path: String,
    /// The hash of its content.
    pub id: String,
}

/// A file that differs between two commits. A renamed one has two paths.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

fn is_regular(mode: &str) -> bool {
    mode.trim_start_matches(':').starts_with("100")
}

impl Repository {
    pub fn blobs(&self, commit: &str) -> Result<Vec<Blob>> {
        let listing = self.text(&["ls-tree", "-r", "-z", commit])?;
        let blob = |entry: &str| {
            let (head, path) = entry.split_once('\t')?;
            Some(Blob { path: path.to_owned(), id: head.rsplit(' ').next()?.to_owned() })
        };
        Ok(listing.split('\0').filter(|entry| is_regular(entry)).filter_map(blob).collect())
    }

    /// The paths of a commit's regular files.
    pub fn files(&self, commit: &str) -> Result<BTreeSet<String>> {
        Ok(self.blobs(commit)?.into_iter().map(|blob| blob.path).collect())
    }

    pub fn read(&self, commit: &str, path: &str) -> Result<Vec<u8>> {
        self.git(&["cat-file", "blob", &format!("{commit}:{path}")])
    }

    pub fn file_changes(&self, [old, new]: [&str; 2]) -> Result<Vec<FileChange>> {
        let listing = self.text(&["diff-tree", "-r", "-z", "--find-renames", old, new])?;
        let mut fields = listing.split('\0');
        let next_change = || {
            let [old_mode, new_mode, old_id, new_id, status] =
                Vec::from_iter(fields.next()?.split(' '))[..]
            else {
                return None;
            };
            let old_path = fields.next()?;
            let new_path = if status.starts_with('R') { fields.next()? } else { old_path };
            let blob = |mode, path: &str, id: &str| {
                is_regular(mode).then(|| Blob { path: path.into(), id: id.into() })
            };
            Some(FileChange {
                before: blob(old_mode, old_path, old_id),
                after: blob(new_mode, new_path, new_id),
            })
        };
        Ok(std::iter::from_fn(next_change).collect())
    }

    pub fn diff(&self, [old, fixed]: &[String; 2]) -> Result<String> {
        self.text(&["diff-tree", "-r", "-p", "--unified=6", old, fixed])
    }

    pub fn grep(&self, commit: &str, pattern: &str) -> Result<String> {
        let found = self.text(&["grep", "-I", "-n", "-E", "--no-color", "-e", pattern, commit]);
        Ok(unless_silent(found)?.unwrap_or_default().replace(&format!("{commit}:"), ""))
    }

    /// Writes a commit's files to `folder`. `git archive` would leave out and rewrite what the
    /// project's attributes name. Files that a partial clone lacks are left out.
    pub fn check_out(&self, commit: &str, folder: &Path) -> Result<()> {
        let in_folder = |arguments: &[&str]| {
            let mut command = self.command();
            command.current_dir(folder).env("GIT_WORK_TREE", folder);
            command.env("GIT_INDEX_FILE", folder.with_extension("index")).args(arguments);
            run(command, &self.cancel).map(drop)
        };
        in_folder(&["read-tree", "--reset", "--no-recurse-submodules", commit])?;
        let listing = self.text(&["ls-tree", "-r", "-z", "--long", commit])?;
        let entries = listing.split('\0').filter_map(|entry| entry.split_once('\t'));
        for (_, path) in entries.filter(|(head, _)| head.ends_with(" BAD")) {
            in_folder(&["update-index", "--force-remove", "--", path])?;
        }
        in_folder(&["checkout-index", "--all", "--force"])
    }
}
