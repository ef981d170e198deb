//! Operations that treat each row by itself.

use rayon::prelude::*;

use crate::simd::{LANES, Simd, Work};
use crate::{Kernels, Matrix};

/// About the least that is worth handing to another thread.
const VALUES_PER_TASK: usize = 16 << 10;

fn task_length(columns: usize) -> usize {
    VALUES_PER_TASK.next_multiple_of(columns)
}

/// The end of a row that fills no vector, with `filler` after it.
#[inline(always)]
fn padded(rest: &[f32], filler: f32) -> [f32; LANES] {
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
        let mut output = Matrix::stale(input.rows(), input.columns());
        let length = task_length(gain.len());
        let parts =
            output.values_mut().par_chunks_mut(length).zip(input.values().par_chunks(length));
        parts.for_each(|(output, input)| self.run(RmsNorm { input, output, gain, epsilon }));
        output
    }

    /// Replaces `gate` by `silu(gate) * up`.
    pub fn swiglu(self, gate: &mut Matrix, up: &Matrix) {
        assert_eq!((gate.rows(), gate.columns()), (up.rows(), up.columns()));
        let gates = gate.values_mut().par_chunks_mut(VALUES_PER_TASK);
        let parts = gates.zip(up.values().par_chunks(VALUES_PER_TASK));
        parts.for_each(|(gate, up)| self.run(Swiglu { gate, up }));
    }

    /// Rotary position embedding: turns value `i` of each head's first half with value `i` of its
    /// second. A row of `turns` is as wide as a head, and holds the cosines and then the sines.
    pub fn rotate(self, target: &mut Matrix, turns: &Matrix) {
        let (columns, size) = (target.columns(), turns.columns());
        assert!(target.rows() == turns.rows() && columns.is_multiple_of(size));
        let rows = target.values_mut().par_chunks_mut(columns).zip(turns.values().par_chunks(size));
        rows.with_min_len(VALUES_PER_TASK.div_ceil(columns)).for_each(|(row, turns)| {
            let (cosines, sines) = turns.split_at(size / 2);
            for head in row.chunks_mut(size) {
                let (first, second) = head.split_at_mut(size / 2);
                for ((a, b), (cos, sin)) in
                    first.iter_mut().zip(second).zip(cosines.iter().zip(sines))
                {
                    (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
                }
            }
        });
    }

    /// `ln Σ exp(value)`; NaN if any value is.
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

struct Swiglu<'a> {
    gate: &'a mut [f32],
    up: &'a [f32],
}

impl Work for Swiglu<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (gates, gate_rest) = self.gate.as_chunks_mut::<LANES>();
        let (ups, up_rest) = self.up.as_chunks::<LANES>();
        for (gate, up) in gates.iter_mut().zip(ups) {
            *gate = swiglu(simd, gate, up);
        }
        let rest = swiglu(simd, &padded(gate_rest, 0.0), &padded(up_rest, 0.0));
        gate_rest.copy_from_slice(&rest[..up_rest.len()]);
    }
}

#[inline(always)]
fn swiglu<S: Simd>(simd: S, gate: &[f32; LANES], up: &[f32; LANES]) -> [f32; LANES] {
    let gate = simd.load(gate);
    let divisor = simd.add(simd.splat(1.0), simd.exp(simd.sub(simd.splat(0.0), gate)));
    simd.lanes(simd.mul(simd.div(gate, divisor), simd.load(up)))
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
