//! The forms of a path by which files are compared and shown, and what its name tells.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use flawlab_lang::Language;
use flawlab_lang::c::{Dialect, is_header};

use crate::BuildContext;

/// The absolute path, with no links or `..` in it as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let path = std::path::absolute(path).unwrap_or_default();
        let real =
            |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
        path.ancestors().skip(1).find_map(real).unwrap_or_else(|| path.clone())
    })
}

/// The path with no links or `..` in it, and from the current folder if it lies under that.
pub(super) fn short_path(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let here = Path::new(".").canonicalize().unwrap_or_default();
    real.strip_prefix(here).map_or(real.clone(), Path::to_owned)
}

/// A real path as it is stored: with `/`, and from `root` if it lies under that.
pub(crate) fn path_from(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// The root of the Git repository that holds `path`.
pub(crate) fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The deepest folder that holds all those `paths` that are files or folders, or else the current one.
pub(super) fn common_folder(paths: &[PathBuf]) -> PathBuf {
    let there = paths.iter().filter(|path| path.is_dir() || path.is_file());
    let folders = there.map(|path| real_path(path)).map(|path| match path.parent() {
        Some(folder) if path.is_file() => folder.to_owned(),
        _ => path,
    });
    let shared = |one: PathBuf, other: PathBuf| {
        one.ancestors().find(|folder| other.starts_with(folder)).unwrap_or(&one).to_owned()
    };
    folders.reduce(shared).unwrap_or_else(|| real_path(Path::new(".")))
}

/// Whether a file of this name is C or C++, and no header.
pub(super) fn is_compiled(path: &Path) -> bool {
    Dialect::of_source_file(path).is_some()
}

/// Whether a file of this name is one that analyzers read. A header is.
pub(crate) fn is_source(path: &Path) -> bool {
    is_compiled(path) || is_header(path) || BuildContext::is_python_file(path)
}

/// Whether a file has one of the usual names for code that is only ever included.
pub(super) fn is_fragment(path: &Path) -> bool {
    let endings = ["def", "inc", "inl", "ipp", "tcc", "tpp"];
    path.extension().is_some_and(|ending| endings.iter().any(|it| ending == *it))
}

/// Whether only other files can show what is wrong with this one, by including it.
pub(super) fn is_included(path: &Path) -> bool {
    !is_compiled(path) && !BuildContext::is_python_file(path)
}

pub(crate) fn language_of(path: &Path, text: &str) -> Language {
    BuildContext::of_file(path, text).language()
}
