use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use crate::StoreError;
use crate::draft::{folder_of, remove_abandoned_drafts};

/// Keeps other processes waiting until it is dropped. The system frees it after a kill.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Also removes the drafts that killed processes left in the lock's folder.
    pub fn acquire(path: &Path) -> Result<Self, StoreError> {
        remove_abandoned_drafts(folder_of(path));
        let file = File::options().create(true).append(true).open(path);
        let file = file.map_err(StoreError::writing(path))?;
        match file.lock() {
            // Some cluster file systems have no locks. Writes are atomic there all the same.
            Err(cause) if cause.kind() != ErrorKind::Unsupported => {
                Err(StoreError::writing(path)(cause))
            }
            _ => Ok(Self { _file: file }),
        }
    }
}
