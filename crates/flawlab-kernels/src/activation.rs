//! The non-linear functions between two products.

use rayon::prelude::*;

use crate::rowwise::{VALUES_PER_TASK, padded};
use crate::simd::{LANES, Simd, Work};
use crate::{Kernels, Matrix};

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

#[inline(always)]
fn apply<S: Simd>(simd: S, activation: Activation, x: S::Vector) -> S::Vector {
    match activation {
        Activation::Silu => times_sigmoid(simd, x, x),
        Activation::Gelu => gelu(simd, x),
        Activation::GeluTanh => {
            // (1 + tanh u) / 2 is the sigmoid of 2u, and this is 2 √(2/π).
            const SLOPE: f32 = 1.595_769_2;
            let cubic = simd.splat(SLOPE * 0.044_715);
            let slope = simd.mul_add(simd.mul(x, x), cubic, simd.splat(SLOPE));
            times_sigmoid(simd, x, simd.mul(x, slope))
        }
        Activation::Relu => simd.max(simd.splat(0.0), x),
        Activation::Tanh => {
            simd.sub(times_sigmoid(simd, simd.splat(2.0), simd.add(x, x)), simd.splat(1.0))
        }
    }
}

#[inline(always)]
fn times_sigmoid<S: Simd>(simd: S, factor: S::Vector, x: S::Vector) -> S::Vector {
    simd.div(factor, simd.add(simd.splat(1.0), simd.exp(simd.sub(simd.splat(0.0), x))))
}

/// `max(x, 0) - |x| erfc(|x| / √2) / 2`, with `erfc` by formula 7.1.26 of Abramowitz and Stegun,
/// which is within 1.5e-7.
#[inline(always)]
fn gelu<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    const STEP: f32 = 0.327_591_1 * std::f32::consts::FRAC_1_SQRT_2;
    const TERMS: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let (zero, one) = (simd.splat(0.0), simd.splat(1.0));
    let size = simd.max(simd.sub(zero, x), x);
    let t = simd.div(one, simd.mul_add(size, simd.splat(STEP), one));
    let mut series = simd.splat(TERMS[0]);
    for &term in &TERMS[1..] {
        series = simd.mul_add(series, t, simd.splat(term));
    }
    let minus_half = simd.mul(size, simd.splat(-0.5));
    let tail = simd.mul(simd.mul(series, t), simd.exp(simd.mul(minus_half, size)));
    simd.mul_add(minus_half, tail, simd.max(zero, x))
}
