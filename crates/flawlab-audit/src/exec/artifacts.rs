//! Reading the files that sandboxed code has left.

use std::fs;
use std::io::Read;
use std::path::Path;

const LARGEST_FILE_READ: u64 = 16 << 20;

/// Reads a file if it is a regular one. A link could lead to a file of the user's, and a pipe never
/// ends.
pub(super) fn read_artifact(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(LARGEST_FILE_READ).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Reads the first `most` regular files of a folder, in the order of their names.
pub(super) fn read_artifacts(folder: &Path, most: usize) -> Vec<Vec<u8>> {
    let mut paths = Vec::from_iter(
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()),
    );
    paths.sort();
    paths.iter().filter_map(|path| read_artifact(path)).take(most).collect()
}
