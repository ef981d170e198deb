//! The vector operations that kernels are written in.
//!
//! A kernel is compiled once for each instruction set, by being inlined into that set's entry
//! point. So all that it calls must be `#[inline(always)]`, and vectors must stay out of closures.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
pub(crate) mod portable;

use half::{bf16, f16};

/// The numbers in a vector. It is the same in every instruction set, so that all share one layout
/// of weights and one order of summing.
pub(crate) const LANES: usize = 16;

/// The size of a line of the processor's cache, in bytes.
pub(crate) const CACHE_LINE: usize = 64;

/// Adding this rounds to a whole number and leaves it, biased as an exponent, in the lowest bits.
const ROUNDER: f32 = 12_582_912.0 + 127.0;

/// An instruction set. A value of such a type proves that the processor has it.
pub(crate) trait Simd: Copy {
    type Vector: Copy;

    /// Whether the registers hold the sums of a wide tile: see [`crate::tile`].
    const WIDE_TILES: bool;

    /// Runs `work` in a function of its own, compiled for this set.
    fn run<W: Work>(self, work: W) -> W::Output;
    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &[f32; LANES]) -> Self::Vector;
    fn load_bf16(self, values: &[bf16; LANES]) -> Self::Vector;
    fn load_f16(self, values: &[f16; LANES]) -> Self::Vector;
    fn lanes(self, vector: Self::Vector) -> [f32; LANES];
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b + c`
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// Returns `b` where either is NaN.
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Returns `b` where either is NaN.
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Shifts the lowest bits of each lane up to where its exponent is.
    fn low_bits_as_exponent(self, vector: Self::Vector) -> Self::Vector;
    /// A hint that `value` is read soon.
    fn prefetch<T>(self, value: &T);

    #[inline(always)]
    fn sum_of_lanes(self, vector: Self::Vector) -> f32 {
        fold_in_halves(self.lanes(vector), |a, b| a + b)
    }

    #[inline(always)]
    fn max_of_lanes(self, vector: Self::Vector) -> f32 {
        fold_in_halves(self.lanes(vector), |a, b| if a > b { a } else { b })
    }

    /// `e^x` within 3e-7 of itself. Exactly 0 below -88, and `e^88` above 88.
    #[inline(always)]
    fn exp(self, x: Self::Vector) -> Self::Vector {
        // ln 2 in two parts, the first so short that its multiples are exact.
        const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
        let x = self.min(self.splat(88.0), self.max(self.splat(-88.0), x));
        let biased = self.mul_add(x, self.splat(std::f32::consts::LOG2_E), self.splat(ROUNDER));
        let whole = self.sub(biased, self.splat(ROUNDER));
        let rest = self.mul_add(whole, self.splat(-LN_2[0]), x);
        let rest = self.mul_add(whole, self.splat(-LN_2[1]), rest);
        let mut series = self.splat(1.0 / 720.0);
        for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = self.mul_add(series, rest, self.splat(term));
        }
        self.mul(series, self.low_bits_as_exponent(biased))
    }

    /// `e^(x * rate)` within 2e-7 of 1, for `x <= 0 < rate`, and exactly 0 from `e^-88` down.
    /// That is all a softmax needs, in two thirds of the operations.
    #[inline(always)]
    fn decay(self, x: Self::Vector, rate: f32) -> Self::Vector {
        // The polynomial closest to 2^x between -1/2 and 1/2, of those that are 1 at 0.
        #[expect(clippy::approx_constant, reason = "a fitted term, which ln 2 would make worse")]
        const TERMS: [f32; 6] =
            [0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147, 1.0];
        let rate = rate * std::f32::consts::LOG2_E;
        let x = self.max(self.splat(-127.0 / rate), x);
        let biased = self.mul_add(x, self.splat(rate), self.splat(ROUNDER));
        let rest = self.mul_add(x, self.splat(rate), self.sub(self.splat(ROUNDER), biased));
        let mut series = self.splat(TERMS[0]);
        for &term in &TERMS[1..] {
            series = self.mul_add(series, rest, self.splat(term));
        }
        self.mul(series, self.low_bits_as_exponent(biased))
    }
}

#[inline(always)]
fn fold_in_halves(mut lanes: [f32; LANES], join: impl Fn(f32, f32) -> f32) -> f32 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

/// One thread's share of a kernel.
pub(crate) trait Work {
    type Output;

    /// Every implementation must be `#[inline(always)]`.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kernels;

    struct Exp(f32);

    impl Work for Exp {
        type Output = f32;

        #[inline(always)]
        fn run<S: Simd>(self, simd: S) -> f32 {
            simd.lanes(simd.exp(simd.splat(self.0)))[0]
        }
    }

    struct Decay {
        x: f32,
        rate: f32,
    }

    impl Work for Decay {
        type Output = f32;

        #[inline(always)]
        fn run<S: Simd>(self, simd: S) -> f32 {
            simd.lanes(simd.decay(simd.splat(self.x), self.rate))[0]
        }
    }

    #[test]
    fn decay_is_accurate_and_keeps_the_special_values_that_softmax_needs() {
        for kernels in Kernels::to_test() {
            for rate in [1.0, 0.125, 0.088_388_35, 1e-3] {
                for step in 0..9000 {
                    let x = step as f32 * -0.01 / rate;
                    let expected = (f64::from(x) * f64::from(rate)).exp();
                    let error = f64::from(kernels.run(Decay { x, rate })) - expected;
                    assert!(error.abs() < 2e-7, "{} at {x}: {error}", kernels.name());
                }
                assert_eq!(kernels.run(Decay { x: 0.0, rate }), 1.0);
                assert_eq!(kernels.run(Decay { x: f32::NEG_INFINITY, rate }), 0.0);
                assert!(kernels.run(Decay { x: f32::NAN, rate }).is_nan());
            }
        }
    }

    #[test]
    fn exp_is_accurate_and_keeps_the_special_values_that_softmax_needs() {
        for kernels in Kernels::to_test() {
            for step in -8600..8700 {
                let x = step as f32 * 0.01;
                let error = f64::from(kernels.run(Exp(x))) / f64::from(x).exp() - 1.0;
                assert!(error.abs() < 3e-7, "{} at {x}: {error}", kernels.name());
            }
            assert_eq!(kernels.run(Exp(0.0)), 1.0);
            assert_eq!(kernels.run(Exp(f32::NEG_INFINITY)), 0.0);
            assert!(kernels.run(Exp(f32::NAN)).is_nan());
        }
    }
}
