//! Carrying over the replies of format 1, which has a file for each, such as `replies-v1/KE/Y.json`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use flawlab_store::{Durability, SizeLimit, StoreError, is_sha256, read_bounded, write_atomically};

use super::files::{Entry, FileKind, microseconds, unless_gone};

pub(super) const FOLDER: &str = "replies-v1";

/// Moves the replies into logs in `target`. It takes one subfolder at a time, so that it needs little
/// room beyond what it frees. Those from before `earliest` are only removed.
pub(super) fn carry_over(root: &Path, target: &Path, earliest: u64) -> Result<(), StoreError> {
    let old = root.join(FOLDER);
    for folder in paths_in(&old)?.into_iter().filter(|path| path.is_dir()) {
        let (mut lines, mut carried) = (Vec::new(), Vec::new());
        for path in paths_in(&folder)? {
            let Some(key) = key_of(&path) else { continue };
            let line =
                unless_gone(line_of(&path, &key, earliest)).map_err(StoreError::reading(&path))?;
            lines.extend(line.into_iter().flatten());
            carried.push(path);
        }
        if !lines.is_empty() {
            let log = FileKind::Closed.new_path(target);
            write_atomically(&log, Durability::Synced, |out| out.write_all(&lines))?;
        }
        for path in carried {
            unless_gone(fs::remove_file(&path)).map_err(StoreError::writing(&path))?;
        }
        // A folder that holds anything else stays.
        let _ = fs::remove_dir(folder);
    }
    let _ = fs::remove_dir(old);
    Ok(())
}

/// Reads a reply that could not be carried over, as on a disk that is full or read-only.
pub(super) fn read(root: &Path, key: &str) -> Option<String> {
    let (first, rest) = key.split_at_checked(2)?;
    let path = root.join(FOLDER).join(first).join(format!("{rest}.json"));
    String::from_utf8(read_bounded(&path, SizeLimit::TABLE).ok()?).ok()
}

/// When each reply was stored.
pub(super) fn times(root: &Path) -> Result<Vec<u64>, StoreError> {
    let mut times = Vec::new();
    for folder in paths_in(&root.join(FOLDER))?.into_iter().filter(|path| path.is_dir()) {
        let replies = paths_in(&folder)?.into_iter().filter(|path| key_of(path).is_some());
        times.extend(replies.filter_map(|path| time_of(&path).ok()));
    }
    Ok(times)
}

fn time_of(path: &Path) -> io::Result<u64> {
    Ok(microseconds(fs::metadata(path)?.modified()?))
}

fn paths_in(folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>());
    Ok(unless_gone(paths).map_err(StoreError::reading(folder))?.unwrap_or_default())
}

fn key_of(path: &Path) -> Option<String> {
    let first = path.parent()?.file_name()?.to_str()?;
    let rest = path.file_name()?.to_str()?.strip_suffix(".json")?;
    Some(format!("{first}{rest}")).filter(|key| is_sha256(key))
}

/// A file that a power cut has left empty or damaged gives no line.
fn line_of(path: &Path, key: &str, earliest: u64) -> io::Result<Vec<u8>> {
    let time = time_of(path)?;
    if time < earliest {
        return Ok(Vec::new());
    }
    match serde_json::from_slice(&fs::read(path)?) {
        Ok(reply) => Entry { key, time, reply }.line(),
        Err(_) => Ok(Vec::new()),
    }
}
