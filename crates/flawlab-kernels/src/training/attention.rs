//! Attention over whole sequences, with dropout and a backward pass. The attention weights exist
//! for one block of queries at a time, and the backward pass computes them again.

use std::ops::Range;

use rayon::prelude::*;

use super::{Dropout, add_to, dot, softmax};
use crate::attention::{add_bias, bias_row};
use crate::simd::{Simd, Work};
use crate::{AttentionMask, AttentionScoring, Kernels, Matrix, PackedWeights};

/// Blocks are small enough that a causal model skips most of what its mask hides.
const QUERIES_IN_A_BLOCK: usize = 132;

/// One sequence of a batch in which sequences follow each other without padding.
#[derive(Debug, Clone)]
pub struct PackedSequence {
    /// Its rows among the batch's keys and values. Its masks count slots from the first of them.
    pub keys: Range<usize>,
    /// The mask of each of its queries. None of them has a branch.
    pub masks: Vec<AttentionMask>,
}

/// Attention over a batch of whole sequences, which needs no KV cache.
pub struct FullSequenceAttention<'a> {
    pub kernels: Kernels,
    pub queries: &'a Matrix,
    pub keys: &'a Matrix,
    pub head_size: usize,
    pub packed_sequences: &'a [PackedSequence],
    pub scoring: AttentionScoring<'a>,
    pub dropout: Dropout,
}

/// The gradients of attention's inputs.
pub struct AttentionGradients {
    pub queries: Matrix,
    pub keys: Matrix,
    pub values: Matrix,
    pub bias: Option<Matrix>,
}

/// One head's part of a few queries, and of the keys that they see.
struct Block<'a> {
    head: usize,
    masks: &'a [AttentionMask],
    first_slot: usize,
    query_area: Area,
    key_area: Area,
    dropout: Dropout,
}

/// A rectangle of a matrix: its rows, and its columns.
type Area = [Range<usize>; 2];

impl FullSequenceAttention<'_> {
    /// The forward pass.
    pub fn output(&self, values: &Matrix) -> Matrix {
        let mut output = Matrix::zeros(self.queries.rows(), self.queries.columns());
        let attend = |block: &Block<'_>| {
            let weights = self.weights(block, block.dropout);
            self.product(&weights, &values.part(&block.key_area))
        };
        self.for_each_block(attend, |block, part| output.add_at(&block.query_area, &part));
        output
    }

    /// For each key, the attention that all heads of all queries pay to it.
    pub fn received(&self) -> Vec<f32> {
        let mut totals = vec![0.0; self.keys.rows()];
        self.for_each_block(
            |block| self.weights(block, Dropout { rate: 0.0, seed: 0 }).column_sums(),
            |block, part| add_to(&mut totals[block.key_area[0].clone()], &part),
        );
        totals
    }

    /// The backward pass, given the `gradient` of the [output](Self::output).
    pub fn gradients(&self, values: &Matrix, gradient: &Matrix) -> AttentionGradients {
        let zeros = |like: &Matrix| Matrix::zeros(like.rows(), like.columns());
        let mut all = AttentionGradients {
            queries: zeros(self.queries),
            keys: zeros(self.keys),
            values: zeros(values),
            bias: self.scoring.bias.map(zeros),
        };
        let of_block = |block: &Block<'_>| {
            self.block_gradients(
                block,
                &values.part(&block.key_area),
                &gradient.part(&block.query_area),
            )
        };
        self.for_each_block(of_block, |block, part| {
            all.queries.add_at(&block.query_area, &part.queries);
            all.keys.add_at(&block.key_area, &part.keys);
            all.values.add_at(&block.key_area, &part.values);
            if let Some((table, column)) = all.bias.as_mut().zip(part.bias) {
                table.add_at(&[0..column.rows(), block.head..block.head + 1], &column);
            }
        });
        all
    }

    fn block_gradients(
        &self,
        block: &Block<'_>,
        values: &Matrix,
        gradient: &Matrix,
    ) -> AttentionGradients {
        let mut weights = self.weights(block, Dropout { rate: 0.0, seed: 0 });
        let values = PackedWeights::from_f32(values.values(), self.head_size);
        let mut scores = self.kernels.linear(gradient, &values, None);
        let mut bias = self.scoring.bias.map(|table| Matrix::zeros(table.rows(), 1));
        self.kernels.run(SoftmaxBackward {
            block,
            weights: &mut weights,
            gradient: &mut scores,
            bias: bias.as_mut(),
            scale: self.scoring.scale,
        });
        // A head is far narrower than the weights, so it is the one to transpose.
        let by_key =
            |wide: &Matrix, head: &Matrix| self.product(&head.transposed(), wide).transposed();
        AttentionGradients {
            queries: self.product(&scores, &self.keys.part(&block.key_area)),
            keys: by_key(&scores, &self.queries.part(&block.query_area)),
            values: by_key(&weights, gradient),
            bias,
        }
    }

    fn product(&self, left: &Matrix, right: &Matrix) -> Matrix {
        self.kernels.linear(left, &PackedWeights::from_columns(right), None)
    }

    fn weights(&self, block: &Block<'_>, dropout: Dropout) -> Matrix {
        let keys =
            PackedWeights::from_f32(self.keys.part(&block.key_area).values(), self.head_size);
        let mut scores = self.kernels.linear(&self.queries.part(&block.query_area), &keys, None);
        self.kernels.run(MaskedSoftmax {
            block,
            scores: &mut scores,
            scoring: &self.scoring,
            dropout,
        });
        scores
    }

    /// Computes blocks side by side, and passes on their results in order.
    fn for_each_block<T: Send>(
        &self,
        compute: impl Fn(&Block<'_>) -> T + Sync,
        mut take: impl FnMut(&Block<'_>, T),
    ) {
        for blocks in self.blocks().chunks(16 * rayon::current_num_threads()) {
            let results: Vec<_> = blocks.par_iter().map(&compute).collect();
            blocks.iter().zip(results).for_each(|(block, result)| take(block, result));
        }
    }

    fn blocks(&self) -> Vec<Block<'_>> {
        let size = self.head_size;
        let group = self.queries.columns() / self.keys.columns();
        let columns = |head: usize| head * size..(head + 1) * size;
        let (mut blocks, mut row) = (Vec::new(), 0);
        for PackedSequence { keys, masks } in self.packed_sequences {
            for masks in masks.chunks(QUERIES_IN_A_BLOCK) {
                let start = masks.iter().map(|mask| mask.range.start).min().unwrap_or(0);
                let end = masks.iter().map(|mask| mask.range.end).max().unwrap_or(0);
                assert!(end <= keys.len() && masks.iter().all(|mask| mask.branch.is_empty()));
                for head in 0..self.queries.columns() / size {
                    blocks.push(Block {
                        head,
                        masks,
                        first_slot: start,
                        query_area: [row..row + masks.len(), columns(head)],
                        key_area: [keys.start + start..keys.start + end, columns(head / group)],
                        dropout: self.dropout.of_part(blocks.len()),
                    });
                }
                row += masks.len();
            }
        }
        assert_eq!(row, self.queries.rows());
        blocks
    }
}

struct MaskedSoftmax<'a> {
    block: &'a Block<'a>,
    scores: &'a mut Matrix,
    scoring: &'a AttentionScoring<'a>,
    dropout: Dropout,
}

impl Work for MaskedSoftmax<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (&Block { head, masks, first_slot, .. }, slots) = (self.block, self.scores.columns());
        for (scores, mask) in self.scores.values_mut().chunks_mut(slots).zip(masks) {
            let (before, rest) = scores.split_at_mut(mask.range.start - first_slot);
            let (seen, after) = rest.split_at_mut(mask.range.len());
            before.fill(0.0);
            after.fill(0.0);
            if let Some(table) = self.scoring.bias {
                add_bias(seen, mask.range.start, mask, (table, head), self.scoring.scale.recip());
            }
            softmax(simd, seen, self.scoring.scale);
        }
        self.dropout.apply(self.scores.values_mut());
    }
}

/// Turns the gradient of the weights into that of the products behind them, and leaves the
/// weights as dropout made them.
struct SoftmaxBackward<'a> {
    block: &'a Block<'a>,
    weights: &'a mut Matrix,
    gradient: &'a mut Matrix,
    bias: Option<&'a mut Matrix>,
    scale: f32,
}

impl Work for SoftmaxBackward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let (&Block { masks, first_slot, dropout, .. }, slots) =
            (self.block, self.weights.columns());
        dropout.apply(self.gradient.values_mut());
        let rows = self.gradient.values_mut().chunks_mut(slots);
        for ((gradient, weights), mask) in rows.zip(self.weights.values().chunks(slots)).zip(masks)
        {
            let mean = dot(simd, gradient, weights);
            for (value, weight) in gradient.iter_mut().zip(weights) {
                *value = (*value - mean) * weight * self.scale;
            }
            if let Some(bias) = &mut self.bias {
                let bias = bias.values_mut();
                for slot in mask.range.clone() {
                    bias[bias_row(mask, slot, bias.len())] +=
                        gradient[slot - first_slot] / self.scale;
                }
            }
        }
        dropout.apply(self.weights.values_mut());
    }
}
