//! `flawlab cache`: how much room the cache takes, and pruning it.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use flawlab_core::{counted, printable};
use flawlab_request::Choice;
use flawlab_request::cache::{CachePart, PruneRequest};
use flawlab_run::ReplyStore;
use flawlab_store::{StoreError, cache_dir};
use serde::Serialize;
use walkdir::WalkDir;

use crate::error::CommandError;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// The room that each part of the cache takes. `Display` gives what the command prints.
#[derive(Serialize)]
pub struct CacheSize {
    /// The folder of the cache.
    pub folder: String,
    /// The parts that can be pruned, and then `other`.
    pub parts: Vec<PartSize>,
}

/// The room that one part of the cache takes.
#[derive(Serialize)]
pub struct PartSize {
    /// Its name.
    pub part: &'static str,
    /// How many files it has.
    pub files: u64,
    /// The sum of their lengths.
    pub bytes: u64,
}

/// What pruning removed. `Display` gives what the command prints.
#[derive(Serialize)]
pub struct Pruned {
    /// Whether it was only counted.
    pub dry_run: bool,
    /// The parts that were named.
    pub parts: Vec<PrunedPart>,
}

/// What pruning removed from one part.
#[derive(Serialize)]
pub struct PrunedPart {
    /// Its name.
    pub part: &'static str,
    /// An entry is a reply, a function's activations, a file's analysis, or all of one repository.
    pub entries: usize,
    /// The bytes that the part takes now.
    pub bytes_left: u64,
}

/// Measures each part of the cache.
pub fn size() -> CacheSize {
    let root = cache_dir();
    let mut other = size_of("other", std::slice::from_ref(&root));
    let mut parts = Vec::new();
    for (name, part) in CachePart::choices() {
        let size = size_of(name, &folders(&root, part));
        other.files = other.files.saturating_sub(size.files);
        other.bytes = other.bytes.saturating_sub(size.bytes);
        parts.push(size);
    }
    parts.push(other);
    CacheSize { folder: root.display().to_string(), parts }
}

/// Removes the entries of the named parts that are old enough.
pub fn prune(request: &PruneRequest) -> Result<Pruned, CommandError> {
    let (root, now) = (cache_dir(), SystemTime::now());
    // Another machine's clock may be ahead, so "all" reaches into the future.
    let before = request.older_than.map_or(now + DAY * 366, |days| now - DAY * days.into());
    let mut parts = Vec::new();
    for (name, part) in CachePart::choices() {
        if !request.parts.contains(&part) {
            continue;
        }
        let entries = if part == CachePart::Replies {
            let store = ReplyStore::new(&root);
            let count = store.count_before(before)?;
            if !request.dry_run {
                store.remove_before(before)?;
            }
            count
        } else {
            let old = entries_before(&root, part, before);
            for entry in old.iter().filter(|_| !request.dry_run) {
                let removed =
                    if entry.is_dir() { fs::remove_dir_all(entry) } else { fs::remove_file(entry) };
                removed.map_err(StoreError::writing(entry))?;
            }
            old.len()
        };
        let bytes_left = size_of(name, &folders(&root, part)).bytes;
        parts.push(PrunedPart { part: name, entries, bytes_left });
    }
    Ok(Pruned { dry_run: request.dry_run, parts })
}

fn folders(root: &Path, part: CachePart) -> Vec<PathBuf> {
    match part {
        CachePart::Replies => ReplyStore::FOLDERS.map(|name| root.join(name)).into(),
        CachePart::Activations => vec![root.join("activations-v1")],
        _ => vec![root.join(part.choice_name())],
    }
}

/// A walk follows no link below its start.
fn files_in(path: &Path) -> impl Iterator<Item = fs::Metadata> {
    let entries = WalkDir::new(path).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file)
}

fn size_of(part: &'static str, folders: &[PathBuf]) -> PartSize {
    let lengths = folders.iter().flat_map(|folder| files_in(folder)).map(|file| file.len());
    let (files, bytes) = lengths.fold((0, 0), |(files, bytes), length| (files + 1, bytes + length));
    PartSize { part, files, bytes }
}

/// Only what is named by a key counts, since `FLAWLAB_CACHE` may be a folder with the user's own `builds`.
fn entries_before(root: &Path, part: CachePart, before: SystemTime) -> Vec<PathBuf> {
    // The digits of each name on the way to an entry, from the entry upwards.
    let digits: &[usize] = match part {
        CachePart::Builds | CachePart::Repositories => &[16],
        _ => &[62, 2],
    };
    let is_key = |path: &PathBuf| {
        path.iter().rev().zip(digits).all(|(name, digits)| {
            name.len() == *digits && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
        })
    };
    let is_old = |path: &PathBuf| {
        let latest = files_in(path).filter_map(|file| file.modified().ok()).max();
        latest.or_else(|| path.metadata().ok()?.modified().ok()).is_some_and(|time| time < before)
    };
    let walk = |folder| WalkDir::new(folder).min_depth(digits.len()).max_depth(digits.len());
    let entries = folders(root, part).into_iter().flat_map(walk).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(is_key).filter(is_old).collect()
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

impl fmt::Display for CacheSize {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.parts.iter().map(|part| part.bytes).sum();
        writeln!(out, "The cache in {} holds {}.\n", printable(&self.folder), megabytes(all))?;
        for PartSize { part, files, bytes } in &self.parts {
            writeln!(out, "{part:<14}{:>12}  {}", megabytes(*bytes), counted(files, "file"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Pruned {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for PrunedPart { part, entries, bytes_left } in &self.parts {
            let (entries, left) = (counted(entries, "entry"), megabytes(*bytes_left));
            if self.dry_run {
                writeln!(out, "{part}: {entries} would be removed")?;
            } else {
                writeln!(out, "{part}: {entries} removed, {left} left")?;
            }
        }
        Ok(())
    }
}
