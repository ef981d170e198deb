//! AdamW in one pass over memory.

use rayon::prelude::*;

use super::dot;
use crate::Kernels;
use crate::rowwise::VALUES_PER_TASK;
use crate::simd::{Simd, Work};

const BETAS: [f32; 2] = [0.9, 0.999];
/// The moments of a weight that gets no gradient decay into subnormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-30;

/// The settings of one update, as PyTorch's `AdamW` makes it.
#[derive(Debug, Clone, Copy)]
pub struct AdamStep {
    /// The step's number, counted from 1.
    pub number: usize,
    pub learning_rate: f32,
    pub weight_decay: f32,
    pub epsilon: f32,
    /// What clipping multiplies the gradient by.
    pub gradient_factor: f32,
}

/// Adam's running means of each weight's gradient, and of its square.
pub struct Moments {
    pub means: Vec<f32>,
    pub squares: Vec<f32>,
}

impl Moments {
    /// The moments of `count` weights before their first step.
    pub fn zeros(count: usize) -> Self {
        Self { means: vec![0.0; count], squares: vec![0.0; count] }
    }
}

impl Kernels {
    /// Updates `weights` and `moments`, and sets `gradient` back to zero.
    pub fn adam(
        self,
        step: AdamStep,
        weights: &mut [f32],
        gradient: &mut [f32],
        moments: &mut Moments,
    ) {
        let parts = (
            weights.par_chunks_mut(VALUES_PER_TASK),
            gradient.par_chunks_mut(VALUES_PER_TASK),
            moments.means.par_chunks_mut(VALUES_PER_TASK),
            moments.squares.par_chunks_mut(VALUES_PER_TASK),
        );
        parts.into_par_iter().for_each(|(weights, gradient, means, squares)| {
            self.run(Update { step, weights, gradient, means, squares });
        });
    }

    /// The squared L2 norm of `values`.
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
        let AdamStep { number, learning_rate, weight_decay, epsilon, gradient_factor } = self.step;
        let bias_correction = |beta: f32| (1.0 - f64::from(beta).powf(number as f64)) as f32;
        let decay = 1.0 - learning_rate * weight_decay;
        let step_size = learning_rate / bias_correction(BETAS[0]);
        let correction = bias_correction(BETAS[1]).sqrt().recip();
        let moments = self.means.iter_mut().zip(self.squares);
        for ((weight, gradient), (mean, square)) in
            self.weights.iter_mut().zip(self.gradient).zip(moments)
        {
            let grad = std::mem::take(gradient) * gradient_factor;
            let new_mean = BETAS[0] * *mean + (1.0 - BETAS[0]) * grad;
            let new_square = BETAS[1] * *square + (1.0 - BETAS[1]) * grad * grad;
            *weight =
                *weight * decay - step_size * new_mean / (new_square.sqrt() * correction + epsilon);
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
