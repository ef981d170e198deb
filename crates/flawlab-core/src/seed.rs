//! Hashes, and random streams derived from them.
//!
//! Every draw is named by the seed and what it is for, so that batching, threads, shards and
//! resuming cannot change it.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

/// A stream of random numbers.
pub type Stream = ChaCha8Rng;

fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        // The length keeps ["ab", "c"] apart from ["a", "bc"].
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

fn seeded_digest(seed: u64, purpose: &[&str]) -> [u8; 32] {
    let seed = seed.to_le_bytes();
    digest([&seed[..]].into_iter().chain(purpose.iter().map(|part| part.as_bytes())))
}

/// A SHA-256 over `parts`, in hexadecimal.
pub fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let bytes = digest(parts.into_iter().map(str::as_bytes));
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 64 bits of [`hash`]: enough to tell texts apart within a run.
pub fn short_hash(text: &str) -> String {
    format!("{:016x}", number(0, &[text]))
}

/// One random number. Sorting by it shuffles items in a way that does not depend on the others.
pub fn number(seed: u64, purpose: &[&str]) -> u64 {
    let [a, b, c, d, e, f, g, h, ..] = seeded_digest(seed, purpose);
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}

/// A random stream that is the same on every platform.
pub fn stream(seed: u64, purpose: &[&str]) -> Stream {
    Stream::from_seed(seeded_digest(seed, purpose))
}
