//! Appending to a run's logs from many threads.

use std::sync::OnceLock;

use flawlab_core::Cancel;
use flawlab_store::{Log, StoreError};
use parking_lot::Mutex;
use serde::Serialize;

use crate::folder::RunFolder;

/// One of a run's logs, which many threads may write. The first failure cancels the work, since
/// answers that cannot be kept are not worth paying for.
pub struct LogWriter<'a> {
    log: Mutex<Log>,
    failure: OnceLock<StoreError>,
    cancel: &'a Cancel,
}

impl<'a> LogWriter<'a> {
    /// `stem` names the log, as [`ANSWERS`](crate::ANSWERS) does.
    pub fn new(folder: &RunFolder, stem: &str, cancel: &'a Cancel) -> Self {
        Self { log: Mutex::new(Log::new(folder.path(), stem)), failure: OnceLock::new(), cancel }
    }

    pub fn append(&self, entry: &impl Serialize) {
        self.check(self.log.lock().append(entry));
    }

    /// Treats the failure of another write to the run as one of its own.
    pub fn check(&self, written: Result<(), StoreError>) {
        if let Err(error) = written {
            self.failure.get_or_init(|| error);
            self.cancel.cancel();
        }
    }

    /// Waits until the log is on disk, and returns the first failure if there was one.
    pub fn finish(self) -> Result<(), StoreError> {
        let synced = self.log.into_inner().sync();
        match self.failure.into_inner() {
            Some(error) => Err(error),
            None => synced,
        }
    }
}
