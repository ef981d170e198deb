//! Attention over cached keys and values, a stretch of slots at a time, so that the whole matrix
//! of scores never exists. Sequences that share a prefix read it together.

use std::ops::Range;

use rayon::prelude::*;

use crate::cache::BLOCK;
use crate::simd::{LANES, Simd, Work};
use crate::tile::{HEIGHT, Panels, Place, WIDTH, multiply};
use crate::{Kernels, KeyValues, Matrix};

/// The slots that are scored between two updates of the softmax.
const STRETCH: usize = 4 * BLOCK;
/// The most query heads that read a stretch together.
const ROWS: usize = 8 * HEIGHT;
/// Several tasks for each thread even out their speeds.
const TASKS_PER_THREAD: usize = 3;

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
        let tokens: Vec<_> = sequences
            .iter()
            .flat_map(|&Queries { cache, sights }| sights.iter().map(move |sight| (cache, sight)))
            .collect();
        assert_eq!(tokens.len(), queries.rows());
        let mut output = Matrix::stale(queries.rows(), queries.columns());
        let Some(&(cache, _)) = tokens.first() else { return output };
        let (heads, size) = (cache.heads(), cache.head_size());
        let group = queries.columns() / (heads * size);
        assert_eq!(group * heads * size, queries.columns());

        let even_share = tokens.len() * heads / (TASKS_PER_THREAD * rayon::current_num_threads());
        let per_task = even_share.min(ROWS / group).max(1);
        // Tasks of one head follow each other, and find a shared prefix in the processor's cache.
        let mut tasks = Vec::new();
        for head in 0..heads {
            tasks.extend(tokens.chunks(per_task).map(|tokens| {
                let rows = tokens.len() * group;
                let (queries, sums) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
                Task { tokens, queries, sums, layer, head, group, scoring }
            }));
        }
        let tasks_per_head = tasks.len() / heads;
        let sums = output.values_mut().chunks_mut(group * size);
        for (index, (queries, sums)) in queries.values().chunks(group * size).zip(sums).enumerate()
        {
            let (token, head) = (index / heads, index % heads);
            let task = &mut tasks[head * tasks_per_head + token / per_task];
            task.queries.extend(queries.chunks(size));
            task.sums.extend(sums.chunks_mut(size));
        }
        tasks.into_par_iter().with_max_len(1).for_each(|task| self.run(task));
        output
    }
}

type Token<'a> = (&'a KeyValues, &'a Sight);

/// A few tokens, and all their query heads that read one head of their caches.
struct Task<'a> {
    tokens: &'a [Token<'a>],
    /// `group` for each token.
    queries: Vec<&'a [f32]>,
    /// For each query, its place in the output.
    sums: Vec<&'a mut [f32]>,
    layer: usize,
    head: usize,
    group: usize,
    scoring: &'a Scoring<'a>,
}

/// One query's scores over a stretch. The extra columns keep the rows from falling on the same
/// sets of the processor's cache.
#[derive(Clone)]
#[repr(align(64))]
struct Scores([f32; STRETCH + WIDTH]);

impl AsRef<[f32]> for Scores {
    fn as_ref(&self) -> &[f32] {
        &self.0
    }
}

impl AsMut<[f32]> for Scores {
    fn as_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

/// The slots from the first that any of the tokens sees to the last.
fn extent(tokens: &[Token<'_>]) -> Range<usize> {
    let start = tokens.iter().map(|(_, sight)| sight.range.start).min();
    let end = tokens.iter().map(|(_, sight)| sight.end()).max();
    start.unwrap_or(0)..end.unwrap_or(0)
}

/// Consecutive queries that read the same copy of a block.
struct Reading<'a> {
    cache: &'a KeyValues,
    rows: Range<usize>,
    /// The block's first slot.
    first: usize,
    /// How many of its slots they read.
    slots: usize,
}

/// Who reads each block that starts among `slots`.
fn readings<'a>(tokens: &[Token<'a>], group: usize, slots: Range<usize>) -> Vec<Reading<'a>> {
    let mut readings = Vec::new();
    for first in slots.step_by(BLOCK) {
        let mut row = 0;
        for run in tokens.chunk_by(|(a, _), (b, _)| a.shares_block(b, first / BLOCK)) {
            let (rows, seen) = (row..row + run.len() * group, extent(run));
            row = rows.end;
            if seen.start < first + BLOCK && first < seen.end {
                let slots = BLOCK.min(seen.end - first);
                readings.push(Reading { cache: run[0].0, rows, first, slots });
            }
        }
    }
    readings
}

impl Work for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { tokens, queries, mut sums, layer, head, group, scoring } = self;
        let mut scores = vec![Scores([0.0; _]); queries.len()];
        let mut softmaxes = vec![Softmax::EMPTY; queries.len()];
        sums.iter_mut().for_each(|sum| sum.fill(0.0));

        let Range { start, end } = extent(tokens);
        for stretch in (start - start % STRETCH..end).step_by(STRETCH) {
            let readings = readings(tokens, group, stretch..end.min(stretch + STRETCH));
            for &Reading { cache, ref rows, first, slots } in &readings {
                let [keys, values] = cache.panels(first / BLOCK, layer, head);
                let size = cache.head_size();
                let keys = Panels::whole(&keys[..slots.div_ceil(WIDTH) * size], size);
                let (queries, scores) = (&queries[rows.clone()], &mut scores[rows.clone()]);
                let place = Place { input: 0, output: first - stretch, add: false };
                multiply(simd, queries, keys, scores, place, values);
            }
            for (row, Scores(scores)) in scores.iter_mut().enumerate() {
                let (_, sight) = tokens[row / group];
                let slots = STRETCH.min(sight.end().saturating_sub(stretch));
                let (scores, beyond) = scores.split_at_mut(slots.next_multiple_of(WIDTH));
                beyond.fill(0.0);
                if let Some(bias) = scoring.bias {
                    let column = (bias, head * group + row % group);
                    add_bias(scores, stretch, sight, column, scoring.scale.recip());
                }
                hide_unseen(scores, stretch, sight);
                softmaxes[row].weigh(simd, scores, scoring.scale, sums[row]);
            }
            for Reading { cache, rows, first, slots } in readings {
                let [_, values] = cache.panels(first / BLOCK, layer, head);
                let [next_keys, _] = cache.panels((first + STRETCH) / BLOCK, layer, head);
                let values = Panels { lines: values, stride: BLOCK, depth: slots };
                let place = Place { input: first - stretch, output: 0, add: true };
                multiply(simd, &scores[rows.clone()], values, &mut sums[rows], place, next_keys);
            }
        }
        for (sum, softmax) in sums.iter_mut().zip(softmaxes) {
            let factor = simd.sum_of_lanes(simd.load(&softmax.totals)).recip();
            sum.iter_mut().for_each(|value| *value *= factor);
        }
    }
}

/// `scores` starts at slot `first`, and is still to be divided by `factor`.
#[inline(always)]
pub(crate) fn add_bias(
    scores: &mut [f32],
    first: usize,
    sight: &Sight,
    column: (&Matrix, usize),
    factor: f32,
) {
    let (table, head) = column;
    let values = table.values();
    for (slot, score) in (first..).zip(scores) {
        *score += values[bias_row(sight, slot, table.rows()) * table.columns() + head] * factor;
    }
}

/// Which of the `rows` of [`Scoring::bias`] holds a slot's.
#[inline(always)]
pub(crate) fn bias_row(sight: &Sight, slot: usize, rows: usize) -> usize {
    let reach = rows as isize / 2;
    (sight.distance(slot).clamp(-reach, reach) + reach) as usize
}

/// `scores` starts at slot `first`.
#[inline(always)]
fn hide_unseen(scores: &mut [f32], first: usize, sight: &Sight) {
    let index = |slot: usize| slot.saturating_sub(first).min(scores.len());
    let (start, end) = (index(sight.range.start), index(sight.range.end));
    scores[..start].fill(f32::NEG_INFINITY);
    let mut hidden_from = end;
    for &slot in sight.branch.iter().filter(|&&slot| slot >= first) {
        let seen = (slot - first).min(scores.len());
        scores[hidden_from..seen].fill(f32::NEG_INFINITY);
        hidden_from = (seen + 1).min(scores.len());
    }
    scores[hidden_from..].fill(f32::NEG_INFINITY);
}

/// A softmax over scores that arrive in parts.
#[derive(Clone, Copy)]
struct Softmax {
    highest: f32,
    /// Of the weights, lane by lane.
    totals: [f32; LANES],
}

impl Softmax {
    const EMPTY: Self = Self { highest: f32::MIN, totals: [0.0; LANES] };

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
        let mut totals = simd.load(&self.totals);
        if highest > self.highest {
            let shrink = simd.decay(simd.splat(self.highest - highest), scale);
            totals = simd.mul(totals, shrink);
            let shrink = simd.lanes(shrink)[0];
            sum.iter_mut().for_each(|value| *value *= shrink);
            self.highest = highest;
        }
        let highest = simd.splat(self.highest);
        for lanes in scores {
            let weights = simd.decay(simd.sub(simd.load(lanes), highest), scale);
            totals = simd.add(totals, weights);
            *lanes = simd.lanes(weights);
        }
        self.totals = simd.lanes(totals);
    }
}
