//! The faults that the hashes reveal: everything in the report but the shortcuts.

use rayon::prelude::*;

use super::near::{MIN_TOKENS, for_each_similar};
use super::report::{
    ContradictionIds, Contradictions, DuplicateIds, Duplicates, IdSets, LeakIds, Leaks, Malformed,
    MalformedIds, PairIds, Pairs, Share,
};
use super::table::{Row, Table};
use crate::groups::members;
use crate::links::{Entry, Link, Links};
use crate::models::shorter_half;
use crate::wording::qualified;

/// The rows and their links, from which each section of the report is worked out.
pub(super) struct Analysis<'a> {
    table: &'a Table,
    rows: &'a [Row],
    links: &'a Links,
    groups: &'a [u32],
    /// The source of each data set.
    sources: &'a [&'a str],
    several_sources: bool,
    /// For each row, an earlier one that it nearly repeats.
    near: Vec<Option<usize>>,
    /// For each row, an earlier one that it nearly repeats, in another split and with another body.
    near_in_other_split: Vec<Option<usize>>,
}

impl<'a> Analysis<'a> {
    pub fn new(
        table: &'a Table,
        links: &'a Links,
        groups: &'a [u32],
        sources: &'a [&'a str],
    ) -> Self {
        let rows = table.rows.as_slice();
        let (mut near, mut near_in_other_split) = (vec![None; rows.len()], vec![None; rows.len()]);
        let mut found = |earlier: usize, later: usize| {
            let (a, b) = (&rows[earlier], &rows[later]);
            // A function resembles its own fix by design.
            if a.text == b.text || (a.pair.is_some() && a.pair == b.pair) {
                return;
            }
            // A match with the same body says more than one that is only similar.
            let rank = |row: &usize| (rows[*row].body != b.body, *row);
            let keep_best = |slot: &mut Option<usize>| {
                *slot = slot.iter().copied().chain([earlier]).min_by_key(rank)
            };
            keep_best(&mut near[later]);
            if a.body != b.body && differ([a.split, b.split].into_iter().flatten()) {
                keep_best(&mut near_in_other_split[later]);
            }
        };
        for entries in links.sharing(Link::Body) {
            let mut copies = code_rows(entries);
            if let Some(first) = copies.next() {
                copies.for_each(|later| found(first, later));
            }
        }
        let long_enough: Vec<_> =
            (0..rows.len()).filter(|&row| rows[row].tokens >= MIN_TOKENS).collect();
        for_each_similar(&table.signatures, &long_enough, found);
        let several_sources = differ(sources.iter());
        Self { table, rows, links, groups, sources, several_sources, near, near_in_other_split }
    }

    fn id(&self, row: usize) -> String {
        let (id, source) = (self.table.id(row), self.sources[self.rows[row].set as usize]);
        if self.several_sources { qualified(source, id) } else { id.to_owned() }
    }

    /// Turns sets of rows into sets of ids, in the order of the data.
    fn id_sets(&self, sets: impl Iterator<Item = Vec<usize>>) -> IdSets {
        let mut sets: Vec<_> = sets.collect();
        sets.sort_unstable();
        sets.iter_mut().for_each(Vec::dedup);
        sets.into_iter().map(|rows| rows.into_iter().map(|row| self.id(row)).collect()).collect()
    }

    fn label(&self, row: usize) -> Option<bool> {
        self.rows[row].label
    }

    pub fn duplicates(&self) -> Duplicates {
        let mut by_text: Vec<_> = self.rows.iter().map(|row| row.text).zip(0_usize..).collect();
        by_text.par_sort_unstable();
        let copies = by_text.chunk_by(|(a, _), (b, _)| a == b).filter(|copies| copies.len() > 1);
        let exact: Vec<Vec<_>> =
            copies.map(|copies| copies.iter().map(|&(_, row)| row).collect()).collect();

        let mut near = self.near.clone();
        exact.iter().flat_map(|rows| &rows[1..]).for_each(|&copy| near[copy] = None);
        let same_body =
            |(earlier, later): &(usize, usize)| self.rows[*earlier].body == self.rows[*later].body;
        let near_ids =
            self.id_sets(matched_rows(&near).map(|(earlier, later)| vec![earlier, later]));

        let bodies = self.links.sharing(Link::Body);
        let shared =
            bodies.filter(|entries| differ(entries.iter().map(|entry| self.rows[entry.row()].set)));
        let across_datasets = self.id_sets(shared.map(all_rows));
        Duplicates {
            exact: exact.iter().map(|rows| rows.len() - 1).sum(),
            near: near_ids.len(),
            reformatted: matched_rows(&near).filter(same_body).count(),
            across_datasets: across_datasets.len(),
            ids: DuplicateIds {
                exact: self.id_sets(exact.into_iter()),
                near: near_ids,
                across_datasets,
            },
        }
    }

    pub fn contradictions(&self) -> Contradictions {
        let label_of = |row| self.label(row);
        let bodies = self.links.sharing(Link::Body);
        let disputed: Vec<_> =
            bodies.filter(|entries| Entry::disagree(entries, label_of)).collect();
        // With both labels and two sets present, some set disagrees with another.
        let across = disputed.iter().copied().filter(|entries| {
            let labelled = entries.iter().filter(|entry| entry.label(label_of).is_some());
            differ(labelled.map(|entry| self.rows[entry.row()].set))
        });
        let ids = ContradictionIds {
            bodies: self.id_sets(disputed.iter().copied().map(all_rows)),
            across_datasets: self.id_sets(across.map(all_rows)),
        };
        let vulnerable = self
            .links
            .sharing(Link::Body)
            .filter(|entries| entries.iter().any(|entry| entry.label(label_of) == Some(true)));
        Contradictions {
            bodies: ids.bodies.len(),
            across_datasets: ids.across_datasets.len(),
            vulnerable_bodies: vulnerable.count(),
            ids,
        }
    }

    pub fn leaks(&self) -> Leaks {
        let splits = self.table.split_count();
        if splits < 2 {
            return Leaks { splits, ..Leaks::default() };
        }
        let crosses =
            |rows: &Vec<usize>| differ(rows.iter().filter_map(|&row| self.rows[row].split));
        let crossing = |link| self.id_sets(self.links.sharing(link).map(all_rows).filter(crosses));
        let near =
            matched_rows(&self.near_in_other_split).map(|(earlier, later)| vec![earlier, later]);
        let ids = LeakIds {
            groups: self.id_sets(members(self.groups).into_iter().filter(crosses)),
            pairs: crossing(Link::Pair),
            commits: crossing(Link::Commit),
            cves: crossing(Link::Cve),
            bodies: crossing(Link::Body),
            descriptions: crossing(Link::Description),
            near: self.id_sets(near),
        };
        Leaks {
            splits,
            groups: ids.groups.len(),
            pairs: ids.pairs.len(),
            commits: ids.commits.len(),
            cves: ids.cves.len(),
            bodies: ids.bodies.len(),
            descriptions: ids.descriptions.len(),
            near: ids.near.len(),
            ids,
        }
    }

    pub fn pairs(&self) -> Pairs {
        let (mut lengths, mut broken, mut equal) = (Vec::new(), Vec::new(), Vec::new());
        for entries in self.links.sharing(Link::Pair) {
            let Some((flawed, fixed)) = Entry::halves(entries, |row| self.label(row)) else {
                broken.push(all_rows(entries));
                continue;
            };
            lengths.push((self.rows[flawed].tokens, self.rows[fixed].tokens));
            if self.rows[flawed].body == self.rows[fixed].body {
                equal.push(all_rows(entries));
            }
        }
        for (index, row) in self.rows.iter().enumerate() {
            let Some(fix) = row.fix else { continue };
            lengths.push((row.tokens, fix.tokens));
            if fix.same_body {
                equal.push(vec![index]);
            }
        }
        Pairs {
            whole: lengths.len(),
            broken: broken.len(),
            equal_bodies: equal.len(),
            shorter_is_vulnerable: Share::from(shorter_half(&lengths)),
            ids: PairIds {
                broken: self.id_sets(broken.into_iter()),
                equal_bodies: self.id_sets(equal.into_iter()),
            },
        }
    }

    pub fn malformed(&self) -> Malformed {
        let ids = |test: fn(&Row) -> bool| -> Vec<String> {
            (0..self.rows.len())
                .filter(|&row| test(&self.rows[row]))
                .map(|row| self.id(row))
                .collect()
        };
        let ids = MalformedIds {
            unbalanced: ids(|row| !row.balanced),
            no_code: ids(|row| row.body.is_none()),
        };
        Malformed { unbalanced: ids.unbalanced.len(), no_code: ids.no_code.len(), ids }
    }
}

fn all_rows(entries: &[Entry]) -> Vec<usize> {
    entries.iter().map(Entry::row).collect()
}

fn code_rows(entries: &[Entry]) -> impl Iterator<Item = usize> {
    entries.iter().filter(|entry| !entry.is_fix).map(Entry::row)
}

/// Returns each row that has a match, as `(match, row)`.
fn matched_rows(matches: &[Option<usize>]) -> impl Iterator<Item = (usize, usize)> {
    matches.iter().enumerate().filter_map(|(later, earlier)| Some(((*earlier)?, later)))
}

fn differ(mut values: impl Iterator<Item: PartialEq>) -> bool {
    values.next().is_some_and(|first| values.any(|value| value != first))
}
