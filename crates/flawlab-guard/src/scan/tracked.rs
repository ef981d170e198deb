//! Finding the files that git tracks, although a `.gitignore` matches them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use flawlab_core::Cancel;
use ignore::WalkBuilder;
use tracing::debug;

use super::paths::{is_source, real_path, repository_of};

/// The tracked sources under `root` that a walk has missed. `walked` holds the folders and files
/// that it has seen. All these paths start with `root`.
pub(super) fn missed_by_walk(
    root: &Path,
    walked: &[PathBuf],
) -> Result<Vec<PathBuf>, ignore::Error> {
    let top = real_path(root);
    let inner = walked.iter().filter(|path| path.join(".git").exists()).map(|it| real_path(it));
    let repositories: HashSet<_> = inner.chain(repository_of(&top).map(Path::to_owned)).collect();
    let seen: HashSet<_> = walked.iter().collect();
    let mut wanted = HashSet::new();
    for repository in repositories {
        // A scan needs no git, and without it only the patterns can tell.
        let tracked = flawlab_repo::tracked_files(&repository, &Cancel::default());
        let tracked = tracked.inspect_err(|cause| debug!("{cause}")).unwrap_or_default();
        let inside =
            tracked.iter().filter_map(|path| Some(root.join(path.strip_prefix(&top).ok()?)));
        for path in inside.filter(|path| is_source(path) && !seen.contains(path)) {
            wanted.extend(path.ancestors().map(Path::to_owned));
        }
    }
    // Another walk, to just these files, still leaves out what is hidden or in an `.ignore`.
    let mut walk = WalkBuilder::new(root);
    walk.git_ignore(false).git_exclude(false).git_global(false);
    walk.filter_entry(move |entry| wanted.contains(entry.path()));
    let paths = walk.build().map(|entry| entry.map(ignore::DirEntry::into_path));
    let mut paths = paths.collect::<Result<Vec<_>, _>>()?;
    paths.retain(|path| !seen.contains(path));
    Ok(paths)
}
