//! The files of replies. Each line of one is an entry.
//!
//! A process appends only to a *log* of its own, so processes on several machines need no lock. Logs are
//! merged into *tables*, which are sorted by key and never change. No name is ever used twice.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use flawlab_core::seed;
use flawlab_store::SizeLimit;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// One line of a file. This is a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry<'a> {
    pub key: &'a str,
    /// When it was stored, in microseconds since 1970. Of two entries with one key, the later counts.
    pub time: u64,
    #[serde(borrow)]
    pub reply: &'a RawValue,
}

impl<'a> Entry<'a> {
    /// Gives `None` for a line that is damaged.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    pub fn line(&self) -> io::Result<Vec<u8>> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        Ok(line)
    }
}

/// The first half of a key, by which entries are indexed and sorted.
pub(super) fn rank(key: &str) -> Option<u128> {
    u128::from_str_radix(key.get(..32)?, 16).ok()
}

pub(super) fn microseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum FileKind {
    Log,
    /// A log that a merge has taken from its writer.
    Closed,
    Table,
}

impl FileKind {
    /// Only a name that [`Self::new_path`] could give has a kind, since a merge removes such files.
    fn of(path: &Path) -> Option<Self> {
        let (kind, hash) = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.split_once('-')?;
        let is_hash = hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        kind.parse().ok().filter(|_| is_hash)
    }

    pub fn new_path(self, folder: &Path) -> PathBuf {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let made = MADE.fetch_add(1, Ordering::Relaxed);
        let unique = format!("{} {made} {:?}", std::process::id(), SystemTime::now());
        folder.join(format!("{self}-{}.jsonl", seed::short_hash(&unique)))
    }
}

pub(super) struct ReplyFile {
    pub path: PathBuf,
    pub kind: FileKind,
    pub bytes: u64,
}

/// The folder's files of replies, the smallest first. Another user's private file is left out.
pub(super) fn list(folder: &Path) -> io::Result<Vec<ReplyFile>> {
    let mut files = Vec::new();
    for entry in unless_gone(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        let path = entry.path();
        let is_other = entry.file_type().is_ok_and(|found| !found.is_file());
        let Some(kind) = FileKind::of(&path).filter(|_| !is_other) else { continue };
        match unless_gone(File::open(&path).and_then(|file| file.metadata())) {
            // One that has just gone stays in the list, so that its reader learns of the merge.
            Ok(found) => {
                let bytes = found.map_or(u64::MAX, |found| found.len());
                files.push(ReplyFile { path, kind, bytes });
            }
            Err(cause) => tracing::debug!("cannot read {}: {cause}", path.display()),
        }
    }
    files.sort_by_key(|file| file.bytes);
    Ok(files)
}

/// Another process may merge or prune a file away at any moment.
pub(super) fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if is_gone(&cause) => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn is_gone(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle)
}

/// The lines of a file from some offset on.
pub(super) struct Lines<'a> {
    reader: BufReader<&'a File>,
    line: Vec<u8>,
    /// Where the next line starts.
    pub offset: u64,
}

impl<'a> Lines<'a> {
    pub fn at(mut file: &'a File, offset: u64) -> io::Result<Self> {
        file.seek(SeekFrom::Start(offset))?;
        Ok(Self { reader: BufReader::new(file), line: Vec::new(), offset })
    }

    /// A last line without its end is not given, since it is still being written or was cut by a kill.
    pub fn read(&mut self) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        self.reader.by_ref().take(SizeLimit::TABLE.0).read_until(b'\n', &mut self.line)?;
        if !self.line.ends_with(b"\n") {
            return Ok(None);
        }
        self.offset += self.line.len() as u64;
        Ok(Some(&self.line))
    }
}

/// The log of this process.
#[derive(Debug, Default)]
pub(super) struct OwnLog {
    path: Option<PathBuf>,
    /// Whether the last write failed, and may have left part of a line.
    is_torn: bool,
}

impl OwnLog {
    /// A merge renames a log before it reads it. So a line is safe if the log still has its name after
    /// the write, and else it goes into a new log.
    pub fn append(&mut self, folder: &Path, line: &[u8]) -> io::Result<()> {
        loop {
            let path = match &mut self.path {
                Some(path) => path,
                none => {
                    fs::create_dir_all(folder)?;
                    let path = FileKind::Log.new_path(folder);
                    File::create_new(&path)?;
                    none.insert(path)
                }
            };
            let start = if std::mem::replace(&mut self.is_torn, true) { &b"\n"[..] } else { b"" };
            let log = File::options().append(true).open(&path);
            let written = log.and_then(|mut log| log.write_all(&[start, line].concat()));
            // Opening a file makes a network file system ask its server, where looking at it may not.
            let is_kept = unless_gone(written.and_then(|()| File::open(&path)))?.is_some();
            self.is_torn = false;
            if is_kept {
                return Ok(());
            }
            self.path = None;
        }
    }
}
