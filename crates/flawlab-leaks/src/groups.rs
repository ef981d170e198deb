//! Related samples, and folds that keep them together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use flawlab_core::{Sample, seed};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::keys::Keys;
use crate::links::Links;

/// Returns each sample's group: the samples joined to it by a pair, a commit, a CVE, or the body of
/// `code` or `fixed`. Groups are numbered from 0 in order of appearance.
pub fn groups(samples: &[Sample]) -> Vec<u32> {
    let keys: Vec<_> = samples.par_iter().map(|sample| Keys::of(sample, 0)).collect();
    Links::of(&keys).groups()
}

/// Returns hashes of what can join a sample to those of another data set. Trained models store
/// them, so they must never change.
pub fn links(sample: &Sample) -> Vec<u64> {
    let Keys { commit, cves, body, fixed, .. } = Keys::of(sample, 0);
    [commit, body, fixed].into_iter().flatten().chain(cves).collect()
}

/// Returns a fold below `count` for each item, with groups whole and folds as even as they allow.
pub fn folds(groups: &[u32], count: usize, seed: u64) -> Vec<usize> {
    let mut sizes = BTreeMap::<u32, usize>::new();
    groups.iter().for_each(|&group| *sizes.entry(group).or_default() += 1);
    let mut sizes: Vec<_> = sizes.into_iter().collect();
    sizes.shuffle(&mut seed::stream(seed, &["folds"]));
    sizes.sort_by_key(|&(_, size)| Reverse(size));

    let mut filled = vec![0; count.min(sizes.len()).max(1)];
    let mut fold_of = BTreeMap::new();
    for (group, size) in sizes {
        let emptiest = (0..filled.len()).min_by_key(|&fold| filled[fold]).unwrap_or(0);
        filled[emptiest] += size;
        fold_of.insert(group, emptiest);
    }
    groups.iter().map(|group| fold_of[group]).collect()
}

/// Returns the rows of each group, given dense group numbers.
pub(crate) fn members(groups: &[u32]) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); count(groups)];
    for (row, &group) in groups.iter().enumerate() {
        members[group as usize].push(row);
    }
    members
}

/// Counts the groups, given dense group numbers.
pub(crate) fn count(groups: &[u32]) -> usize {
    groups.iter().max().map_or(0, |&last| last as usize + 1)
}
