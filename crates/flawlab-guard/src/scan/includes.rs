//! Which files include which, as far as their text tells.
//!
//! No preprocessor runs, and every branch of an `#if` counts. A name that could mean several files
//! means them all, since one too many only costs time.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// The `#include`s among one version of a project's files. All paths are absolute.
pub(super) struct Includes {
    by_name: HashMap<OsString, Vec<PathBuf>>,
    direct: Mutex<HashMap<PathBuf, Arc<[PathBuf]>>>,
}

impl Includes {
    pub fn among<'a>(files: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for file in files {
            by_name
                .entry(file.file_name().unwrap_or_default().into())
                .or_default()
                .push(file.into());
        }
        Self { by_name, direct: Mutex::default() }
    }

    /// The `files`, and all that they include at any depth. `read` gives a file's content.
    pub fn reached_from(
        &self,
        files: Vec<PathBuf>,
        read: &dyn Fn(&Path) -> Vec<u8>,
    ) -> BTreeSet<PathBuf> {
        let (mut reached, mut open) = (BTreeSet::from_iter(files.clone()), files);
        while let Some(file) = open.pop() {
            let known = self.direct.lock().get(&file).cloned();
            let included = known.unwrap_or_else(|| {
                let text = read(&file);
                let text = String::from_utf8_lossy(&text);
                let names = included_names(&text).map(|included| included.name);
                let found: Arc<[_]> = names.flat_map(|name| self.resolve(&file, name)).collect();
                self.direct.lock().insert(file, Arc::clone(&found));
                found
            });
            for path in included.iter() {
                if !reached.contains(path) {
                    reached.insert(path.clone());
                    open.push(path.clone());
                }
            }
        }
        reached
    }

    /// The known files whose paths end in the name.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &PathBuf> {
        let parts = Path::new(name).components();
        let ending: PathBuf = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
        let namesakes = ending.file_name().and_then(|name| self.by_name.get(name));
        namesakes.into_iter().flatten().filter(move |path| path.ends_with(&ending))
    }

    fn resolve(&self, includer: &Path, name: &str) -> Vec<PathBuf> {
        // A generated header is in no list of the project's files.
        let beside = includer.with_file_name(name).canonicalize().ok();
        self.named(name).cloned().chain(beside).collect()
    }
}

/// A file's name as a directive gives it.
pub(super) struct IncludedName<'a> {
    pub name: &'a str,
    /// Whether it stands in quotes, as the names of a project's own files do.
    pub is_quoted: bool,
}

/// The files that a text includes, or asks for with `__has_include`.
pub(super) fn included_names(text: &str) -> impl Iterator<Item = IncludedName<'_>> {
    text.lines().filter_map(|line| {
        let directive =
            line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#')?.trim_start();
        let rest = directive.strip_prefix("include").or_else(|| directive.strip_prefix("import"));
        let rest = rest.or_else(|| Some(directive.split_once("__has_include")?.1))?;
        let rest = &rest[rest.find(['"', '<'])?..];
        let name = rest[1..].split(['"', '>']).next()?;
        Some(IncludedName { name, is_quoted: rest.starts_with('"') })
    })
}
