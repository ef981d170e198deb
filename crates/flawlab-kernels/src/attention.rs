//! Attention over the KV cache. As in FlashAttention, it works on a chunk of slots at a time, so
//! the whole matrix of scores never exists. Sequences that share a prefix read it together.

use std::ops::Range;

use rayon::prelude::*;

use crate::cache::BLOCK;
use crate::simd::{LANES, Simd, Work};
use crate::tile::{HEIGHT, Offsets, Panels, WIDTH, multiply};
use crate::{Kernels, KvCache, Matrix};

/// How many slots are scored between two updates of the online softmax.
const CHUNK: usize = 4 * BLOCK;
/// The most query heads that read a chunk together.
const ROWS: usize = 8 * HEIGHT;
/// Several tasks for each thread even out their speeds.
const TASKS_PER_THREAD: usize = 3;

/// One token's row of the attention mask: the slots of the KV cache that it attends to. There is
/// always at least one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AttentionMask {
    /// The consecutive slots that it attends to.
    pub range: Range<usize>,
    /// Further slots after the range, in order. They are the token's path through a tree of
    /// continuations.
    pub branch: Vec<usize>,
    /// The token's position in its sequence. A slot in the range has its own number as its
    /// position, and the slots of the branch have the positions that lead up to the token.
    pub position: usize,
}

impl AttentionMask {
    /// Whether the token attends to `slot`.
    pub fn allows(&self, slot: usize) -> bool {
        self.range.contains(&slot) || self.branch.contains(&slot)
    }

    /// The relative position of a slot that the token attends to. It is negative for earlier
    /// tokens.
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
    pub cache: &'a KvCache,
    /// The mask of each row.
    pub masks: &'a [AttentionMask],
}

/// How the product of a query and a key becomes a score.
#[derive(Debug)]
pub struct AttentionScoring<'a, Table = Matrix> {
    /// The positive factor that each product is multiplied by.
    pub scale: f32,
    /// A relative position bias, which is added after scaling. It has a column for each query head
    /// and a row for each [`AttentionMask::distance`], with distance 0 in the middle. The first and
    /// last rows also serve all greater distances.
    pub bias: Option<&'a Table>,
}

impl Kernels {
    /// Scaled dot-product attention, with grouped queries: consecutive query heads share a head of
    /// the cache.
    pub fn attend(
        self,
        queries: &Matrix,
        layer: usize,
        sequences: &[Queries<'_>],
        scoring: &AttentionScoring<'_>,
    ) -> Matrix {
        let tokens: Vec<_> = sequences
            .iter()
            .flat_map(|&Queries { cache, masks }| masks.iter().map(move |mask| (cache, mask)))
            .collect();
        assert_eq!(tokens.len(), queries.rows());
        let mut output = Matrix::reused(queries.rows(), queries.columns());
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
                let queries = Vec::with_capacity(rows);
                let sums = Vec::with_capacity(rows);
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

type Token<'a> = (&'a KvCache, &'a AttentionMask);

/// A few tokens, and all their query heads that read one head of their caches.
struct Task<'a> {
    tokens: &'a [Token<'a>],
    /// The `group` query heads of each token.
    queries: Vec<&'a [f32]>,
    /// Where in the output each query's result goes.
    sums: Vec<&'a mut [f32]>,
    layer: usize,
    head: usize,
    group: usize,
    scoring: &'a AttentionScoring<'a>,
}

/// One query's scores over a chunk. The extra columns keep the rows from falling on the same sets
/// of the processor's cache.
#[derive(Clone)]
#[repr(align(64))]
struct Scores([f32; CHUNK + WIDTH]);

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
    let start = tokens.iter().map(|(_, mask)| mask.range.start).min();
    let end = tokens.iter().map(|(_, mask)| mask.end()).max();
    start.unwrap_or(0)..end.unwrap_or(0)
}

/// Consecutive queries that read the same copy of a block.
struct BlockRead<'a> {
    cache: &'a KvCache,
    rows: Range<usize>,
    /// The block's first slot.
    first: usize,
    /// How many of its slots they read.
    slots: usize,
}

/// Lists which queries read each block that starts among `slots`.
fn block_reads<'a>(tokens: &[Token<'a>], group: usize, slots: Range<usize>) -> Vec<BlockRead<'a>> {
    let mut block_reads = Vec::new();
    for first in slots.step_by(BLOCK) {
        let mut row = 0;
        for run in tokens.chunk_by(|(a, _), (b, _)| a.shares_block(b, first / BLOCK)) {
            let (rows, seen) = (row..row + run.len() * group, extent(run));
            row = rows.end;
            if seen.start < first + BLOCK && first < seen.end {
                let (cache, _) = run[0];
                let slots = BLOCK.min(seen.end - first);
                block_reads.push(BlockRead { cache, rows, first, slots });
            }
        }
    }
    block_reads
}

impl Work for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { tokens, queries, mut sums, layer, head, group, scoring } = self;
        let mut scores = vec![Scores([0.0; _]); queries.len()];
        let mut softmaxes = vec![OnlineSoftmax::EMPTY; queries.len()];
        sums.iter_mut().for_each(|sum| sum.fill(0.0));

        let Range { start, end } = extent(tokens);
        for chunk in (start - start % CHUNK..end).step_by(CHUNK) {
            let block_reads = block_reads(tokens, group, chunk..end.min(chunk + CHUNK));
            for &BlockRead { cache, ref rows, first, slots } in &block_reads {
                let [keys, values] = cache.panels(first / BLOCK, layer, head);
                let size = cache.head_size();
                let keys = Panels::whole(&keys[..slots.div_ceil(WIDTH) * size], size);
                let queries = &queries[rows.clone()];
                let scores = &mut scores[rows.clone()];
                let offsets = Offsets { input: 0, output: first - chunk, add: false };
                multiply(simd, queries, keys, scores, offsets, values);
            }
            for (row, Scores(scores)) in scores.iter_mut().enumerate() {
                let (_, mask) = tokens[row / group];
                let slots = CHUNK.min(mask.end().saturating_sub(chunk));
                let (scores, beyond) = scores.split_at_mut(slots.next_multiple_of(WIDTH));
                beyond.fill(0.0);
                if let Some(bias) = scoring.bias {
                    let column = (bias, head * group + row % group);
                    add_bias(scores, chunk, mask, column, scoring.scale.recip());
                }
                apply_mask(scores, chunk, mask);
                softmaxes[row].update(simd, scores, scoring.scale, sums[row]);
            }
            for BlockRead { cache, rows, first, slots } in block_reads {
                let [_, values] = cache.panels(first / BLOCK, layer, head);
                let [next_keys, _] = cache.panels((first + CHUNK) / BLOCK, layer, head);
                let values = Panels { lines: values, stride: BLOCK, depth: slots };
                let offsets = Offsets { input: first - chunk, output: 0, add: true };
                multiply(simd, &scores[rows.clone()], values, &mut sums[rows], offsets, next_keys);
            }
        }
        for (sum, softmax) in sums.iter_mut().zip(softmaxes) {
            let factor = simd.sum_of_lanes(simd.load(&softmax.totals)).recip();
            sum.iter_mut().for_each(|value| *value *= factor);
        }
    }
}

/// Adds the relative position bias, times `factor`, to `scores`, which start at slot `first`.
/// `column` is the table and the head.
#[inline(always)]
pub(crate) fn add_bias(
    scores: &mut [f32],
    first: usize,
    mask: &AttentionMask,
    column: (&Matrix, usize),
    factor: f32,
) {
    let (table, head) = column;
    let values = table.values();
    for (slot, score) in (first..).zip(scores) {
        *score += values[bias_row(mask, slot, table.rows()) * table.columns() + head] * factor;
    }
}

/// The row of [`AttentionScoring::bias`] that holds a slot's bias, in a table of this many `rows`.
#[inline(always)]
pub(crate) fn bias_row(mask: &AttentionMask, slot: usize, rows: usize) -> usize {
    let reach = rows as isize / 2;
    (mask.distance(slot).clamp(-reach, reach) + reach) as usize
}

/// Sets the scores of masked slots to minus infinity. `scores` starts at slot `first`.
#[inline(always)]
fn apply_mask(scores: &mut [f32], first: usize, mask: &AttentionMask) {
    let index = |slot: usize| slot.saturating_sub(first).min(scores.len());
    let (start, end) = (index(mask.range.start), index(mask.range.end));
    scores[..start].fill(f32::NEG_INFINITY);
    let mut hidden_from = end;
    for &slot in mask.branch.iter().filter(|&&slot| slot >= first) {
        let seen = (slot - first).min(scores.len());
        scores[hidden_from..seen].fill(f32::NEG_INFINITY);
        hidden_from = (seen + 1).min(scores.len());
    }
    scores[hidden_from..].fill(f32::NEG_INFINITY);
}

/// A softmax over scores that arrive in parts.
#[derive(Clone, Copy)]
struct OnlineSoftmax {
    highest: f32,
    /// The sum of the weights so far, lane by lane.
    totals: [f32; LANES],
}

impl OnlineSoftmax {
    const EMPTY: Self = Self { highest: f32::MIN, totals: [0.0; LANES] };

    /// Turns scores into weights relative to the highest so far, and brings `sum`, the values
    /// weighted by the earlier parts, to the same scale.
    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, scores: &mut [f32], scale: f32, sum: &mut [f32]) {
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
