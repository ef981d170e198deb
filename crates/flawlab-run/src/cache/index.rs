//! Finding an entry. Logs are indexed in memory, and tables are searched on disk.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::files::{Entry, FileKind, Lines, list, rank};

/// Below this many bytes, a table is read line by line.
const SCANNED_BYTES: u64 = 4096;

/// Where an entry is.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    /// The number of its file.
    pub file: usize,
    pub offset: u64,
    pub time: u64,
}

/// The latest entry for each key.
pub(super) type Places = HashMap<u128, Place>;

/// Notes the entries of a file from `offset` on, and returns where its whole lines end.
pub(super) fn scan(
    opened: &File,
    file: usize,
    offset: u64,
    places: &mut Places,
) -> io::Result<u64> {
    let mut lines = Lines::at(opened, offset)?;
    loop {
        let offset = lines.offset;
        let Some(line) = lines.read()? else { return Ok(offset) };
        if let Some(Entry { key, time, .. }) = Entry::parse(line)
            && let Some(rank) = rank(key)
            && places.get(&rank).is_none_or(|earlier| earlier.time <= time)
        {
            places.insert(rank, Place { file, offset, time });
        }
    }
}

/// What this process has seen of the files. An error may mean only that they were merged since.
#[derive(Debug, Default)]
pub(super) struct Index {
    /// Each log, and how far it was read. They are not kept open, since a cluster makes hundreds.
    logs: Vec<(PathBuf, u64)>,
    places: Places,
    /// Each table, and its size.
    tables: Vec<(File, u64)>,
}

impl Index {
    /// Takes in what was stored since the last call.
    pub fn catch_up(&mut self, folder: &Path) -> io::Result<()> {
        let files = list(folder)?;
        if !self.logs.iter().all(|(log, _)| files.iter().any(|file| file.path == *log)) {
            *self = Self::default();
        }
        self.tables.clear();
        for file in files {
            if file.kind == FileKind::Table {
                self.tables.push((File::open(&file.path)?, file.bytes));
                continue;
            }
            let known = self.logs.iter().position(|(log, _)| *log == file.path);
            let number = known.unwrap_or_else(|| {
                self.logs.push((file.path, 0));
                self.logs.len() - 1
            });
            let (log, read) = &mut self.logs[number];
            if *read < file.bytes {
                *read = scan(&File::open(log)?, number, *read, &mut self.places)?;
            }
        }
        Ok(())
    }

    /// The JSON of the latest reply under this key.
    pub fn find(&self, key: &str) -> io::Result<Option<String>> {
        let Some(rank) = rank(key) else { return Ok(None) };
        let mut found = Vec::new();
        if let Some(Place { file, offset, .. }) = self.places.get(&rank) {
            let log = File::open(&self.logs[*file].0)?;
            found.extend(Lines::at(&log, *offset)?.read()?.map(<[u8]>::to_vec));
        }
        for (table, bytes) in &self.tables {
            found.extend(search(table, *bytes, rank)?);
        }
        let entries = found.iter().filter_map(|line| Entry::parse(line));
        let latest = entries.filter(|entry| entry.key == key).max_by_key(|entry| entry.time);
        Ok(latest.map(|entry| entry.reply.get().to_owned()))
    }
}

/// Finds the line with this rank by bisection.
fn search(table: &File, bytes: u64, wanted: u128) -> io::Result<Option<Vec<u8>>> {
    let rank_of = |line: &[u8]| rank(Entry::parse(line)?.key);
    // A line starts at `low`, and none before it is the wanted one.
    let (mut low, mut high) = (0, bytes);
    while high.saturating_sub(low) > SCANNED_BYTES {
        let middle = low.midpoint(high);
        let mut lines = Lines::at(table, middle)?;
        lines.read()?;
        match lines.read()?.and_then(rank_of) {
            Some(rank) if rank < wanted => low = lines.offset,
            _ => high = middle,
        }
    }
    let mut lines = Lines::at(table, low)?;
    while let Some(line) = lines.read()? {
        match rank_of(line) {
            Some(rank) if rank == wanted => return Ok(Some(line.to_vec())),
            Some(rank) if rank > wanted => break,
            _ => {}
        }
    }
    Ok(None)
}
