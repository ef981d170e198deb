//! The files that an `#include` or an `import` leads to.

use std::collections::HashSet;

use flawlab_lang::Import;

use super::revision::Revision;
use crate::paths::{distance, folder};

/// A file of C or C++, and every header that it includes, directly or through others.
pub(super) fn included_by(revision: &Revision<'_>, file: usize) -> HashSet<usize> {
    let (mut included, mut unread) = (HashSet::from([file]), vec![file]);
    while let Some(includer) = unread.pop() {
        for Import { module, .. } in revision.imports(includer) {
            // The build's search path is unknown, so the nearest header of that name is taken.
            let candidates = revision.ending_in(module.trim_start_matches(['.', '/']));
            let others = candidates.filter(|&header| header != includer);
            let nearest = others
                .min_by_key(|&header| distance(revision.path(header), revision.path(includer)));
            unread.extend(nearest.filter(|&header| included.insert(header)));
        }
    }
    included
}

/// A file of Java, the others of its package, and those that it imports.
pub(super) fn seen_by_class(revision: &Revision<'_>, file: usize, other: usize) -> bool {
    let path = revision.path(other).trim_end_matches(".java");
    let leads_there = |Import { module, name, .. }: &Import| {
        let module = module.replace('.', "/");
        let is_in_package =
            name.as_deref() == Some("*") && folder(path).ends_with(&format!("{module}/"));
        // A static member and a nested class are imported from the file of their class.
        is_in_package || path.ends_with(&module)
    };
    folder(path) == folder(revision.path(file))
        || is_imported_by_name(revision, file, other)
        || revision.imports(file).iter().any(leads_there)
}

/// Whether a file of Java imports the class of the file `other` by its name.
pub(super) fn is_imported_by_name(revision: &Revision<'_>, file: usize, other: usize) -> bool {
    let Some(path) = revision.path(other).strip_suffix(".java") else { return false };
    let names_it = |Import { module, name, .. }: &Import| {
        name.as_ref()
            .is_some_and(|name| path.ends_with(&format!("{}/{name}", module.replace('.', "/"))))
    };
    revision.imports(file).iter().any(names_it)
}

/// The file of the Python module that `importer` knows by this name, if the project has it.
pub(super) fn python_module(
    revision: &Revision<'_>,
    importer: usize,
    module: &str,
) -> Option<usize> {
    let name = module.trim_start_matches('.');
    let stem = name.replace('.', "/");
    let endings =
        [format!("{stem}.py"), format!("{stem}/__init__.py").trim_start_matches('/').to_owned()];
    if let Some(levels_up) = (module.len() - name.len()).checked_sub(1) {
        let own = folder(revision.path(importer));
        let package = (0..levels_up).fold(own, |inner, _| folder(inner.trim_end_matches('/')));
        return endings.iter().find_map(|ending| revision.file_at(&format!("{package}{ending}")));
    }
    // `import json` does not mean a package's own `json.py`.
    let starts_at_top = |ending: &str, file: usize| {
        let root = revision.path(file).strip_suffix(ending).unwrap_or_default();
        root.is_empty() || revision.file_at(&format!("{root}__init__.py")).is_none()
    };
    let found = endings.iter().flat_map(|ending| {
        revision.ending_in(ending).filter(move |&file| starts_at_top(ending, file))
    });
    found.min_by_key(|&file| distance(revision.path(file), revision.path(importer)))
}

/// The name of `member` within `module`.
pub(super) fn submodule(module: &str, member: &str) -> String {
    if module.ends_with('.') { format!("{module}{member}") } else { format!("{module}.{member}") }
}
