//! flawlab's sequences and trees as the rows of a PyTorch batch.

use std::ops::Range;

use flawlab_kernels::Kernels;
use flawlab_torch::Row;

use crate::decoding::Logits;
use crate::error::Result;
use crate::model::TokenTree;

/// The row of a sequence whose first `encoder_len` tokens go to an encoder. `reads` are counted
/// from the end of those.
pub(crate) fn row_of(tokens: &[u32], encoder_len: usize, reads: Vec<Range<usize>>) -> Row {
    let (encoder, tokens) = tokens.split_at(encoder_len);
    Row { encoder: encoder.to_vec(), tokens: tokens.to_vec(), reads, probe: None }
}

/// The logits of a tree's nodes, which arrive row by row.
///
/// Not every architecture takes the attention mask of a tree. So each leaf is a row, and the rows
/// share the sequence as their prefix.
pub(crate) struct TreeLogits {
    /// The nodes that each row reads.
    nodes_of_rows: Vec<Vec<usize>>,
    logits: Vec<Vec<f32>>,
    open_rows: usize,
}

impl TreeLogits {
    /// Also returns the rows that cover `tree` after `sequence`.
    pub(crate) fn new(sequence: &[u32], encoder_len: usize, tree: &TokenTree) -> (Self, Vec<Row>) {
        let root = sequence.len() - encoder_len - 1;
        let mut is_covered = vec![false; tree.nodes()];
        let (mut rows, mut nodes_of_rows) = (Vec::new(), Vec::new());
        // Children come after their parents, so the last node that is not covered is a leaf.
        while let Some(leaf) = is_covered.iter().rposition(|&covered| !covered) {
            let (mut reads, mut nodes) = (Vec::new(), Vec::new());
            for (at, node) in (root..).zip([0].into_iter().chain(tree.path(leaf))) {
                if !std::mem::replace(&mut is_covered[node], true) {
                    reads.push(at..at + 1);
                    nodes.push(node);
                }
            }
            rows.push(row_of(&[sequence, &tree.tokens_to(leaf)].concat(), encoder_len, reads));
            nodes_of_rows.push(nodes);
        }
        let logits = vec![Vec::new(); tree.nodes()];
        (Self { nodes_of_rows, logits, open_rows: rows.len() }, rows)
    }

    /// Takes the logits of one of its rows. After the last, it passes those of all the nodes to
    /// `finish`, and returns what that gives.
    pub(crate) fn add<T>(
        &mut self,
        row: usize,
        logits: &[&[f32]],
        finish: impl FnOnce(Result<Vec<Logits<'_>>>) -> T,
    ) -> Option<T> {
        for (&node, logits) in self.nodes_of_rows[row].iter().zip(logits) {
            self.logits[node] = logits.to_vec();
        }
        self.open_rows -= 1;
        if self.open_rows > 0 {
            return None;
        }
        let all = std::mem::take(&mut self.logits);
        Some(finish(all.iter().map(|node| Logits::new(Kernels::fastest(), node)).collect()))
    }
}
