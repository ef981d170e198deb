//! The forms of a path by which files are compared and shown.

use std::path::{Path, PathBuf};

/// The absolute path, with no links or `..` in it if the file exists.
pub(super) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default()
}

/// The path with no links or `..` in it, and from the current folder if it lies under that.
pub(super) fn short_path(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let here = Path::new(".").canonicalize().unwrap_or_default();
    real.strip_prefix(here).map_or(real.clone(), Path::to_owned)
}

/// The root of the Git repository that holds `path`.
pub(super) fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
