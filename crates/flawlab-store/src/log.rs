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

const LONGEST_LINE: SizeLimit = SizeLimit::TABLE;
/// The most that a power cut can lose. A kill loses nothing.
const SYNC_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Log {
    path: PathBuf,
    /// Made by the first line, so that a process with nothing to say leaves no file.
    file: Option<File>,
    synced: Instant,
    torn: bool,
}

impl Log {
    /// A log named `STEM-….jsonl` in `folder`. Names sort by the time they were made.
    pub fn new(folder: &Path, stem: &str) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = folder.join(format!("{stem}-{now:016x}-{}.jsonl", std::process::id()));
        Self { path, file: None, synced: Instant::now(), torn: false }
    }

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
        if self.synced.elapsed() > SYNC_EVERY {
            file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(())
    }

    /// Reports what a network file system would otherwise hide until the file is closed.
    pub fn sync(&mut self) -> Result<(), StoreError> {
        let synced = self.file.as_ref().map_or(Ok(()), File::sync_data);
        synced.map_err(StoreError::writing(&self.path))
    }
}

/// Passes every entry of every `STEM*.jsonl` in `folder` to `take`, oldest file first. Torn lines
/// are skipped silently; returns the places of whole lines that could not be read.
pub fn read_logs<T: DeserializeOwned>(
    folder: &Path,
    stem: &str,
    mut take: impl FnMut(T),
) -> Result<Vec<String>, StoreError> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(StoreError::reading(folder))? {
        let entry = entry.map_err(StoreError::reading(folder))?;
        let name = entry.file_name();
        if name.to_str().is_some_and(|name| name.starts_with(stem) && name.ends_with(".jsonl")) {
            paths.push(entry.path());
        }
    }
    paths.sort();

    let mut damaged = Vec::new();
    for path in &paths {
        let file = File::open(path).map_err(StoreError::reading(path))?;
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        for number in 1_u64.. {
            line.clear();
            let read = reader.by_ref().take(LONGEST_LINE.0 + 1).read_until(b'\n', &mut line);
            match read.map_err(StoreError::reading(path))? as u64 {
                0 => break,
                length if length > LONGEST_LINE.0 => {
                    let cause = format!("line {number} is over the limit of {LONGEST_LINE}");
                    return Err(StoreError::Damaged { path: path.clone(), cause });
                }
                _ => {}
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
