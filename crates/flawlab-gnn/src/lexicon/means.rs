//! The mean of word vectors, which is a node's feature.

use std::ops::Range;

use flawlab_kernels::Matrix;

use crate::input_graph::InputGraph;

/// The mean vector of any run of a function's words, in constant time.
pub(crate) struct WordMeans {
    /// The sums of no word, of the first, of the first two, and so on.
    sums: Vec<f64>,
    size: usize,
}

impl WordMeans {
    pub(crate) fn new(input_graph: &InputGraph, vectors: &Matrix) -> Self {
        let (size, mut sums) = (vectors.columns(), vec![0.0; vectors.columns()]);
        for &word in &input_graph.words {
            let start = sums.len();
            sums.extend_from_within(start - size..);
            let terms = sums[start..].iter_mut().zip(vectors.row(word as usize));
            terms.for_each(|(sum, &term)| *sum += f64::from(term));
        }
        Self { sums, size }
    }

    /// The mean vector of these words, or zeros if there are none.
    pub(crate) fn of(&self, words: &Range<u32>) -> impl Iterator<Item = f32> {
        let sum_of_first = |count: u32| &self.sums[count as usize * self.size..][..self.size];
        let (before, after) = (sum_of_first(words.start), sum_of_first(words.end));
        let share = (words.len().max(1) as f64).recip();
        after.iter().zip(before).map(move |(after, before)| ((after - before) * share) as f32)
    }
}
