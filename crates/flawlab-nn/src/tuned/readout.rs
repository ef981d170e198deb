//! A forward pass over whole texts, and the outputs that each text reads of it.

use std::ops::Range;

use flawlab_core::Cancel;
use flawlab_kernels::Matrix;

use super::EncodedFunction;
use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Network, SequenceChunk};

/// The final hidden states of a batch, and which of them make each output.
pub(crate) struct Readout<Rows> {
    pub states: Rows,
    /// The rows of those that make each output, for one text after another.
    pub reads: Vec<Range<usize>>,
}

impl<Rows> Readout<Rows> {
    /// Runs the network on `texts`. Returns `None` if no text has an output.
    pub(crate) fn of<B: Backend<Rows = Rows>>(
        network: &Network<B>,
        texts: &[&EncodedFunction],
        cancel: &Cancel,
    ) -> Result<Option<Self>> {
        let mut caches = vec![network.empty_cache(); texts.len()];
        let mut chunks = Vec::new();
        let mut wanted = Vec::new();
        let mut reads = Vec::new();
        let mut rows = 0;
        for (EncodedFunction { tokens, encoder_len, reads: text_reads, .. }, cache) in
            texts.iter().zip(&mut caches)
        {
            let Some((first, last)) = text_reads.first().zip(text_reads.last()) else { continue };
            chunks.push(SequenceChunk {
                cache,
                encoder_len: *encoder_len,
                cached: 0,
                tokens,
                tree: None,
            });
            wanted.push(first.start..last.end);
            reads.extend(
                text_reads
                    .iter()
                    .map(|read| rows + read.start - first.start..rows + read.end - first.start),
            );
            rows += last.end - first.start;
        }
        if chunks.is_empty() {
            return Ok(None);
        }
        Ok(network.states(&mut chunks, &wanted, cancel)?.map(|states| Self { states, reads }))
    }

    /// Pools `all`, which has a row for each state, to one row for each output.
    pub(crate) fn means(&self, all: &Matrix) -> Matrix {
        let mut means = Matrix::zeros(self.reads.len(), all.columns());
        for (output, rows) in self.reads.iter().enumerate() {
            rows.clone().for_each(|row| means.add_to_row(output, all.row(row)));
        }
        self.divided(means)
    }

    /// Turns the gradient of the [means](Self::means) into that of what they were taken from.
    pub(crate) fn spread(&self, gradient: Matrix) -> Matrix {
        let gradient = self.divided(gradient);
        let mut all =
            Matrix::zeros(self.reads.last().map_or(0, |rows| rows.end), gradient.columns());
        for (output, rows) in self.reads.iter().enumerate() {
            rows.clone().for_each(|row| all.add_to_row(row, gradient.row(output)));
        }
        all
    }

    fn divided(&self, mut sums: Matrix) -> Matrix {
        let columns = sums.columns();
        for (sum, rows) in sums
            .values_mut()
            .chunks_mut(columns)
            .zip(&self.reads)
            .filter(|(_, rows)| rows.len() > 1)
        {
            sum.iter_mut().for_each(|value| *value /= rows.len() as f32);
        }
        sums
    }
}
