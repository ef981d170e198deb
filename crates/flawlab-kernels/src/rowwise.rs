//! Operations that treat each row by itself.

use rayon::prelude::*;

use crate::simd::{LANES, Simd, Work};
use crate::{Kernels, Matrix};

/// About the fewest values that are worth handing to another thread.
pub(crate) const VALUES_PER_TASK: usize = 16 << 10;

pub(crate) fn task_length(columns: usize) -> usize {
    VALUES_PER_TASK.next_multiple_of(columns)
}

/// Fills the `rest` of a row, which is too short for a vector, up with `filler`.
#[inline(always)]
pub(crate) fn padded(rest: &[f32], filler: f32) -> [f32; LANES] {
    let mut lanes = [filler; LANES];
    lanes[..rest.len()].copy_from_slice(rest);
    lanes
}

impl Kernels {
    pub fn add(self, target: &mut Matrix, other: &Matrix) {
        assert_eq!((target.rows(), target.columns()), (other.rows(), other.columns()));
        let parts = target.values_mut().par_chunks_mut(VALUES_PER_TASK);
        parts.zip(other.values().par_chunks(VALUES_PER_TASK)).for_each(|(target, other)| {
            target.iter_mut().zip(other).for_each(|(value, term)| *value += term);
        });
    }

    /// Scales each run of `gain.len()` values, a row or a head, to a root mean square of 1, and
    /// multiplies it by `gain`.
    pub fn rms_norm(self, input: &Matrix, gain: &[f32], epsilon: f32) -> Matrix {
        assert!(input.columns().is_multiple_of(gain.len()));
        let mut output = Matrix::reused(input.rows(), input.columns());
        let length = task_length(gain.len());
        let parts =
            output.values_mut().par_chunks_mut(length).zip(input.values().par_chunks(length));
        parts.for_each(|(output, input)| self.run(RmsNorm { input, output, gain, epsilon }));
        output
    }

    /// Brings each run of `gain.len()` values to a mean of 0 and a variance of 1, multiplies it
    /// by `gain` and adds `bias`.
    pub fn layer_norm(self, input: &Matrix, gain: &[f32], bias: &[f32], epsilon: f32) -> Matrix {
        assert!(input.columns().is_multiple_of(gain.len()) && bias.len() == gain.len());
        let mut output = Matrix::reused(input.rows(), input.columns());
        let length = task_length(gain.len());
        let parts =
            output.values_mut().par_chunks_mut(length).zip(input.values().par_chunks(length));
        parts.for_each(|(output, input)| {
            self.run(LayerNorm { input, output, gain, bias, epsilon });
        });
        output
    }

    pub fn scale(self, target: &mut Matrix, factor: f32) {
        target.values_mut().iter_mut().for_each(|value| *value *= factor);
    }

    /// Applies rotary position embedding (RoPE). A row of `rope_angles` holds cosines and then
    /// sines, and rotates that many values at the start of each head. Value `i` of their first half
    /// is paired with value `i` of the second.
    pub fn apply_rope(self, target: &mut Matrix, head_size: usize, rope_angles: &Matrix) {
        let (columns, size) = (target.columns(), rope_angles.columns());
        assert!(target.rows() == rope_angles.rows() && columns.is_multiple_of(head_size));
        let rows =
            target.values_mut().par_chunks_mut(columns).zip(rope_angles.values().par_chunks(size));
        rows.with_min_len(VALUES_PER_TASK.div_ceil(columns)).for_each(|(row, rope_angles)| {
            let (cosines, sines) = rope_angles.split_at(size / 2);
            for head in row.chunks_mut(head_size) {
                let (first, second) = head[..size].split_at_mut(size / 2);
                for ((a, b), (cos, sin)) in
                    first.iter_mut().zip(second).zip(cosines.iter().zip(sines))
                {
                    (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
                }
            }
        });
    }

    /// Returns `ln Σ exp(value)`, which is NaN if any value is.
    pub fn log_sum_exp(self, values: &[f32]) -> f64 {
        self.run(LogSumExp(values))
    }
}

struct RmsNorm<'a> {
    input: &'a [f32],
    output: &'a mut [f32],
    gain: &'a [f32],
    epsilon: f32,
}

impl Work for RmsNorm<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let size = self.gain.len();
        for (input, output) in self.input.chunks(size).zip(self.output.chunks_mut(size)) {
            let (whole, rest) = input.as_chunks::<LANES>();
            let mut squares = simd.splat(0.0);
            for lanes in whole {
                squares = simd.mul_add(simd.load(lanes), simd.load(lanes), squares);
            }
            let squares = simd.sum_of_lanes(squares) + rest.iter().map(|x| x * x).sum::<f32>();
            let scale = (squares / size as f32 + self.epsilon).sqrt().recip();
            for ((output, input), gain) in output.iter_mut().zip(input).zip(self.gain) {
                *output = input * scale * gain;
            }
        }
    }
}

struct LayerNorm<'a> {
    input: &'a [f32],
    output: &'a mut [f32],
    gain: &'a [f32],
    bias: &'a [f32],
    epsilon: f32,
}

impl Work for LayerNorm<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let size = self.gain.len();
        for (input, output) in self.input.chunks(size).zip(self.output.chunks_mut(size)) {
            let (whole, rest) = input.as_chunks::<LANES>();
            let mut sum = simd.load(&padded(rest, 0.0));
            for lanes in whole {
                sum = simd.add(sum, simd.load(lanes));
            }
            let mean = simd.sum_of_lanes(sum) / size as f32;
            let mut squares = simd.splat(0.0);
            for lanes in whole.iter().chain([&padded(rest, mean)]) {
                let centred = simd.sub(simd.load(lanes), simd.splat(mean));
                squares = simd.mul_add(centred, centred, squares);
            }
            let scale = (simd.sum_of_lanes(squares) / size as f32 + self.epsilon).sqrt().recip();
            let weights = self.gain.iter().zip(self.bias);
            for ((output, input), (gain, bias)) in output.iter_mut().zip(input).zip(weights) {
                *output = (input - mean) * scale * gain + bias;
            }
        }
    }
}

struct LogSumExp<'a>(&'a [f32]);

impl Work for LogSumExp<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f64 {
        let (whole, rest) = self.0.as_chunks::<LANES>();
        let rest = [padded(rest, f32::NEG_INFINITY)];
        let mut highest = simd.splat(f32::MIN);
        for lanes in whole.iter().chain(&rest) {
            highest = simd.max(highest, simd.load(lanes));
        }
        let highest = simd.max_of_lanes(highest);
        // Short sums in f32 and a long one in f64: a vocabulary has many tiny terms.
        let mut total = 0.0;
        for part in whole.chunks(32).chain([&rest[..]]) {
            let mut sum = simd.splat(0.0);
            for lanes in part {
                sum = simd.add(sum, simd.exp(simd.sub(simd.load(lanes), simd.splat(highest))));
            }
            total += f64::from(simd.sum_of_lanes(sum));
        }
        f64::from(highest) + total.ln()
    }
}
