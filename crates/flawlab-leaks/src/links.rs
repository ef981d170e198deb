//! Which rows share a key. Sorted lists take a fraction of the memory of hash maps.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::keys::{HashPrefix, Key, Keys};

/// A kind of value that two rows can share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    Pair,
    Commit,
    Cve,
    Body,
    Description,
}

impl Link {
    /// The links that make a group.
    const JOINING: [Self; 4] = [Self::Pair, Self::Commit, Self::Cve, Self::Body];
}

/// One row's key for one kind of link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    key: Key,
    row: u32,
    /// Whether the key is the body of the row's `fixed`, and not of its `code`.
    pub is_fix: bool,
}

impl Entry {
    pub fn row(&self) -> usize {
        self.row as usize
    }

    /// Returns the label of this body, given that of each row. A fix is safe.
    pub fn label(&self, label_of: impl Fn(usize) -> Option<bool>) -> Option<bool> {
        if self.is_fix { Some(false) } else { label_of(self.row()) }
    }

    /// Whether one body is labelled both ways.
    pub fn disagree(entries: &[Self], label_of: impl Fn(usize) -> Option<bool>) -> bool {
        let has = |label| entries.iter().any(|entry| entry.label(&label_of) == Some(label));
        has(true) && has(false)
    }

    /// Returns the vulnerable and the fixed row of a pair, or `None` if the pair is broken.
    pub fn halves(
        entries: &[Self],
        label_of: impl Fn(usize) -> Option<bool>,
    ) -> Option<(usize, usize)> {
        let [a, b] = entries else { return None };
        match (label_of(a.row())?, label_of(b.row())?) {
            (true, false) => Some((a.row(), b.row())),
            (false, true) => Some((b.row(), a.row())),
            _ => None,
        }
    }
}

/// Collects the keys of rows as they stream in.
#[derive(Default)]
pub(crate) struct LinksBuilder {
    rows: u32,
    entries: [Vec<Entry>; 5],
    hashes: Vec<(HashPrefix, Key)>,
}

impl LinksBuilder {
    /// Adds the next row.
    pub fn push(&mut self, keys: &Keys) {
        let row = self.rows;
        self.rows += 1;
        self.hashes.extend(keys.hash_prefix.zip(keys.commit));
        let mut add = |link: Link, keys: &[Key], is_fix| {
            self.entries[link as usize].extend(keys.iter().map(|&key| Entry { key, row, is_fix }));
        };
        add(Link::Pair, keys.pair.as_slice(), false);
        add(Link::Commit, keys.commit.as_slice(), false);
        add(Link::Cve, &keys.cves, false);
        add(Link::Body, keys.body.as_slice(), false);
        add(Link::Body, keys.fixed.as_slice(), true);
        add(Link::Description, keys.description.as_slice(), false);
    }

    /// Gives a shortened hash the key of the one full hash that starts as it does.
    fn lengthen_hashes(&mut self) {
        self.hashes.par_sort_unstable();
        self.hashes.dedup();
        let mut full_keys = HashMap::new();
        for alike in self.hashes.chunk_by(|(a, _), (b, _)| a.digits == b.digits) {
            let full_count = alike.partition_point(|(start, _)| !start.is_shortened);
            if let ([(_, full)], shortened) = alike.split_at(full_count) {
                full_keys.extend(shortened.iter().map(|(_, key)| (*key, *full)));
            }
        }
        for entry in &mut self.entries[Link::Commit as usize] {
            entry.key = full_keys.get(&entry.key).copied().unwrap_or(entry.key);
        }
    }

    pub fn finish(mut self) -> Links {
        self.lengthen_hashes();
        self.entries.iter_mut().for_each(|entries| entries.par_sort_unstable());
        Links { rows: self.rows as usize, entries: self.entries }
    }
}

/// The keys of all rows, sorted so that the rows which share one are neighbours.
pub(crate) struct Links {
    rows: usize,
    entries: [Vec<Entry>; 5],
}

impl Links {
    pub fn of(keys: &[Keys]) -> Self {
        let mut builder = LinksBuilder::default();
        keys.iter().for_each(|keys| builder.push(keys));
        builder.finish()
    }

    /// Returns, for each distinct value of `link`, the rows that have it, in order.
    pub fn sharing(&self, link: Link) -> impl Iterator<Item = &[Entry]> {
        self.entries[link as usize].chunk_by(|a, b| a.key == b.key)
    }

    pub fn groups(&self) -> Vec<u32> {
        let mut sets = DisjointSets::new(self.rows);
        for entries in Link::JOINING.into_iter().flat_map(|link| self.sharing(link)) {
            sets.join_all(entries);
        }
        sets.numbers()
    }
}

/// Disjoint sets of rows. A set's root is its first row.
pub(crate) struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    pub fn new(rows: usize) -> Self {
        Self { parents: (0..rows).collect() }
    }

    fn root(&mut self, mut row: usize) -> usize {
        while self.parents[row] != row {
            self.parents[row] = self.parents[self.parents[row]];
            row = self.parents[row];
        }
        row
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b);
    }

    pub fn join_all(&mut self, entries: &[Entry]) {
        entries.windows(2).for_each(|two| self.join(two[0].row(), two[1].row()));
    }

    /// Returns the number of each row's set, counting from 0 in order of appearance.
    pub fn numbers(mut self) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(self.parents.len());
        let mut next = 0;
        for row in 0..self.parents.len() {
            let number = numbers.get(self.root(row)).copied().unwrap_or(next);
            next = next.max(number + 1);
            numbers.push(number);
        }
        numbers
    }
}
