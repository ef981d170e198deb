//! Which rows run together, and which prefix they share.
//!
//! Rows that start alike form a group, whose prefix is computed once. Within a group, rows of like
//! length form a batch, so that little of it is padding.

use std::collections::VecDeque;

use crate::protocol::{Environment, Row};

/// How much work a batch takes on. It starts high, and is halved whenever memory runs out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    /// The most tokens in a pass, counting its padding.
    pub tokens: usize,
    /// The most sequences that are decoded together.
    pub sequences: usize,
    /// What a further pass costs, in tokens. Sharing a prefix must save this much, and padding may
    /// waste it.
    pub pass_cost: usize,
}

impl Budget {
    pub(crate) fn for_device(environment: &Environment) -> Self {
        if environment.is_gpu() {
            Self { tokens: 32_768, sequences: 64, pass_cost: 2048 }
        } else {
            Self { tokens: 2560, sequences: 32, pass_cost: 96 }
        }
    }
}

/// Rows that share a prefix, by their indices.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Batch {
    /// The prefix, in segments of which the first ones are shared with other batches too.
    pub(crate) prefix: Vec<Vec<u32>>,
    pub rows: Vec<usize>,
}

impl Batch {
    pub(crate) fn prefix_length(&self) -> usize {
        self.prefix.iter().map(Vec::len).sum()
    }
}

/// Groups rows by the start of each that may be shared. Each group has its shortest row first.
pub(crate) fn groups(
    starts: &[&[u32]],
    length: impl Fn(usize) -> usize,
    pass_cost: usize,
) -> VecDeque<Batch> {
    let mut order = Vec::from_iter(0..starts.len());
    order.sort_by_key(|&row| starts[row]);
    let mut groups = vec![Batch::default()];
    // Each entry is a run of rows that start alike, and the group that it falls to.
    let mut runs = vec![(&order[..], 0)];
    while let Some((run, mut group)) = runs.pop() {
        let (Some(&first), Some(&last)) = (run.first(), run.last()) else { continue };
        let shared = starts[first].iter().zip(starts[last]).take_while(|(a, b)| a == b).count();
        let known = groups[group].prefix_length();
        if (run.len() - 1) * (shared - known) >= pass_cost {
            let mut prefix = groups[group].prefix.clone();
            prefix.push(starts[first][known..shared].to_vec());
            group = groups.len();
            groups.push(Batch { prefix, rows: Vec::new() });
        }
        for part in run.chunk_by(|&a, &b| starts[a].get(shared) == starts[b].get(shared)) {
            if part.len() > 1 && starts[part[0]].len() > shared {
                runs.push((part, group));
            } else {
                groups[group].rows.extend(part);
            }
        }
    }
    groups.retain(|group| !group.rows.is_empty());
    groups.iter_mut().for_each(|group| group.rows.sort_by_key(|&row| length(row)));
    groups.into()
}

/// How many of the first `lengths`, which ascend, make one pass. It is at least one.
pub(crate) fn rows_in_pass(
    lengths: impl Iterator<Item = usize>,
    prefix: usize,
    budget: &Budget,
    longest_batched: Option<usize>,
) -> usize {
    let (mut count, mut total) = (0, 0);
    for length in lengths {
        let padded = (count + 1) * (length - prefix);
        total += length - prefix;
        // Each row has its own copy of the prefix's keys and values, though none of its activations.
        let fits = padded + (count + 1) * prefix / 4 <= budget.tokens
            && padded - total <= budget.pass_cost
            && longest_batched.is_none_or(|longest| length <= longest);
        if !fits {
            break;
        }
        count += 1;
    }
    count.max(1)
}

/// The start of a row at which nothing is read, and which can therefore be shared.
pub(crate) fn unread_start(row: &Row) -> &[u32] {
    // An encoder reads in both directions, so its texts share nothing.
    if !row.encoder.is_empty() {
        return &[];
    }
    let probed = row.probe.iter().flat_map(|probe| [probe.marked.start, probe.segment.start]);
    let first = row.reads.first().map(|read| read.start).into_iter().chain(probed).min();
    &row.tokens[..first.unwrap_or(0)]
}

/// The row as the worker gets it, after a prefix of this length.
pub(crate) fn after_prefix(row: &Row, prefix: usize) -> Row {
    let mut row = row.clone();
    row.tokens.drain(..prefix);
    let probed = row.probe.iter_mut().flat_map(|probe| {
        probe.end -= prefix;
        [&mut probe.marked, &mut probe.segment]
    });
    for range in row.reads.iter_mut().chain(probed) {
        *range = range.start - prefix..range.end - prefix;
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_shared_where_that_saves_a_pass() {
        let examples = [7; 10];
        let starts = [
            [&examples[..], &[1, 1, 1, 1, 1, 1]].concat(),
            [&examples[..], &[2, 5, 5]].concat(),
            [&examples[..], &[1, 1, 1, 1, 1, 1]].concat(),
            [&examples[..], &[2]].concat(),
            vec![9],
        ];
        let starts = Vec::from_iter(starts.iter().map(Vec::as_slice));
        let expected = [
            Batch { prefix: vec![], rows: vec![4] },
            Batch { prefix: vec![examples.to_vec()], rows: vec![3, 1] },
            Batch { prefix: vec![examples.to_vec(), vec![1; 6]], rows: vec![0, 2] },
        ];
        assert_eq!(groups(&starts, |row| starts[row].len(), 5), expected);
    }

    #[test]
    fn a_pass_ends_at_its_budget_its_padding_or_a_row_that_must_run_alone() {
        let budget = Budget { tokens: 100, sequences: 1, pass_cost: 10 };
        let rows = |lengths: &[usize], prefix, longest| {
            rows_in_pass(lengths.iter().copied(), prefix, &budget, longest)
        };
        assert_eq!(rows(&[30, 30, 30, 30], 0, None), 3);
        assert_eq!(rows(&[30, 30, 30, 30], 20, None), 4);
        assert_eq!(rows(&[5, 6, 20], 0, None), 2);
        assert_eq!(rows(&[5, 6, 7], 0, Some(6)), 2);
        assert_eq!(rows(&[500, 500], 0, None), 1);
    }
}
