//! Plain arrays, which the compiler vectorises for whatever processor it builds for.

use std::array::from_fn;

use half::{bf16, f16};

use super::{LANES, Simd, Work};

type Lanes = [f32; LANES];

/// The instruction set that every processor has. With `WIDE_TILES`, it takes the paths of AVX-512.
#[derive(Clone, Copy)]
pub(crate) struct Portable<const WIDE_TILES: bool>;

macro_rules! lane_by_lane {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $kind),*) -> Lanes {
            from_fn(|lane| {
                $(let $argument = $argument[lane];)*
                $body
            })
        }
    )*};
}

impl<const WIDE_TILES: bool> Simd for Portable<WIDE_TILES> {
    type Vector = Lanes;

    const WIDE_TILES: bool = WIDE_TILES;

    #[inline(never)]
    fn run<W: Work>(self, work: W) -> W::Output {
        work.run(self)
    }

    lane_by_lane! {
        fn load(value: &Lanes) = value;
        fn load_bf16(value: &[bf16; LANES]) = f32::from_bits(u32::from(value.to_bits()) << 16);
        fn load_f16(value: &[f16; LANES]) = value.to_f32();
        fn lanes(value: Lanes) = value;
        fn add(a: Lanes, b: Lanes) = a + b;
        fn sub(a: Lanes, b: Lanes) = a - b;
        fn mul(a: Lanes, b: Lanes) = a * b;
        fn div(a: Lanes, b: Lanes) = a / b;
        // Where the processor cannot fuse them, `mul_add` is a slow library call.
        fn mul_add(a: Lanes, b: Lanes, c: Lanes) =
            if cfg!(target_arch = "aarch64") { a.mul_add(b, c) } else { a * b + c };
        fn max(a: Lanes, b: Lanes) = if a > b { a } else { b };
        fn min(a: Lanes, b: Lanes) = if a < b { a } else { b };
        fn low_bits_as_exponent(value: Lanes) = f32::from_bits(value.to_bits() << 23);
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Lanes {
        [value; LANES]
    }

    #[inline(always)]
    fn prefetch<T>(self, _: &T) {}
}
