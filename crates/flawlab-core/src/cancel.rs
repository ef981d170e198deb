//! Stopping work that runs on other threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A flag that every clone shares. Long work polls it and returns early.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Sleeps for `duration`, or until cancelled. Returns whether it slept to the end.
    pub fn sleep(&self, duration: Duration) -> bool {
        let start = Instant::now();
        while !self.is_cancelled() {
            match duration.checked_sub(start.elapsed()) {
                Some(left) => std::thread::sleep(left.min(Duration::from_millis(25))),
                None => return true,
            }
        }
        false
    }
}
