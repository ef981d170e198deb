//! Loading a model on first use.

use std::time::Duration;

use flawlab_core::Cancel;
use parking_lot::Mutex;

use crate::error::{Error, Result};

/// A value that is loaded on first use, and used by one thread at a time, since one use keeps every
/// core busy.
pub(crate) struct LazyExclusive<T>(Mutex<Option<T>>);

impl<T> LazyExclusive<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Waits for its turn, loads the value if need be, and runs `work` on it. Being cancelled is no
    /// error.
    pub(crate) fn run(
        &self,
        cancel: &Cancel,
        load: impl FnOnce() -> Result<T>,
        work: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<()> {
        let mut guard = loop {
            if let Some(guard) = self.0.try_lock_for(Duration::from_millis(10)) {
                break guard;
            }
            if cancel.is_cancelled() {
                return Ok(());
            }
        };
        let result = match &mut *guard {
            Some(loaded) => work(loaded),
            empty => load().and_then(|loaded| work(empty.insert(loaded))),
        };
        unless_cancelled(result)
    }
}

/// Work that was cancelled has left the rest unanswered, which is no error.
pub(crate) fn unless_cancelled(result: Result<()>) -> Result<()> {
    if matches!(result, Err(Error::Cancelled)) { Ok(()) } else { result }
}
