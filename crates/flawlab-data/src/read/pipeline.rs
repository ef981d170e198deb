//! Works on batches of rows in other threads, and gives the results back in order.
//!
//! The caller's thread waits for results, so these are plain threads: a shared pool would stall
//! if the callers were its own workers.

use std::collections::VecDeque;
use std::io;
use std::panic::resume_unwind;
use std::thread::{self, Scope, ScopedJoinHandle};

const BATCH_BYTES: usize = 1 << 20;
/// One thread parses, and it cannot feed more than this many.
const MAX_THREADS: usize = 8;

/// The results of one batch. The batch comes back too, to be freed by the thread that made it.
/// Otherwise the threads would queue for the allocator's lock.
struct Finished<In, Out> {
    results: Vec<Out>,
    _batch: Vec<In>,
}

/// Applies `work` to each item that is pushed.
pub struct Pipeline<'scope, 'env, In, Out> {
    scope: &'scope Scope<'scope, 'env>,
    work: &'scope (dyn Fn(&In) -> Out + Sync),
    threads: usize,
    batch: Vec<In>,
    batch_bytes: usize,
    running: VecDeque<ScopedJoinHandle<'scope, Finished<In, Out>>>,
}

impl<'scope, 'env, In: Send + 'scope, Out: Send + 'scope> Pipeline<'scope, 'env, In, Out> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        work: &'scope (dyn Fn(&In) -> Out + Sync),
    ) -> Self {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        Self { scope, work, threads, batch: Vec::new(), batch_bytes: 0, running: VecDeque::new() }
    }

    /// Takes an item of about `bytes` bytes. Returns the oldest results once enough work is queued.
    pub fn push(&mut self, item: In, bytes: usize) -> io::Result<Vec<Out>> {
        self.batch.push(item);
        self.batch_bytes += bytes;
        if self.batch_bytes >= BATCH_BYTES {
            let (batch, work) = (std::mem::take(&mut self.batch), self.work);
            let run = move || Finished { results: batch.iter().map(work).collect(), _batch: batch };
            self.running.push_back(thread::Builder::new().spawn_scoped(self.scope, run)?);
            self.batch_bytes = 0;
        }
        let oldest =
            if self.running.len() > self.threads { self.running.pop_front() } else { None };
        Ok(oldest.map(join).unwrap_or_default())
    }

    /// Returns the results that `push` has not returned.
    pub fn finish(self) -> impl Iterator<Item = Out> {
        self.running
            .into_iter()
            .flat_map(join)
            .chain(self.batch.into_iter().map(move |item| (self.work)(&item)))
    }
}

fn join<In, Out>(thread: ScopedJoinHandle<'_, Finished<In, Out>>) -> Vec<Out> {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic)).results
}
