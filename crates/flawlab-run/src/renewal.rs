//! Runs in which some models must answer afresh each time, while the others keep their answers.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use flawlab_store::{Durability, Lock, StoreError, log_files, write_atomically};
use serde::Deserialize;

use crate::error::RunError;
use crate::folder::{ANSWERS, JUDGEMENTS, PROMPTS, RunFolder};
use crate::settings::RunSettings;

const RENEWAL_LOCK: &str = ".renewal-lock";

/// What every line of a log of answers, prompts or judgements has.
#[derive(Deserialize)]
struct LogLine {
    model: String,
}

impl RunFolder {
    /// Makes the next default folder for these settings, which no other process will get. Also
    /// returns the latest run before it, if there is one.
    pub fn claim_default_path(
        settings: &RunSettings,
    ) -> Result<(PathBuf, Option<Self>), StoreError> {
        let (mut path, mut earlier) = (Self::first_path(settings), None);
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent).map_err(StoreError::writing(parent))?;
        }
        for next in Self::numbered_paths(settings) {
            path = next;
            match fs::create_dir(&path) {
                Ok(()) => return Ok((path, earlier)),
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                    return Err(StoreError::writing(&path)(cause));
                }
                Err(_) if Self::is_at(&path) => earlier = Some(Self::existing(&path)),
                Err(_) => {}
            }
        }
        Err(StoreError::writing(&path)(ErrorKind::AlreadyExists.into()))
    }

    /// Gives this run all that `source` holds, except what the `renewed` models left there.
    /// `source` has the same settings, and may be this very folder.
    ///
    /// No other process can renew the run until the returned lock is dropped.
    pub fn renew(&self, source: &Self, renewed: &[&str]) -> Result<Lock, RunError> {
        let lock = Lock::try_acquire(&self.path().join(RENEWAL_LOCK))?
            .ok_or_else(|| RunError::InUse { path: self.path().to_owned() })?;
        for stem in [JUDGEMENTS, PROMPTS, ANSWERS] {
            for log in log_files(source.path(), stem)? {
                let copy = self.path().join(log.file_name().unwrap_or_default());
                copy_log_without(renewed, &log, &copy)?;
            }
        }
        let earlier = source.manifest()?;
        self.update_manifest(|manifest| {
            manifest.calls = earlier.calls;
            manifest.calls.retain(|call| !renewed.contains(&&*call.key.model));
            manifest.weights = earlier.weights;
            // Runs whose weights differ are never taken for parts of one run.
            let attempt = format!("{} of process {}", now_in_nanoseconds(), std::process::id());
            for &model in renewed {
                manifest.weights.insert(model.into(), [("call".into(), attempt.clone())].into());
            }
        })?;
        Ok(lock)
    }
}

fn now_in_nanoseconds() -> u128 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()
}

/// A log that is left with no line is removed, so that files do not pile up.
fn copy_log_without(models: &[&str], log: &Path, copy: &Path) -> Result<(), StoreError> {
    let lines = BufReader::new(File::open(log).map_err(StoreError::reading(log))?).split(b'\n');
    let mut is_empty = true;
    write_atomically(copy, Durability::Synced, |out| {
        for line in lines {
            let line = line?;
            let is_kept = match serde_json::from_slice(&line) {
                Ok(LogLine { model }) => !models.contains(&&*model),
                // A line that a kill tore is dropped. Other damage stays, so that reports warn of it.
                Err(cause) => !cause.is_eof(),
            };
            if is_kept {
                is_empty = false;
                out.write_all(&line)?;
                out.write_all(b"\n")?;
            }
        }
        Ok(())
    })?;
    if is_empty { fs::remove_file(copy).map_err(StoreError::writing(copy)) } else { Ok(()) }
}
