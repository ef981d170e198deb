//! A check of an instruction set on the processor at hand, before any answer rests on it.
//!
//! It stays on the calling thread: it runs under a lock, which a task of the pool might want too.

use std::array::from_fn;

use half::{bf16, f16};

use crate::simd::{LANES, Simd, Work};
use crate::tile::{HEIGHT, Line, Offsets, Panels, WIDTH, multiply};

/// Whether two results are equal but for rounding, by which fused and unfused products differ.
pub(crate) fn agree(found: &[f32], expected: &[f32]) -> bool {
    let close = |(a, b): (&f32, &f32)| {
        a == b || (a - b).abs() < 1e-4 * b.abs().max(1.0) || (a.is_nan() && b.is_nan())
    };
    found.len() == expected.len() && found.iter().zip(expected).all(close)
}

/// A computation that uses every operation, and a product with every width of tile.
pub(crate) struct SelfCheck;

fn numbers(seed: usize) -> [f32; LANES] {
    from_fn(|lane| ((seed * LANES + lane) * 37 % 101) as f32 / 17.0 - 2.9)
}

impl Work for SelfCheck {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Vec<f32> {
        let a = simd.load(&numbers(0));
        let b = simd.load(&numbers(1));
        let c = simd.load(&numbers(2));
        let nan = simd.splat(f32::NAN);
        let mut results = vec![simd.sum_of_lanes(a), simd.max_of_lanes(a)];
        for vector in [
            simd.load_bf16(&numbers(3).map(bf16::from_f32)),
            simd.load_f16(&numbers(4).map(f16::from_f32)),
            simd.add(a, b),
            simd.sub(a, b),
            simd.mul(a, b),
            simd.div(a, b),
            simd.mul_add(a, b, c),
            simd.max(a, b),
            simd.min(a, b),
            simd.max(a, nan),
            simd.min(nan, b),
            simd.exp(a),
            simd.exp(simd.splat(f32::NEG_INFINITY)),
        ] {
            results.extend(simd.lanes(vector));
        }

        const PANELS: usize = 5;
        let input: Vec<_> = (0..HEIGHT + 1).map(numbers).collect();
        let lines: Vec<_> = (0..PANELS * LANES).map(|seed| Line::new(numbers(seed))).collect();
        let mut output = vec![[1.0; PANELS * WIDTH - 3]; input.len()];
        let offsets = Offsets { input: 0, output: 0, add: true };
        multiply(simd, &input, Panels::whole(&lines, LANES), &mut output, offsets, &lines);
        results.extend(output.as_flattened());
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kernels;

    #[test]
    fn every_set_passes() {
        for kernels in Kernels::to_test() {
            assert!(kernels.agrees_with_portable(), "{}", kernels.name());
        }
    }

    #[test]
    fn one_wrong_number_anywhere_fails() {
        let expected = Kernels::PORTABLE.run(SelfCheck);
        for index in 0..expected.len() {
            let mut found = expected.clone();
            found[index] = if found[index].is_nan() { 0.0 } else { found[index] + 0.1 };
            assert!(!agree(&found, &expected), "{index}");
        }
    }
}
