//! A lock between processes.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::StoreError;
use crate::draft::{folder_of, remove_abandoned_drafts};

/// An exclusive lock on a file. Other processes wait until it is dropped, and the system frees it
/// after a kill.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for the lock. It also removes the drafts that killed processes left in the lock's
    /// folder.
    pub fn acquire(path: &Path) -> Result<Self, StoreError> {
        remove_abandoned_drafts(folder_of(path));
        let file = open(path)?;
        Self::after(file.lock(), file, path)
    }

    /// Takes the lock, or returns `None` if another process has it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>, StoreError> {
        let file = open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => Self::after(locked.map_err(Into::into), file, path).map(Some),
        }
    }

    fn after(locked: io::Result<()>, file: File, path: &Path) -> Result<Self, StoreError> {
        match locked {
            // Some cluster file systems have no locks. Writes are atomic there all the same.
            Err(cause) if cause.kind() != ErrorKind::Unsupported => {
                Err(StoreError::writing(path)(cause))
            }
            _ => Ok(Self { _file: file }),
        }
    }
}

fn open(path: &Path) -> Result<File, StoreError> {
    File::options().create(true).append(true).open(path).map_err(StoreError::writing(path))
}
