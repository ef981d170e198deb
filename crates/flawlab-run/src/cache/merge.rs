//! Merging files of replies into one table.
//!
//! A file is removed only once a table on the disk holds all of its entries. So a merge may be killed,
//! or run beside another, and at worst leaves an entry in two files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use flawlab_store::{Durability, Lock, StoreError, write_atomically};

use super::files::{FileKind, Lines, ReplyFile, list, unless_gone};
use super::index::{Place, Places, scan};

/// Every process reads all logs when it starts, so there should be no more than this.
const MOST_LOGS: usize = 16;
const MOST_LOG_BYTES: u64 = 16 << 20;

/// Merges the logs if they have grown many or long, unless another process is doing that.
pub(super) fn tidy(folder: &Path) -> Result<(), StoreError> {
    let files = list(folder).map_err(StoreError::reading(folder))?;
    let (tables, mut chosen): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.kind == FileKind::Table);
    let mut bytes = chosen.iter().fold(0, |sum: u64, log| sum.saturating_add(log.bytes));
    if chosen.len() <= MOST_LOGS && bytes <= MOST_LOG_BYTES {
        return Ok(());
    }
    // The lock only saves work, so a file system that has none does without.
    let lock = Lock::try_acquire(&lock_path(folder));
    if matches!(lock, Ok(None)) {
        return Ok(());
    }
    // A table is rewritten only with about as much again, which keeps both the tables and the work few.
    for table in tables {
        if table.bytes / 2 <= bytes {
            bytes = bytes.saturating_add(table.bytes);
            chosen.push(table);
        }
    }
    merge(folder, chosen, 0)
}

/// Merges all files, and leaves out the entries from before `earliest`.
pub(super) fn prune(folder: &Path, earliest: u64) -> Result<(), StoreError> {
    if !folder.is_dir() {
        return Ok(());
    }
    let _lock = Lock::acquire(&lock_path(folder));
    merge(folder, list(folder).map_err(StoreError::reading(folder))?, earliest)
}

/// The time of each entry that counts.
pub(super) fn times(folder: &Path) -> io::Result<Vec<u64>> {
    let paths = Vec::from_iter(list(folder)?.into_iter().map(|file| file.path));
    Ok(latest_entries(&paths)?.into_values().map(|place| place.time).collect())
}

fn lock_path(folder: &Path) -> PathBuf {
    folder.join("merge.lock")
}

fn latest_entries(paths: &[PathBuf]) -> io::Result<Places> {
    let mut places = Places::new();
    for (number, path) in paths.iter().enumerate() {
        if let Some(file) = unless_gone(File::open(path))? {
            scan(&file, number, 0, &mut places)?;
        }
    }
    Ok(places)
}

fn merge(folder: &Path, files: Vec<ReplyFile>, earliest: u64) -> Result<(), StoreError> {
    let mut paths = Vec::new();
    for ReplyFile { path, kind, .. } in files {
        if kind == FileKind::Log {
            let closed = FileKind::Closed.new_path(folder);
            unless_gone(fs::rename(&path, &closed)).map_err(StoreError::writing(&path))?;
            paths.push(closed);
        } else {
            paths.push(path);
        }
    }
    let places = latest_entries(&paths).map_err(StoreError::reading(folder))?;
    let mut kept = Vec::from_iter(places.into_iter().filter(|(_, place)| place.time >= earliest));
    kept.sort_unstable_by_key(|(rank, _)| *rank);
    if !kept.is_empty() {
        write_atomically(&FileKind::Table.new_path(folder), Durability::Synced, |out| {
            for (_, Place { file, offset, .. }) in kept {
                let file = File::open(&paths[file])?;
                out.write_all(
                    Lines::at(&file, offset)?.read()?.ok_or(io::ErrorKind::UnexpectedEof)?,
                )?;
            }
            Ok(())
        })?;
    }
    for path in paths {
        unless_gone(fs::remove_file(&path)).map_err(StoreError::writing(&path))?;
    }
    Ok(())
}
