//! A seeded sample of a stream, small enough to fit the shortcut models on.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::keys::Keys;

const MAX_BYTES: usize = 128 << 20;

/// Where a row stands in the draw. Groups are known only when the stream ends, so rows are drawn by
/// the widest of their own links: the rows of one CVE, commit or pair come and go together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Priority {
    draw: u64,
    pub row: usize,
}

impl Priority {
    pub fn new(keys: &Keys, row: usize, seed: u64) -> Self {
        let key = keys.cves.first().copied().or(keys.commit).or(keys.pair).or(keys.body);
        Self { draw: xxh3_64_with_seed(&key.unwrap_or(0).to_le_bytes(), seed), row }
    }
}

/// A sample of a stream, which keeps the items that come first in the draw.
pub(crate) struct Reservoir<T> {
    capacity: usize,
    items: BTreeMap<Priority, (T, usize)>,
    bytes: usize,
    lowest_dropped: Option<Priority>,
}

impl<T> Reservoir<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, items: BTreeMap::new(), bytes: 0, lowest_dropped: None }
    }

    pub fn offer(&mut self, priority: Priority, item: T, bytes: usize) {
        if self.lowest_dropped.is_some_and(|dropped| priority > dropped) {
            return;
        }
        self.items.insert(priority, (item, bytes));
        self.bytes += bytes;
        while (self.items.len() > self.capacity || self.bytes > MAX_BYTES)
            && let Some((dropped, (_, bytes))) = self.items.pop_last()
        {
            self.bytes -= bytes;
            self.lowest_dropped = Some(dropped);
        }
    }

    /// Whether every item that was offered is still held.
    pub fn is_complete(&self) -> bool {
        self.lowest_dropped.is_none()
    }

    /// Returns the rows that were drawn, with their items.
    pub fn drawn(&self) -> impl Iterator<Item = (usize, &T)> {
        self.items.iter().map(|(priority, (item, _))| (priority.row, item))
    }
}
