//! Finding the code that only an `#include` leads to, such as `table.inc` or a hidden header.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::changes::current_content;
use super::includes::{Includes, included_names};
use super::paths::real_path;
use super::project::Target;
use super::selection::Selection;
use crate::BuildContext;

/// Files that were not selected, each with the files that include it. All paths are real ones.
pub(super) type Included = BTreeMap<PathBuf, Vec<PathBuf>>;

/// The project's files that the selected ones include by quotes, at any depth, unless excluded.
pub(super) fn included_by(selection: &Selection) -> Included {
    let with_folders = |target: &Target| {
        let folders = target.commands.iter().flat_map(|command| command.include_folders());
        (real_path(&target.path), Arc::<[PathBuf]>::from_iter(folders))
    };
    let headers = selection.headers.par_iter().map(|it| with_folders(&selection.target(it)));
    let mut open: Vec<_> = selection.targets.par_iter().map(with_folders).chain(headers).collect();
    let selected: HashSet<_> = open.iter().map(|(path, _)| path.clone()).collect();
    let known = Includes::among(selected.iter().map(PathBuf::as_path));
    let is_wanted = |path: &PathBuf| {
        !selected.contains(path)
            && path.ancestors().any(|folder| selection.roots.contains(folder))
            && !BuildContext::is_python_file(path)
            && !selection.exclusions.excludes(path)
    };
    open.retain(|(path, _)| !BuildContext::is_python_file(path));
    let mut included = Included::new();
    while !open.is_empty() {
        let found = open.par_iter().map(|(path, folders)| quoted_in(path, folders, &known));
        let found: Vec<_> = found.collect();
        for ((includer, folders), paths) in std::mem::take(&mut open).into_iter().zip(found) {
            for path in paths.into_iter().filter(is_wanted) {
                if !included.contains_key(&path) {
                    open.push((path.clone(), Arc::clone(&folders)));
                }
                included.entry(path).or_default().push(includer.clone());
            }
        }
    }
    included
}

fn quoted_in(file: &Path, folders: &[PathBuf], known: &Includes) -> Vec<PathBuf> {
    let content = current_content(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&content);
    let find = |name: &str| {
        // Most names mean a header that is selected anyway, and trying every folder is slow.
        let folders = if known.named(name).next().is_some() { &[] } else { folders };
        let elsewhere = folders.iter().map(|folder| folder.join(name));
        [file.with_file_name(name)].into_iter().chain(elsewhere).find(|path| path.is_file())
    };
    let quoted = included_names(&text).filter(|included| included.is_quoted);
    quoted.filter_map(|included| find(included.name)).map(|path| real_path(&path)).collect()
}
