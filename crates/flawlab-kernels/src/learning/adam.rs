//! AdamW in one pass over memory.

use rayon::prelude::*;

use super::dot;
use crate::Kernels;
use crate::rowwise::VALUES_PER_TASK;
use crate::simd::{Simd, Work};

const BETAS: [f32; 2] = [0.9, 0.999];
/// The moments of a weight that gets no gradient decay into subnormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-30;

/// One update, as PyTorch's `AdamW` makes it.
#[derive(Debug, Clone, Copy)]
pub struct AdamStep {
    /// Counted from 1.
    pub number: usize,
    pub rate: f32,
    pub weight_decay: f32,
    pub epsilon: f32,
    /// What clipping multiplies the gradient by.
    pub gradient_factor: f32,
}

/// Running means of each weight's gradient, and of its square.
pub type Moments = [Vec<f32>; 2];

impl Kernels {
    /// Also sets `gradient` back to zero.
    pub fn adam(
        self,
        step: AdamStep,
        weights: &mut [f32],
        gradient: &mut [f32],
        moments: &mut Moments,
    ) {
        let [means, squares] = moments;
        let parts =
            [weights, gradient, means, squares].map(|all| all.par_chunks_mut(VALUES_PER_TASK));
        let [weights, gradient, means, squares] = parts;
        (weights, gradient, means, squares).into_par_iter().for_each(
            |(weights, gradient, means, squares)| {
                self.run(Update { step, weights, gradient, means, squares });
            },
        );
    }

    pub fn sum_of_squares(self, values: &[f32]) -> f64 {
        let parts = values.par_chunks(VALUES_PER_TASK).map(|part| self.run(Squares(part)));
        parts.collect::<Vec<_>>().into_iter().map(f64::from).sum()
    }
}

struct Update<'a> {
    step: AdamStep,
    weights: &'a mut [f32],
    gradient: &'a mut [f32],
    means: &'a mut [f32],
    squares: &'a mut [f32],
}

impl Work for Update<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let AdamStep { number, rate, weight_decay, epsilon, gradient_factor } = self.step;
        let [first, second] = BETAS.map(|beta| (1.0 - f64::from(beta).powf(number as f64)) as f32);
        let (kept, stride, spread) =
            (1.0 - rate * weight_decay, rate / first, second.sqrt().recip());
        let moments = self.means.iter_mut().zip(self.squares);
        for ((weight, gradient), (mean, square)) in
            self.weights.iter_mut().zip(self.gradient).zip(moments)
        {
            let slope = std::mem::take(gradient) * gradient_factor;
            let new_mean = BETAS[0] * *mean + (1.0 - BETAS[0]) * slope;
            let new_square = BETAS[1] * *square + (1.0 - BETAS[1]) * slope * slope;
            *weight = *weight * kept - stride * new_mean / (new_square.sqrt() * spread + epsilon);
            *mean = if new_mean.abs() < NEGLIGIBLE { 0.0 } else { new_mean };
            *square = if new_square < NEGLIGIBLE { 0.0 } else { new_square };
        }
    }
}

struct Squares<'a>(&'a [f32]);

impl Work for Squares<'_> {
    type Output = f32;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f32 {
        dot(simd, self.0, self.0)
    }
}
