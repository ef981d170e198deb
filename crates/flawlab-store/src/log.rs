//! Append-only JSON Lines, one file for each process.
//!
//! No process ever appends to another's file, so a line torn by a kill stays the last of its
//! file, and processes on different machines can share a folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{SizeLimit, StoreError};

const MAX_LINE: SizeLimit = SizeLimit::TABLE;
/// A power cut loses at most this much of a log. A kill loses nothing.
const SYNC_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
#[error("line {number} is over the limit of {MAX_LINE}")]
struct LineTooLong {
    number: u64,
}

/// One process's file of JSON Lines.
#[derive(Debug)]
pub struct Log {
    path: PathBuf,
    /// The first line creates it, so that a process that logs nothing leaves no file.
    file: Option<File>,
    synced: Instant,
    /// Whether the last write failed, and may have left part of a line.
    torn: bool,
}

impl Log {
    /// Prepares a log named `STEM-….jsonl` in `folder`. Names sort by the time they were made.
    pub fn new(folder: &Path, stem: &str) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = folder.join(format!("{stem}-{now:016x}-{}.jsonl", std::process::id()));
        Self { path, file: None, synced: Instant::now(), torn: false }
    }

    /// Writes `entry` as one line.
    pub fn append(&mut self, entry: &impl Serialize) -> Result<(), StoreError> {
        self.write_line(entry).map_err(StoreError::writing(&self.path))
    }

    fn write_line(&mut self, entry: &impl Serialize) -> io::Result<()> {
        // After a failed write, the next line must not be glued to the fragment.
        let mut line = if self.torn { vec![b'\n'] } else { Vec::new() };
        serde_json::to_writer(&mut line, entry)?;
        line.push(b'\n');
        let file = match &mut self.file {
            Some(file) => file,
            empty => empty.insert(File::options().append(true).create_new(true).open(&self.path)?),
        };
        self.torn = true;
        file.write_all(&line)?;
        self.torn = false;
        if self.synced.elapsed() > SYNC_INTERVAL {
            file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(())
    }

    /// Writes the log to the disk. This reports errors that a network file system would otherwise
    /// hide until the file is closed.
    pub fn sync(&mut self) -> Result<(), StoreError> {
        let Some(file) = &self.file else { return Ok(()) };
        file.sync_data().map_err(StoreError::writing(&self.path))
    }
}

/// Passes every entry of every `STEM*.jsonl` in `folder` to `take`, oldest file first. Torn lines
/// are skipped silently; returns the places of whole lines that could not be read.
pub fn read_logs<T: DeserializeOwned>(
    folder: &Path,
    stem: &str,
    mut take: impl FnMut(T),
) -> Result<Vec<String>, StoreError> {
    let SizeLimit(max_line) = MAX_LINE;
    let mut damaged = Vec::new();
    for path in &log_files(folder, stem)? {
        let file = File::open(path).map_err(StoreError::reading(path))?;
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        for number in 1_u64.. {
            line.clear();
            let read = reader.by_ref().take(max_line + 1).read_until(b'\n', &mut line);
            if read.map_err(StoreError::reading(path))? == 0 {
                break;
            }
            if line.len() as u64 > max_line {
                return Err(StoreError::damaged(path, LineTooLong { number }));
            }
            match serde_json::from_slice(line.trim_ascii()) {
                Ok(entry) => take(entry),
                Err(cause) if cause.is_eof() || !line.ends_with(b"\n") => {}
                Err(_) => damaged.push(format!("{} line {number}", path.display())),
            }
        }
    }
    Ok(damaged)
}

/// The files of the logs in `folder` whose names start with `stem`, the oldest first.
pub fn log_files(folder: &Path, stem: &str) -> Result<Vec<PathBuf>, StoreError> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(StoreError::reading(folder))? {
        let entry = entry.map_err(StoreError::reading(folder))?;
        let name = entry.file_name();
        if name.to_str().is_some_and(|name| name.starts_with(stem) && name.ends_with(".jsonl")) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(folder: &Path) -> (Vec<Vec<String>>, Vec<String>) {
        let mut entries = Vec::new();
        let damaged = read_logs(folder, "log", |entry| entries.push(entry)).unwrap();
        (entries, damaged)
    }

    #[test]
    fn a_log_cut_at_any_byte_keeps_its_whole_lines() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = Log::new(folder.path(), "log");
        log.append(&["first"]).unwrap();
        log.append(&["zwölf\n"]).unwrap();
        let whole = fs::read(&log.path).unwrap();
        let first_line = "[\"first\"]\n".len();
        for length in first_line..whole.len() - 1 {
            fs::write(&log.path, &whole[..length]).unwrap();
            assert_eq!(read(folder.path()), (vec![vec!["first".to_owned()]], vec![]));
        }
    }

    #[test]
    fn a_damaged_line_is_named_and_the_rest_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("log.jsonl"), "[\"a\"]\nnonsense\n[\"b\"]\n").unwrap();
        let (entries, damaged) = read(folder.path());
        assert_eq!(entries, [["a"], ["b"]]);
        assert!(matches!(&damaged[..], [place] if place.ends_with("log.jsonl line 2")));
    }
}
