//! Attention over whole texts, with dropout and a backward pass. The weights exist for one block
//! of queries at a time, and the backward pass computes them again.

use std::ops::Range;

use rayon::prelude::*;

use super::{Dropout, add_to, dot, softmax};
use crate::attention::{add_bias, bias_row};
use crate::simd::{Simd, Work};
use crate::{Kernels, Matrix, Packed, Scoring, Sight};

/// Few enough that a causal model skips much of what it cannot see.
const QUERIES_IN_A_BLOCK: usize = 132;

/// Consecutive rows of queries that belong to one text.
#[derive(Debug, Clone)]
pub struct Passage {
    /// The rows of keys and values that are its slots.
    pub keys: Range<usize>,
    /// One for each query. They have no branches.
    pub sights: Vec<Sight>,
}

pub struct WholeAttention<'a> {
    pub kernels: Kernels,
    pub queries: &'a Matrix,
    pub keys: &'a Matrix,
    pub head_size: usize,
    pub passages: &'a [Passage],
    pub scoring: Scoring<'a>,
    pub dropout: Dropout,
}

pub struct AttentionGradients {
    pub queries: Matrix,
    pub keys: Matrix,
    pub values: Matrix,
    pub bias: Option<Matrix>,
}

/// One head's part of a few queries, and of the keys that they see.
struct Block<'a> {
    head: usize,
    sights: &'a [Sight],
    first_slot: usize,
    query_place: Place,
    key_place: Place,
    dropout: Dropout,
}

/// Rows and columns.
type Place = [Range<usize>; 2];

impl WholeAttention<'_> {
    pub fn output(&self, values: &Matrix) -> Matrix {
        let mut output = Matrix::zeros(self.queries.rows(), self.queries.columns());
        let attend = |block: &Block<'_>| {
            let weights = self.weights(block, block.dropout);
            self.product(&weights, &values.part(&block.key_place))
        };
        self.for_each_block(attend, |block, own| output.add_at(&block.query_place, &own));
        output
    }

    /// For each key, the attention that all heads of all queries pay to it.
    pub fn received(&self) -> Vec<f32> {
        let mut totals = vec![0.0; self.keys.rows()];
        self.for_each_block(
            |block| self.weights(block, Dropout { rate: 0.0, seed: 0 }).column_sums(),
            |block, own| add_to(&mut totals[block.key_place[0].clone()], &own),
        );
        totals
    }

    /// `gradient` is that of the [output](Self::output).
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
                &values.part(&block.key_place),
                &gradient.part(&block.query_place),
            )
        };
        self.for_each_block(of_block, |block, own| {
            all.queries.add_at(&block.query_place, &own.queries);
            all.keys.add_at(&block.key_place, &own.keys);
            all.values.add_at(&block.key_place, &own.values);
            if let Some((table, column)) = all.bias.as_mut().zip(own.bias) {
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
        let values = Packed::from_f32(values.values(), self.head_size);
        let mut scores = self.kernels.linear(gradient, &values, None);
        let mut bias = self.scoring.bias.map(|table| Matrix::zeros(table.rows(), 1));
        self.kernels.run(ThroughSoftmax {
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
            queries: self.product(&scores, &self.keys.part(&block.key_place)),
            keys: by_key(&scores, &self.queries.part(&block.query_place)),
            values: by_key(&weights, gradient),
            bias,
        }
    }

    fn product(&self, left: &Matrix, right: &Matrix) -> Matrix {
        self.kernels.linear(left, &Packed::from_columns(right), None)
    }

    fn weights(&self, block: &Block<'_>, dropout: Dropout) -> Matrix {
        let keys = Packed::from_f32(self.keys.part(&block.key_place).values(), self.head_size);
        let mut scores = self.kernels.linear(&self.queries.part(&block.query_place), &keys, None);
        self.kernels.run(Weigh { block, scores: &mut scores, scoring: &self.scoring, dropout });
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
        let (size, group) = (self.head_size, self.queries.columns() / self.keys.columns());
        let columns = |head: usize| head * size..(head + 1) * size;
        let (mut blocks, mut row) = (Vec::new(), 0);
        for Passage { keys, sights } in self.passages {
            for sights in sights.chunks(QUERIES_IN_A_BLOCK) {
                let start = sights.iter().map(|sight| sight.range.start).min().unwrap_or(0);
                let end = sights.iter().map(|sight| sight.range.end).max().unwrap_or(0);
                assert!(end <= keys.len() && sights.iter().all(|sight| sight.branch.is_empty()));
                for head in 0..self.queries.columns() / size {
                    blocks.push(Block {
                        head,
                        sights,
                        first_slot: start,
                        query_place: [row..row + sights.len(), columns(head)],
                        key_place: [keys.start + start..keys.start + end, columns(head / group)],
                        dropout: self.dropout.of_part(blocks.len()),
                    });
                }
                row += sights.len();
            }
        }
        assert_eq!(row, self.queries.rows());
        blocks
    }
}

struct Weigh<'a> {
    block: &'a Block<'a>,
    scores: &'a mut Matrix,
    scoring: &'a Scoring<'a>,
    dropout: Dropout,
}

impl Work for Weigh<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (&Block { head, sights, first_slot, .. }, slots) = (self.block, self.scores.columns());
        for (scores, sight) in self.scores.values_mut().chunks_mut(slots).zip(sights) {
            let (before, rest) = scores.split_at_mut(sight.range.start - first_slot);
            let (seen, after) = rest.split_at_mut(sight.range.len());
            before.fill(0.0);
            after.fill(0.0);
            if let Some(table) = self.scoring.bias {
                add_bias(seen, sight.range.start, sight, (table, head), self.scoring.scale.recip());
            }
            softmax(simd, seen, self.scoring.scale);
        }
        self.dropout.apply(self.scores.values_mut());
    }
}

/// Turns the gradient of the weights into that of the products behind them, and leaves the
/// weights as dropout made them.
struct ThroughSoftmax<'a> {
    block: &'a Block<'a>,
    weights: &'a mut Matrix,
    gradient: &'a mut Matrix,
    bias: Option<&'a mut Matrix>,
    scale: f32,
}

impl Work for ThroughSoftmax<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let (&Block { sights, first_slot, dropout, .. }, slots) =
            (self.block, self.weights.columns());
        dropout.apply(self.gradient.values_mut());
        let rows = self.gradient.values_mut().chunks_mut(slots);
        for ((gradient, weights), sight) in
            rows.zip(self.weights.values().chunks(slots)).zip(sights)
        {
            let mean = dot(simd, gradient, weights);
            for (value, weight) in gradient.iter_mut().zip(weights) {
                *value = (*value - mean) * weight * self.scale;
            }
            if let Some(bias) = &mut self.bias {
                let bias = bias.values_mut();
                for slot in sight.range.clone() {
                    bias[bias_row(sight, slot, bias.len())] +=
                        gradient[slot - first_slot] / self.scale;
                }
            }
        }
        dropout.apply(self.weights.values_mut());
    }
}
