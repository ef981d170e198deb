//! The backward passes of the operations that treat each row by itself.

use rayon::prelude::*;

use super::{add_to, dot, softmax};
use crate::activation::derivative;
use crate::rowwise::{VALUES_PER_TASK, padded, task_length};
use crate::simd::{LANES, Simd, Work};
use crate::{Activation, Kernels, Matrix};

/// The gradients of a norm's gain and bias.
pub struct NormGradients {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Kernels {
    /// Turns the `gradient` of [`Self::activate`]'s output into that of its `input`.
    pub fn activation_gradient(
        self,
        gradient: &mut Matrix,
        input: &Matrix,
        activation: Activation,
        factors: Option<&Matrix>,
    ) {
        assert_eq!(gradient.values().len(), input.values().len());
        let parts = gradient.values_mut().par_chunks_mut(VALUES_PER_TASK).enumerate();
        parts.for_each(|(index, gradient)| {
            let start = index * VALUES_PER_TASK;
            let input = &input.values()[start..][..gradient.len()];
            let factors = factors.map_or(&[][..], |all| &all.values()[start..]);
            self.run(ActivationBackward { gradient, input, activation, factors });
        });
    }

    /// Turns the `gradient` of a norm's output into that of its `input`. A layer norm is `centred`.
    pub fn norm_gradient(
        self,
        gradient: &mut Matrix,
        input: &Matrix,
        gain: &[f32],
        centred: bool,
        epsilon: f32,
    ) -> NormGradients {
        let length = task_length(gain.len());
        let parts =
            gradient.values_mut().par_chunks_mut(length).zip(input.values().par_chunks(length));
        let parts = parts.map(|(gradient, input)| {
            self.run(NormBackward { gradient, input, gain, centred, epsilon })
        });
        let mut total = NormGradients::zero(gain.len());
        for part in parts.collect::<Vec<_>>() {
            add_to(&mut total.gain, &part.gain);
            add_to(&mut total.bias, &part.bias);
        }
        total
    }

    /// Turns `logits` into probabilities, in place.
    pub fn softmax(self, logits: &mut [f32]) {
        self.run(Softmax(logits));
    }
}

impl NormGradients {
    fn zero(size: usize) -> Self {
        Self { gain: vec![0.0; size], bias: vec![0.0; size] }
    }
}

struct ActivationBackward<'a> {
    gradient: &'a mut [f32],
    input: &'a [f32],
    activation: Activation,
    factors: &'a [f32],
}

impl Work for ActivationBackward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let ((whole, rest), (inputs, last)) =
            (self.gradient.as_chunks_mut::<LANES>(), self.input.as_chunks::<LANES>());
        for (lanes, input) in whole.iter_mut().zip(inputs) {
            let derivatives = derivative(simd, self.activation, simd.load(input));
            *lanes = simd.lanes(simd.mul(simd.load(lanes), derivatives));
        }
        let last = simd.lanes(derivative(simd, self.activation, simd.load(&padded(last, 0.0))));
        for (value, derivative) in rest.iter_mut().zip(last) {
            *value *= derivative;
        }
        for (value, factor) in self.gradient.iter_mut().zip(self.factors) {
            *value *= factor;
        }
    }
}

struct NormBackward<'a> {
    gradient: &'a mut [f32],
    input: &'a [f32],
    gain: &'a [f32],
    centred: bool,
    epsilon: f32,
}

impl Work for NormBackward<'_> {
    type Output = NormGradients;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> NormGradients {
        let size = self.gain.len();
        let mut of_weights = NormGradients::zero(size);
        // The product with these is a run's mean, or zero for a norm that takes none away.
        let averaging = vec![if self.centred { (size as f32).recip() } else { 0.0 }; size];
        let mut normed = vec![0.0; size];
        for (gradient, input) in self.gradient.chunks_mut(size).zip(self.input.chunks(size)) {
            let mean = dot(simd, input, &averaging);
            for (normed, input) in normed.iter_mut().zip(input) {
                *normed = input - mean;
            }
            let scale = (dot(simd, &normed, &normed) / size as f32 + self.epsilon).sqrt().recip();
            add_to(&mut of_weights.bias, gradient);
            let weights = self.gain.iter().zip(&mut of_weights.gain);
            for ((value, normed), (gain, total)) in
                gradient.iter_mut().zip(&mut normed).zip(weights)
            {
                *normed *= scale;
                *total += *value * *normed;
                *value *= gain;
            }
            let shift = dot(simd, gradient, &averaging);
            let along = dot(simd, gradient, &normed) / size as f32;
            for (value, normed) in gradient.iter_mut().zip(&normed) {
                *value = scale * (*value - shift - normed * along);
            }
        }
        of_weights
    }
}

struct Softmax<'a>(&'a mut [f32]);

impl Work for Softmax<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        softmax(simd, self.0, 1.0);
    }
}
