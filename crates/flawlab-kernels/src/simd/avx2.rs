//! AVX2 with FMA and F16C: x86 processors since 2013.

#![expect(unsafe_code, reason = "intrinsics need proof that the processor has them")]

use std::arch::x86_64::*;
use std::mem::transmute;

use half::{bf16, f16};

use super::{LANES, Simd, Work};

/// Proof that the processor has the instructions: only [`Avx2::detect`] makes one.
#[derive(Debug, Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        found.then_some(Self(()))
    }

    pub(super) fn run<W: Work>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn enabled<W: Work>(simd: Avx2, work: W) -> W::Output {
            work.run(simd)
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { enabled(self, work) }
    }
}

macro_rules! operations {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $kind),*) -> $result {
            // SAFETY: `self` proves that the processor has the instructions. Each load reads
            // exactly the array it is given, at any alignment, and any bits are valid floats.
            unsafe { $body }
        }
    )*};
}

impl Simd for Avx2 {
    type Vector = __m256;

    operations! {
        fn splat(value: f32) -> __m256 = _mm256_set1_ps(value);
        fn load(values: &[f32; LANES]) -> __m256 = _mm256_loadu_ps(values.as_ptr());
        fn load_bf16(values: &[bf16; LANES]) -> __m256 = {
            let words = _mm256_cvtepu16_epi32(_mm_loadu_si128(values.as_ptr().cast()));
            _mm256_castsi256_ps(_mm256_slli_epi32::<16>(words))
        };
        fn load_f16(values: &[f16; LANES]) -> __m256 =
            _mm256_cvtph_ps(_mm_loadu_si128(values.as_ptr().cast()));
        fn lanes(vector: __m256) -> [f32; LANES] = transmute::<__m256, [f32; LANES]>(vector);
        fn add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        fn sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        fn mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        fn div(a: __m256, b: __m256) -> __m256 = _mm256_div_ps(a, b);
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        fn max(a: __m256, b: __m256) -> __m256 = _mm256_max_ps(a, b);
        fn min(a: __m256, b: __m256) -> __m256 = _mm256_min_ps(a, b);
        fn low_bits_as_exponent(vector: __m256) -> __m256 =
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(vector)));
    }

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast()) }
    }
}
