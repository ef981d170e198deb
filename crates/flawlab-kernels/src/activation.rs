//! Activation functions and their derivatives.

use rayon::prelude::*;

use crate::rowwise::{VALUES_PER_TASK, padded};
use crate::simd::{LANES, Simd, Work};
use crate::{Kernels, Matrix};

/// An activation function, which is applied to each value by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Silu,
    Gelu,
    /// The approximation of GELU that GPT-2 brought in.
    GeluTanh,
    Relu,
    Tanh,
}

impl Kernels {
    /// Applies `activation` to each value, and then multiplies by `factors`, if any.
    pub fn activate(self, target: &mut Matrix, activation: Activation, factors: Option<&Matrix>) {
        let shape = |matrix: &Matrix| (matrix.rows(), matrix.columns());
        assert!(factors.is_none_or(|factors| shape(factors) == shape(target)));
        let parts = target.values_mut().par_chunks_mut(VALUES_PER_TASK).enumerate();
        parts.for_each(|(index, values)| {
            let factors = factors.map(|all| &all.values()[index * VALUES_PER_TASK..]);
            self.run(Activate { values, activation, factors });
        });
    }
}

struct Activate<'a> {
    values: &'a mut [f32],
    activation: Activation,
    factors: Option<&'a [f32]>,
}

impl Work for Activate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (whole, rest) = self.values.as_chunks_mut::<LANES>();
        for lanes in whole {
            *lanes = simd.lanes(apply(simd, self.activation, simd.load(lanes)));
        }
        let last = simd.lanes(apply(simd, self.activation, simd.load(&padded(rest, 0.0))));
        rest.copy_from_slice(&last[..rest.len()]);
        for (value, factor) in self.values.iter_mut().zip(self.factors.unwrap_or_default()) {
            *value *= factor;
        }
    }
}

/// The coefficients of x and x³ in 2u, where the approximation is x (1 + tanh u) / 2. That equals x
/// times the sigmoid of 2u.
const TANH_GELU: [f32; 2] = [1.595_769_2, 1.595_769_2 * 0.044_715];

#[inline(always)]
fn apply<S: Simd>(simd: S, activation: Activation, x: S::Vector) -> S::Vector {
    let zero = simd.splat(0.0);
    match activation {
        Activation::Silu => times_sigmoid(simd, x, x),
        Activation::Gelu => {
            let (tail, _) = normal_tail(simd, x);
            simd.mul_add(simd.min(simd.sub(zero, x), x), tail, simd.max(zero, x))
        }
        Activation::GeluTanh => times_sigmoid(simd, x, simd.mul(x, quadratic(simd, x, 1.0))),
        Activation::Relu => simd.max(zero, x),
        Activation::Tanh => {
            simd.sub(times_sigmoid(simd, simd.splat(2.0), simd.add(x, x)), simd.splat(1.0))
        }
    }
}

/// The derivative of [`apply`].
#[inline(always)]
pub(crate) fn derivative<S: Simd>(simd: S, activation: Activation, x: S::Vector) -> S::Vector {
    const NORMAL_PEAK: f32 = 0.398_942_3;
    let one = simd.splat(1.0);
    let is_positive = simd.min(one, simd.max(simd.splat(0.0), simd.mul(x, simd.splat(f32::MAX))));
    // SiLU and the approximate GELU both have the form `x sigmoid(u)`.
    let (u, growth) = match activation {
        Activation::Silu => (x, x),
        Activation::GeluTanh => {
            (simd.mul(x, quadratic(simd, x, 1.0)), simd.mul(x, quadratic(simd, x, 3.0)))
        }
        Activation::Gelu => {
            let (tail, bell) = normal_tail(simd, x);
            let below = simd.mul_add(is_positive, simd.sub(one, simd.add(tail, tail)), tail);
            return simd.mul_add(simd.mul(x, simd.splat(NORMAL_PEAK)), bell, below);
        }
        Activation::Relu => return is_positive,
        Activation::Tanh => {
            let tanh = apply(simd, activation, x);
            return simd.sub(one, simd.mul(tanh, tanh));
        }
    };
    let sigmoid = times_sigmoid(simd, one, u);
    simd.mul(sigmoid, simd.mul_add(growth, simd.sub(one, sigmoid), one))
}

#[inline(always)]
fn quadratic<S: Simd>(simd: S, x: S::Vector, factor: f32) -> S::Vector {
    simd.mul_add(simd.mul(x, x), simd.splat(TANH_GELU[1] * factor), simd.splat(TANH_GELU[0]))
}

#[inline(always)]
fn times_sigmoid<S: Simd>(simd: S, factor: S::Vector, x: S::Vector) -> S::Vector {
    simd.div(factor, simd.add(simd.splat(1.0), simd.exp(simd.sub(simd.splat(0.0), x))))
}

/// The share of a normal distribution beyond `|x|`, and `exp(-x² / 2)`. The first is by formula
/// 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
#[inline(always)]
fn normal_tail<S: Simd>(simd: S, x: S::Vector) -> (S::Vector, S::Vector) {
    const STEP: f32 = 0.327_591_1 * std::f32::consts::FRAC_1_SQRT_2;
    const TERMS: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let one = simd.splat(1.0);
    let size = simd.max(simd.sub(simd.splat(0.0), x), x);
    let t = simd.div(one, simd.mul_add(size, simd.splat(STEP), one));
    let mut series = simd.splat(TERMS[0] / 2.0);
    for &term in &TERMS[1..] {
        series = simd.mul_add(series, t, simd.splat(term / 2.0));
    }
    let bell = simd.exp(simd.mul(simd.mul(size, simd.splat(-0.5)), size));
    (simd.mul(simd.mul(series, t), bell), bell)
}
