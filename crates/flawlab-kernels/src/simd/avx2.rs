//! AVX2 with FMA and F16C: x86 processors since 2013.

#![expect(unsafe_code, reason = "intrinsics need proof that the processor has them")]

use std::arch::x86_64::*;
use std::mem::transmute;

use half::{bf16, f16};

use super::{LANES, Simd, Work};

/// Proof that the processor has the instructions: only [`Avx2::detect`] makes one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        found.then_some(Self(()))
    }
}

/// A vector takes two registers.
type Halves = [__m256; 2];

/// Each operation is written for one half: of a vector, or of the array that it loads.
macro_rules! half_by_half {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $kind),*) -> Halves {
            // SAFETY: `self` proves that the processor has the instructions. Each load reads
            // exactly the half of the array that it is given, at any alignment.
            unsafe {
                [
                    { $(let $argument = &$argument[..$argument.len() / 2];)* $body },
                    { $(let $argument = &$argument[$argument.len() / 2..];)* $body },
                ]
            }
        }
    )*};
}

impl Simd for Avx2 {
    type Vector = Halves;

    const WIDE_TILES: bool = false;

    #[inline(always)]
    fn run<W: Work>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx2,fma,f16c")]
        #[inline(never)]
        fn enabled<W: Work>(simd: Avx2, work: W) -> W::Output {
            work.run(simd)
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { enabled(self, work) }
    }

    half_by_half! {
        fn load(values: &[f32; LANES]) = _mm256_loadu_ps(values.as_ptr());
        fn load_bf16(values: &[bf16; LANES]) = {
            let words = _mm256_cvtepu16_epi32(_mm_loadu_si128(values.as_ptr().cast()));
            _mm256_castsi256_ps(_mm256_slli_epi32::<16>(words))
        };
        fn load_f16(values: &[f16; LANES]) =
            _mm256_cvtph_ps(_mm_loadu_si128(values.as_ptr().cast()));
        fn add(a: Halves, b: Halves) = _mm256_add_ps(a[0], b[0]);
        fn sub(a: Halves, b: Halves) = _mm256_sub_ps(a[0], b[0]);
        fn mul(a: Halves, b: Halves) = _mm256_mul_ps(a[0], b[0]);
        fn div(a: Halves, b: Halves) = _mm256_div_ps(a[0], b[0]);
        fn mul_add(a: Halves, b: Halves, c: Halves) = _mm256_fmadd_ps(a[0], b[0], c[0]);
        fn max(a: Halves, b: Halves) = _mm256_max_ps(a[0], b[0]);
        fn min(a: Halves, b: Halves) = _mm256_min_ps(a[0], b[0]);
        fn low_bits_as_exponent(vector: Halves) =
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(vector[0])));
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Halves {
        // SAFETY: `self` proves that the processor has the instruction.
        [unsafe { _mm256_set1_ps(value) }; 2]
    }

    #[inline(always)]
    fn lanes(self, vector: Halves) -> [f32; LANES] {
        // SAFETY: the sizes are equal, and any bits are valid floats.
        unsafe { transmute::<Halves, [f32; LANES]>(vector) }
    }

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast()) }
    }
}
