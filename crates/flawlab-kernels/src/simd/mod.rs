//! The vector operations that kernels are written in, and the choice of instruction set.
//!
//! A kernel is compiled once for each set, by being inlined into that set's entry point. So all
//! that it calls must be `#[inline(always)]`, and vectors must stay out of closures.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;

use half::{bf16, f16};

pub(crate) const LANES: usize = 8;

pub(crate) trait Simd: Copy {
    type Vector: Copy;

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
    /// `b` where either is NaN.
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `b` where either is NaN.
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Shifts the lowest bits of each lane up to where its exponent is.
    fn low_bits_as_exponent(self, vector: Self::Vector) -> Self::Vector;
    /// A hint that `value` is read soon.
    fn prefetch<T>(self, value: &T);

    #[inline(always)]
    fn sum_of_lanes(self, vector: Self::Vector) -> f32 {
        let [a, b, c, d, e, f, g, h] = self.lanes(vector);
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    #[inline(always)]
    fn max_of_lanes(self, vector: Self::Vector) -> f32 {
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        let [a, b, c, d, e, f, g, h] = self.lanes(vector);
        larger(larger(larger(a, e), larger(c, g)), larger(larger(b, f), larger(d, h)))
    }

    /// `e^x` within 3e-7 of itself. Exactly 0 below -88, and `e^88` above 88.
    #[inline(always)]
    fn exp(self, x: Self::Vector) -> Self::Vector {
        // Adding this rounds to a whole number and leaves it, biased, in the lowest bits.
        const ROUNDER: f32 = 12_582_912.0 + 127.0;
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
}

/// One thread's share of a kernel.
pub(crate) trait Work {
    type Output;

    /// Must be `#[inline(always)]`.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

#[derive(Debug, Clone, Copy)]
enum InstructionSet {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
}

/// The kernels, in an instruction set that this processor has.
#[derive(Debug, Clone, Copy)]
pub struct Kernels(InstructionSet);

impl Kernels {
    const PORTABLE: Self = Self(InstructionSet::Portable);

    /// Every choice on this processor, the fastest first.
    pub fn available() -> Vec<Self> {
        let mut found = Vec::new();
        #[cfg(target_arch = "x86_64")]
        found.extend(avx2::Avx2::detect().map(|proof| Self(InstructionSet::Avx2(proof))));
        found.push(Self::PORTABLE);
        found
    }

    pub fn fastest() -> Self {
        Self::available().first().copied().unwrap_or(Self::PORTABLE)
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            InstructionSet::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(_) => "avx2",
        }
    }

    pub(crate) fn run<W: Work>(self, work: W) -> W::Output {
        match self.0 {
            InstructionSet::Portable => work.run(portable::Portable),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(proof) => proof.run(work),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Exp(f32);

    impl Work for Exp {
        type Output = f32;

        #[inline(always)]
        fn run<S: Simd>(self, simd: S) -> f32 {
            simd.lanes(simd.exp(simd.splat(self.0)))[0]
        }
    }

    #[test]
    fn exp_is_accurate_and_keeps_the_special_values_that_softmax_needs() {
        for kernels in Kernels::available() {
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
