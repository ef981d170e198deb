//! Random choices that depend only on the seed and on what they are about.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A random number, from which others are derived by naming their purpose. There is no stream, so
/// one choice never shifts another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Draw(u64);

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The draw for `purpose`.
    pub fn of(self, purpose: &str) -> Self {
        Self(xxh3_64_with_seed(purpose.as_bytes(), self.0))
    }

    /// The draw for a sequence of words.
    pub fn of_all<'a>(self, words: impl IntoIterator<Item = &'a str>) -> Self {
        words.into_iter().fold(self, Self::of)
    }

    /// The draw for the item of a series at `index`.
    pub fn nth(self, index: usize) -> Self {
        Self(xxh3_64_with_seed(&(index as u64).to_le_bytes(), self.0))
    }

    /// A number from zero up to, but not including, `limit`.
    pub fn below(self, limit: usize) -> usize {
        (self.0 % limit as u64) as usize
    }

    /// One of `items`, which must not be empty.
    pub fn pick<T: Copy>(self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}
