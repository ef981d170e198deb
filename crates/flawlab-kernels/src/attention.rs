//! Attention over cached keys and values, a stretch of slots at a time, so that the whole matrix
//! of scores never exists.

use std::ops::Range;

use rayon::prelude::*;

use crate::cache::BLOCK;
use crate::simd::{LANES, Simd, Work};
use crate::tile::{HEIGHT, Place, WIDTH, multiply};
use crate::{Kernels, KeyValues, Matrix};

/// The slots that are scored between two updates of the softmax.
const STRETCH: usize = 4 * BLOCK;
/// The query heads that read a stretch together.
const ROWS: usize = 8 * HEIGHT;

/// The slots that a token attends to: at least one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sight {
    pub range: Range<usize>,
    /// Slots after the range, in order: the token's path through a tree of continuations.
    pub branch: Vec<usize>,
    /// The token's own place. A slot of the range is at the place of its number, and the branch
    /// leads up to the token.
    pub position: usize,
}

impl Sight {
    pub fn sees(&self, slot: usize) -> bool {
        self.range.contains(&slot) || self.branch.contains(&slot)
    }

    /// How far a slot that it sees comes after the token.
    pub fn distance(&self, slot: usize) -> isize {
        let steps_back = self.branch.iter().rev().position(|&other| other == slot);
        steps_back.map_or(slot as isize - self.position as isize, |steps| -(steps as isize))
    }

    fn end(&self) -> usize {
        self.branch.last().map_or(self.range.end, |last| last + 1)
    }
}

/// Consecutive rows of queries that belong to one sequence.
#[derive(Debug, Clone, Copy)]
pub struct Queries<'a> {
    pub cache: &'a KeyValues,
    /// One for each row.
    pub sights: &'a [Sight],
}

/// How the product of a query and a key becomes a score.
#[derive(Debug)]
pub struct Scoring<'a, Table = Matrix> {
    /// A positive factor.
    pub scale: f32,
    /// Added after scaling: a column for each query head and a row for each [`Sight::distance`],
    /// with 0 in the middle. The first and last rows serve for all that are farther.
    pub bias: Option<&'a Table>,
}

impl Kernels {
    /// Scaled dot-product attention. Consecutive query heads share a head of the cache.
    pub fn attend(
        self,
        queries: &Matrix,
        layer: usize,
        sequences: &[Queries<'_>],
        scoring: &Scoring<'_>,
    ) -> Matrix {
        let mut tasks = Vec::new();
        let mut first_row = 0;
        for &Queries { cache, sights } in sequences {
            let group = queries.columns() / (cache.heads() * cache.head_size());
            assert_eq!(group * cache.heads() * cache.head_size(), queries.columns());
            for sights in sights.chunks((ROWS / group).max(1)) {
                let task =
                    |head| Task { queries, first_row, sights, cache, layer, head, group, scoring };
                tasks.extend((0..cache.heads()).map(task));
                first_row += sights.len();
            }
        }
        assert_eq!(first_row, queries.rows());
        // Tasks of one head follow each other, and find a shared prefix in the processor's cache.
        tasks.sort_by_key(|task| task.head);
        let results: Vec<_> = tasks.par_iter().with_max_len(1).map(|task| self.run(task)).collect();

        let mut output = Matrix::stale(queries.rows(), queries.columns());
        for (task, rows) in tasks.iter().zip(results) {
            for (place, row) in task.places().zip(rows) {
                output.values_mut()[place].copy_from_slice(&row);
            }
        }
        output
    }
}

/// A few tokens, and all their query heads that read one head of the cache.
struct Task<'a> {
    queries: &'a Matrix,
    first_row: usize,
    sights: &'a [Sight],
    cache: &'a KeyValues,
    layer: usize,
    head: usize,
    group: usize,
    scoring: &'a Scoring<'a>,
}

impl Task<'_> {
    /// Where each of the query heads lies among the values of the matrix.
    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        let size = self.cache.head_size();
        (0..self.sights.len() * self.group).map(move |index| {
            let row = self.first_row + index / self.group;
            let head = self.head * self.group + index % self.group;
            let start = row * self.queries.columns() + head * size;
            start..start + size
        })
    }
}

impl Work for &Task<'_> {
    type Output = Vec<Vec<f32>>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        let size = self.cache.head_size();
        let scale = self.scoring.scale;
        let panels = |slot| self.cache.panels(slot / BLOCK, self.layer, self.head);
        let queries: Vec<_> = self.places().map(|place| &self.queries.values()[place]).collect();
        // The extra columns keep the rows from falling on the same sets of the processor's cache.
        let mut scores = vec![[0.0; STRETCH + WIDTH]; queries.len()];
        let mut sums = vec![vec![0.0; size]; queries.len()];
        let mut softmaxes = vec![Softmax { highest: f32::MIN, total: 0.0 }; queries.len()];

        let start = self.sights.iter().map(|sight| sight.range.start).min().unwrap_or(0);
        let end = self.sights.iter().map(Sight::end).max().unwrap_or(0);
        for first in (start - start % STRETCH..end).step_by(STRETCH) {
            let slots = STRETCH.min(end - first);
            for offset in (0..slots).step_by(WIDTH) {
                let [keys, values] = panels(first + offset);
                let part = offset % BLOCK / WIDTH * size;
                let place = Place { input: 0, output: offset, add: false };
                let upcoming = &values[part..][..size];
                multiply(simd, &queries, &keys[part..][..size], &mut scores, place, upcoming);
            }
            for (row, scores) in scores.iter_mut().enumerate() {
                let scores = &mut scores[..slots.next_multiple_of(WIDTH)];
                let sight = &self.sights[row / self.group];
                if let Some(bias) = self.scoring.bias {
                    let head = self.head * self.group + row % self.group;
                    add_bias(scores, first, sight, (bias, head), scale.recip());
                }
                hide_unseen(scores, first, sight);
                softmaxes[row].weigh(simd, scores, scale, &mut sums[row]);
            }
            for offset in (0..slots).step_by(BLOCK) {
                let [_, values] = panels(first + offset);
                let [next_keys, _] = panels(first + offset + STRETCH);
                let mut upcoming = next_keys.chunks(BLOCK);
                for (index, panel) in values.chunks(BLOCK).enumerate() {
                    let place = Place { input: offset, output: index * WIDTH, add: true };
                    let panel = &panel[..BLOCK.min(slots - offset)];
                    let upcoming = upcoming.next().unwrap_or_default();
                    multiply(simd, &scores, panel, &mut sums, place, upcoming);
                }
            }
        }
        for (sum, softmax) in sums.iter_mut().zip(softmaxes) {
            sum.iter_mut().for_each(|value| *value /= softmax.total);
        }
        sums
    }
}

/// `scores` starts at slot `first`, and is still to be divided by `factor`.
#[inline(always)]
fn add_bias(
    scores: &mut [f32],
    first: usize,
    sight: &Sight,
    column: (&Matrix, usize),
    factor: f32,
) {
    let (table, head) = column;
    let (values, reach) = (table.values(), table.rows() as isize / 2);
    for (slot, score) in (first..).zip(scores) {
        let row = (sight.distance(slot).clamp(-reach, reach) + reach) as usize;
        *score += values[row * table.columns() + head] * factor;
    }
}

/// `scores` starts at slot `first`.
#[inline(always)]
fn hide_unseen(scores: &mut [f32], first: usize, sight: &Sight) {
    let index = |slot: usize| slot.saturating_sub(first).min(scores.len());
    let (start, end) = (index(sight.range.start), index(sight.range.end));
    scores[..start].fill(f32::NEG_INFINITY);
    for (slot, score) in (first + end..).zip(&mut scores[end..]) {
        if !sight.branch.contains(&slot) {
            *score = f32::NEG_INFINITY;
        }
    }
}

/// A softmax over scores that arrive in parts.
#[derive(Clone, Copy)]
struct Softmax {
    highest: f32,
    total: f32,
}

impl Softmax {
    /// Turns scores into weights relative to the highest so far, and brings `sum`, the values
    /// weighted by the earlier parts, to the same scale.
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, scores: &mut [f32], scale: f32, sum: &mut [f32]) {
        let (scores, _) = scores.as_chunks_mut::<LANES>();
        let mut highest = simd.splat(self.highest);
        for lanes in scores.iter() {
            highest = simd.max(highest, simd.load(lanes));
        }
        let highest = simd.max_of_lanes(highest);
        if highest > self.highest {
            let shrink = simd.lanes(simd.exp(simd.splat((self.highest - highest) * scale)))[0];
            sum.iter_mut().for_each(|value| *value *= shrink);
            (self.highest, self.total) = (highest, self.total * shrink);
        }
        let (highest, scale) = (simd.splat(self.highest), simd.splat(scale));
        let mut total = simd.splat(0.0);
        for lanes in scores {
            let weights = simd.exp(simd.mul(simd.sub(simd.load(lanes), highest), scale));
            total = simd.add(total, weights);
            *lanes = simd.lanes(weights);
        }
        self.total += simd.sum_of_lanes(total);
    }
}
