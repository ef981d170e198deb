//! What is remembered of each sample once its text is gone.

use std::collections::HashMap;

use flawlab_core::Sample;
use flawlab_lang::Source;
use xxhash_rust::xxh3::xxh3_64;

use super::near::{Signature, Sketch};
use crate::keys::{Key, Keys};

/// What is remembered of one sample.
pub(super) struct Row {
    pub set: u32,
    pub split: Option<u32>,
    pub label: Option<bool>,
    /// A hash of `code` as it is written.
    pub text: u64,
    pub body: Option<Key>,
    pub pair: Option<Key>,
    pub tokens: u32,
    pub balanced: bool,
    /// The `fixed` of a row that stands for a whole pair.
    pub fix: Option<Fix>,
}

#[derive(Clone, Copy)]
pub(super) struct Fix {
    pub tokens: u32,
    pub same_body: bool,
}

/// The costly part of reading a sample, which needs no other sample.
pub(super) struct Digest {
    pub keys: Keys,
    row: Row,
    signature: Signature,
}

impl Digest {
    pub fn of(sample: &Sample, set: u32) -> Self {
        let keys = Keys::of(sample, set.into());
        let source = sample.source();
        let Sketch { signature, tokens } = Sketch::of(source);
        let fixed = unpaired_fix(sample).filter(|_| keys.fixed.is_some());
        let row = Row {
            set,
            split: None,
            label: sample.label,
            text: xxh3_64(sample.code.trim().as_bytes()),
            body: keys.body,
            pair: keys.pair,
            tokens,
            balanced: source.is_balanced(),
            fix: fixed.map(|fixed| Fix {
                tokens: Source::new(fixed, source.language).tokens().count() as u32,
                same_body: keys.fixed == keys.body,
            }),
        };
        Self { keys, row, signature }
    }
}

/// Returns the fix that `--paired` would make a sample of.
pub(super) fn unpaired_fix(sample: &Sample) -> Option<&str> {
    sample.fixed.as_deref().filter(|_| sample.pair.is_none() && sample.label != Some(false))
}

/// The rows of all data sets, in order.
#[derive(Default)]
pub(super) struct Table {
    pub rows: Vec<Row>,
    pub signatures: Vec<Signature>,
    splits: HashMap<String, u32>,
    /// Every id, end to end.
    ids: String,
    id_ends: Vec<usize>,
}

impl Table {
    pub fn push(&mut self, sample: &Sample, digest: Digest) {
        let unused = self.splits.len() as u32;
        let split = sample.split.clone().map(|name| *self.splits.entry(name).or_insert(unused));
        self.rows.push(Row { split, ..digest.row });
        self.signatures.push(digest.signature);
        self.ids.push_str(&sample.id);
        self.id_ends.push(self.ids.len());
    }

    pub fn id(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |previous| self.id_ends[previous]);
        &self.ids[start..self.id_ends[row]]
    }

    pub fn split_count(&self) -> usize {
        self.splits.len()
    }
}
