//! Finding functions that are almost the same, in time close to linear.
//!
//! A function is the set of its pairs of adjacent tokens, and two are similar when the Jaccard
//! index of those sets reaches 0.8. That is estimated from a one-permutation MinHash, and only
//! functions that sort next to each other on some band of it are compared.

use flawlab_lang::Source;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const BINS: usize = 128;
const MIN_EQUAL_BINS: usize = BINS * 4 / 5 + 1;
/// Bands are sorted whole, and neighbours are compared if they agree on the first `BUCKET_BINS`.
const BAND_BINS: usize = 8;
const BUCKET_BINS: usize = 5;
/// Boilerplate fills buckets with thousands of functions. This cap keeps them from costing more.
const NEIGHBOURS: usize = 8;
/// Shorter functions are too alike for their similarity to mean anything.
pub(crate) const MIN_TOKENS: u32 = 20;

/// One byte of the lowest hash in each bin.
pub(crate) type Signature = [u8; BINS];

/// A function's signature, and how many tokens it has.
pub(crate) struct Sketch {
    pub signature: Signature,
    pub tokens: u32,
}

impl Sketch {
    pub fn of(source: Source<'_>) -> Self {
        const EMPTY: u64 = u64::MAX;
        let mut lowest = [EMPTY; BINS];
        let (mut previous, mut count) = (0_u64, 0);
        for token in source.tokens() {
            let hash = xxh3_64(token.as_bytes());
            let pair = xxh3_64(&(previous.rotate_left(1) ^ hash).to_le_bytes());
            let bin = &mut lowest[pair as usize % BINS];
            *bin = pair.min(*bin);
            (previous, count) = (hash, count + 1);
        }
        // An empty bin borrows from the next filled one, so that short functions compare too.
        let mut borrowed = lowest.iter().copied().find(|&hash| hash != EMPTY).unwrap_or(EMPTY);
        let mut signature = [0; BINS];
        for bin in (0..BINS).rev() {
            if lowest[bin] != EMPTY {
                borrowed = lowest[bin];
            }
            // Neighbours borrow the same hash. A band takes bins far apart, to stay selective.
            let place = bin % (BINS / BAND_BINS) * BAND_BINS + bin / (BINS / BAND_BINS);
            signature[place] = xxh3_64_with_seed(&borrowed.to_le_bytes(), bin as u64) as u8;
        }
        Self { signature, tokens: count }
    }
}

/// Calls `found(earlier, later)` for similar functions among `rows`, perhaps more than once.
pub(crate) fn for_each_similar(
    signatures: &[Signature],
    rows: &[usize],
    mut found: impl FnMut(usize, usize),
) {
    let mut sorted = Vec::new();
    for band in 0..BINS / BAND_BINS {
        let key = |row: usize| {
            let (bands, _) = signatures[row].as_chunks::<BAND_BINS>();
            u64::from_be_bytes(bands[band])
        };
        rows.par_iter().map(|&row| (key(row), row)).collect_into_vec(&mut sorted);
        sorted.par_sort_unstable();
        let bucket_of = |key: u64| key >> (8 * (BAND_BINS - BUCKET_BINS));
        for bucket in sorted.chunk_by(|&(a, _), &(b, _)| bucket_of(a) == bucket_of(b)) {
            for (place, &(_, row)) in bucket.iter().enumerate() {
                for &(_, other) in &bucket[place.saturating_sub(NEIGHBOURS)..place] {
                    if are_similar(&signatures[row], &signatures[other]) {
                        found(row.min(other), row.max(other));
                    }
                }
            }
        }
    }
}

fn are_similar(a: &Signature, b: &Signature) -> bool {
    let equal: u8 = a.iter().zip(b).map(|(a, b)| u8::from(a == b)).sum();
    usize::from(equal) >= MIN_EQUAL_BINS
}
