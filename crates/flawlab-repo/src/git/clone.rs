//! What a clone that someone works in says of its own files and working trees.

use std::path::{Path, PathBuf};

use flawlab_core::Cancel;

use super::command::{git_in_clone, run};
use super::revision::{path_inside, path_of};
use crate::error::Result;

/// The files in the index of the clone at `root`. Their paths all start with `root`.
pub fn tracked_files(root: &Path, cancel: &Cancel) -> Result<Vec<PathBuf>> {
    // This lists the index and opens no file of the working tree, so no filter runs.
    let mut command = git_in_clone(root);
    command.current_dir(root).env("GIT_WORK_TREE", root).args(["ls-files", "--cached", "-z"]);
    let listing = run(command, cancel)?;
    Ok(listing.split(|&byte| byte == 0).filter_map(path_inside).map(|it| root.join(it)).collect())
}

/// The folder that holds the commits of the clone at `root`. All its working trees have the same.
pub fn shared_folder(root: &Path, cancel: &Cancel) -> Result<PathBuf> {
    let mut command = git_in_clone(root);
    command.current_dir(root).args(["rev-parse", "--git-common-dir"]);
    let folder = root.join(path_of(run(command, cancel)?.trim_ascii_end()));
    Ok(folder.canonicalize().unwrap_or(folder))
}
