//! Dropout whose mask is a hash of each value's index, so that no mask is ever stored.

use rayon::prelude::*;

use crate::rowwise::VALUES_PER_TASK;
use crate::simd::{Simd, Work};
use crate::{Kernels, Matrix};

/// A dropout mask, which follows from its rate and its seed.
#[derive(Debug, Clone, Copy)]
pub struct Dropout {
    /// The share of values that become zero, which must be below 1. The others are scaled up to
    /// keep the mean.
    pub rate: f32,
    pub seed: u64,
}

impl Dropout {
    /// Derives an independent mask for each `part`. The constants are those of SplitMix64.
    pub fn of_part(self, part: usize) -> Self {
        let mut seed =
            self.seed.wrapping_add((part as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        seed = (seed ^ (seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        seed = (seed ^ (seed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self { seed: seed ^ (seed >> 31), ..self }
    }

    #[inline(always)]
    pub(super) fn apply(self, values: &mut [f32]) {
        if self.rate == 0.0 {
            return;
        }
        let (low, high) = (self.seed as u32, (self.seed >> 32) as u32);
        let dropped = (self.rate * u32::MAX as f32) as u32;
        let growth = (1.0 - self.rate).recip();
        for (place, value) in values.iter_mut().enumerate() {
            let mut hash = (place as u32).wrapping_add(low).wrapping_mul(0x9e37_79b1);
            hash = (hash ^ (hash >> 16) ^ high).wrapping_mul(0x7feb_352d);
            hash = (hash ^ (hash >> 15)).wrapping_mul(0x846c_a68b);
            *value *= if hash < dropped { 0.0 } else { growth };
        }
    }
}

impl Kernels {
    /// Applies dropout. The same call on a gradient is the backward pass.
    pub fn dropout(self, target: &mut Matrix, dropout: Dropout) {
        let parts = target.values_mut().par_chunks_mut(VALUES_PER_TASK).enumerate();
        parts.for_each(|(part, values)| self.run(Mask { values, dropout: dropout.of_part(part) }));
    }
}

struct Mask<'a> {
    values: &'a mut [f32],
    dropout: Dropout,
}

impl Work for Mask<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        self.dropout.apply(self.values);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_drop_their_rate_keep_the_mean_and_are_independent() {
        let mask = |seed| {
            let mut ones = Matrix::new(vec![1.0; 100_000], 100);
            Kernels::fastest().dropout(&mut ones, Dropout { rate: 0.2, seed });
            ones.values().to_vec()
        };
        let (first, second) = (mask(0), mask(1));
        assert_eq!(first, mask(0));
        assert!(first.iter().all(|&value| value == 0.0 || value == 1.25));
        let both_dropped = |others: &[f32]| {
            let count = first.iter().zip(others).filter(|&(a, b)| a + b == 0.0).count();
            count as f64 / others.len() as f64
        };
        assert!((both_dropped(&first) - 0.2).abs() < 0.005);
        for others in [&second, &first[1..], &first[100..], &first[VALUES_PER_TASK..]] {
            assert!((both_dropped(others) - 0.04).abs() < 0.003);
        }
    }
}
