//! T5's relative positions: a learnt bias for each bucket of distances between query and key.

use super::config::wrong;
use crate::error::Result;

#[derive(Debug, Clone, Copy)]
pub(super) struct Buckets {
    pub count: usize,
    /// From this distance on, all share the last bucket.
    reach: usize,
}

impl Buckets {
    pub(super) fn new(count: usize, reach: usize) -> Result<Self> {
        if count < 4 || reach <= count / 2 {
            return Err(wrong(format!(
                "{count} relative buckets cannot cover a distance of {reach}"
            )));
        }
        Ok(Self { count, reach })
    }

    /// The bucket of each distance from `-reach` to `reach`. A causal stack sees nothing ahead,
    /// and so spends all its buckets on what is behind.
    pub(super) fn by_distance(self, causal: bool) -> Vec<u32> {
        let count = if causal { self.count } else { self.count / 2 };
        let behind = (0..=self.reach).rev().map(|distance| self.bucket(distance, count));
        let ahead = (1..=self.reach)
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
        let whole = (self.reach as f64 / exact as f64).ln() as f32;
        let share = (distance as f32 / exact as f32).ln() / whole;
        (exact + (share * (count - exact) as f32) as usize).min(count - 1)
    }
}
