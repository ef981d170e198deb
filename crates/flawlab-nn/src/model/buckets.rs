//! T5's relative positions: a learnt bias for each bucket of distances between query and key.

use crate::error::{Error, Result};

/// How T5 sorts the distances between query and key into `count` buckets.
#[derive(Debug, Clone, Copy)]
pub(super) struct RelativeBuckets {
    pub count: usize,
    /// From this distance on, all share the last bucket.
    max_distance: usize,
}

impl RelativeBuckets {
    pub(super) fn new(count: usize, max_distance: usize) -> Result<Self> {
        if count < 4 || max_distance <= count / 2 {
            return Err(Error::bad_config(format!(
                "{count} relative buckets cannot cover a distance of {max_distance}"
            )));
        }
        Ok(Self { count, max_distance })
    }

    /// The bucket of each distance from `-max_distance` to `max_distance`. A causal stack attends
    /// to nothing ahead, and so uses all its buckets for what is behind.
    pub(super) fn by_distance(self, causal: bool) -> Vec<u32> {
        let count = if causal { self.count } else { self.count / 2 };
        let behind = (0..=self.max_distance).rev().map(|distance| self.bucket(distance, count));
        let ahead = (1..=self.max_distance)
            .map(|distance| if causal { 0 } else { count + self.bucket(distance, count) });
        behind.chain(ahead).map(|bucket| bucket as u32).collect()
    }

    /// Half the buckets are exact, and the rest grow geometrically. The arithmetic is that of
    /// Transformers, since rounding decides the distances at a bucket's edge.
    fn bucket(self, distance: usize, count: usize) -> usize {
        let exact = count / 2;
        if distance < exact {
            return distance;
        }
        let whole = (self.max_distance as f64 / exact as f64).ln() as f32;
        let share = (distance as f32 / exact as f32).ln() / whole;
        (exact + (share * (count - exact) as f32) as usize).min(count - 1)
    }
}
