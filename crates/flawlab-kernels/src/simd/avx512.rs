//! AVX-512 Foundation: Intel's server processors since 2017, and AMD's since Zen 4.

#![expect(unsafe_code, reason = "intrinsics need proof that the processor has them")]

use std::arch::x86_64::*;
use std::mem::transmute;

use half::{bf16, f16};

use super::{LANES, Simd, Work};

/// Proof that the processor has the instructions: only [`Avx512::detect`] makes one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub(crate) fn detect() -> Option<Self> {
        // The compiler takes the first to imply the others, and a virtual machine may hide any.
        let found = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        found.then_some(Self(()))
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

impl Simd for Avx512 {
    type Vector = __m512;

    const WIDE_TILES: bool = true;

    #[inline(always)]
    fn run<W: Work>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx512f")]
        #[inline(never)]
        fn enabled<W: Work>(simd: Avx512, work: W) -> W::Output {
            work.run(simd)
        }
        // SAFETY: `self` proves that the processor has this feature.
        unsafe { enabled(self, work) }
    }

    operations! {
        fn splat(value: f32) -> __m512 = _mm512_set1_ps(value);
        fn load(values: &[f32; LANES]) -> __m512 = _mm512_loadu_ps(values.as_ptr());
        fn load_bf16(values: &[bf16; LANES]) -> __m512 = {
            let words = _mm512_cvtepu16_epi32(_mm256_loadu_si256(values.as_ptr().cast()));
            _mm512_castsi512_ps(_mm512_slli_epi32::<16>(words))
        };
        fn load_f16(values: &[f16; LANES]) -> __m512 =
            _mm512_cvtph_ps(_mm256_loadu_si256(values.as_ptr().cast()));
        fn lanes(vector: __m512) -> [f32; LANES] = transmute::<__m512, [f32; LANES]>(vector);
        fn add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        fn sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        fn div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        fn max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);
        fn min(a: __m512, b: __m512) -> __m512 = _mm512_min_ps(a, b);
        fn low_bits_as_exponent(vector: __m512) -> __m512 =
            _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(vector)));
    }

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast()) }
    }
}
