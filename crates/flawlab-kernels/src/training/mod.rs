//! What training needs beyond a forward pass. Sums are taken in an order that does not depend on
//! the number of threads, so a run that is resumed on another machine can go on to the bit.

mod adam;
mod attention;
mod dropout;
mod gradients;

pub use adam::{AdamStep, Moments};
pub use attention::{AttentionGradients, FullSequenceAttention, PackedSequence};
pub use dropout::Dropout;
pub use gradients::NormGradients;

use crate::rowwise::padded;
use crate::simd::{LANES, Simd};

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sum = simd.mul(simd.load(&padded(a_rest, 0.0)), simd.load(&padded(b_rest, 0.0)));
    for (a, b) in a.iter().zip(b) {
        sum = simd.mul_add(simd.load(a), simd.load(b), sum);
    }
    simd.sum_of_lanes(sum)
}

#[inline(always)]
fn add_to(target: &mut [f32], terms: &[f32]) {
    for (value, term) in target.iter_mut().zip(terms) {
        *value += term;
    }
}

/// Turns `scores` into the softmax of `scale` times them.
#[inline(always)]
fn softmax<S: Simd>(simd: S, scores: &mut [f32], scale: f32) {
    let (whole, rest) = scores.as_chunks_mut::<LANES>();
    let mut last = [padded(rest, f32::NEG_INFINITY)];
    let mut highest = simd.splat(f32::MIN);
    for lanes in whole.iter().chain(&last) {
        highest = simd.max(highest, simd.load(lanes));
    }
    let highest = simd.splat(simd.max_of_lanes(highest));
    let mut total = simd.splat(0.0);
    for lanes in whole.iter_mut().chain(&mut last) {
        let weights = simd.decay(simd.sub(simd.load(lanes), highest), scale);
        total = simd.add(total, weights);
        *lanes = simd.lanes(weights);
    }
    rest.copy_from_slice(&last[0][..rest.len()]);
    let factor = simd.sum_of_lanes(total).recip();
    for score in scores {
        *score *= factor;
    }
}
