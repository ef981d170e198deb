//! Merging data sets into one in which each body stands once, under one label.

use std::collections::HashSet;
use std::fmt;

use comfy_table::CellAlignment::{Left, Right};
use flawlab_core::{Sample, TEST, counted, printable};
use rayon::prelude::*;
use serde::Serialize;

use crate::groups::members;
use crate::keys::Keys;
use crate::links::{DisjointSets, Entry, Link, Links};
use crate::wording::{qualified, table};

/// The result of [`pool`].
#[derive(Debug, Clone, Default)]
pub struct Pooled {
    pub samples: Vec<Sample>,
    /// The samples with a body that is labelled both ways, and the other halves of their pairs.
    pub contradictions: Vec<Sample>,
    pub outcome: PoolOutcome,
}

/// What `data pool` reports.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct PoolOutcome {
    #[serde(flatten)]
    pub total: PoolCounts,
    pub contradictory_bodies: usize,
    /// How many of the duplicates went only because the other half of their pair did.
    pub duplicate_partners: usize,
    /// How many of the contradictions went only for that reason.
    pub contradiction_partners: usize,
    pub datasets: Vec<PooledSet>,
}

/// What became of the samples that were read. `read` is the sum of the other three.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct PoolCounts {
    pub read: usize,
    pub samples: usize,
    pub duplicates: usize,
    pub contradictions: usize,
}

/// What became of one data set's samples.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct PooledSet {
    pub name: String,
    #[serde(flatten)]
    pub counts: PoolCounts,
}

#[derive(Clone, Copy)]
enum Decision {
    Kept,
    Duplicate,
    Contradiction,
}

impl PoolCounts {
    fn add(&mut self, decision: Decision) {
        self.read += 1;
        match decision {
            Decision::Kept => self.samples += 1,
            Decision::Duplicate => self.duplicates += 1,
            Decision::Contradiction => self.contradictions += 1,
        }
    }
}

/// Merges named data sets. A pair is kept, dropped or set aside whole. With several sets, ids and
/// pairs start with the set's name.
pub fn pool(data_sets: Vec<(String, Vec<Sample>)>) -> Pooled {
    let mut pooled = Pooled::default();
    let (samples, sources) = concatenate(data_sets, &mut pooled.outcome);
    let decisions = decide(&samples, &mut pooled.outcome);
    for ((sample, source), decision) in samples.into_iter().zip(sources).zip(decisions) {
        pooled.outcome.total.add(decision);
        pooled.outcome.datasets[source].counts.add(decision);
        match decision {
            Decision::Kept => pooled.samples.push(sample),
            Decision::Contradiction => pooled.contradictions.push(sample),
            Decision::Duplicate => {}
        }
    }
    pooled
}

/// Returns all samples under unique ids, and the index of the set that each came from.
fn concatenate(
    data_sets: Vec<(String, Vec<Sample>)>,
    outcome: &mut PoolOutcome,
) -> (Vec<Sample>, Vec<usize>) {
    let several = data_sets.len() > 1;
    let (mut names, mut ids) = (HashSet::new(), HashSet::new());
    let mut rows = Vec::new();
    for (source, (name, samples)) in data_sets.into_iter().enumerate() {
        let name = unused(name, &mut names);
        for mut sample in samples {
            if several {
                sample.id = qualified(&name, &sample.id);
                sample.pair = sample.pair.map(|pair| format!("{name}:{pair}"));
            }
            sample.id = unused(sample.id, &mut ids);
            rows.push((sample, source));
        }
        outcome.datasets.push(PooledSet { name, counts: PoolCounts::default() });
    }
    rows.into_iter().unzip()
}

/// Returns `name`, or `name#2` and so on if it is taken.
fn unused(name: String, taken: &mut HashSet<String>) -> String {
    let mut candidate = name.clone();
    let mut copy = 1;
    while !taken.insert(candidate.clone()) {
        copy += 1;
        candidate = format!("{name}#{copy}");
    }
    candidate
}

fn decide(samples: &[Sample], outcome: &mut PoolOutcome) -> Vec<Decision> {
    let keys: Vec<_> = samples.par_iter().map(|sample| Keys::of(sample, 0)).collect();
    let links = Links::of(&keys);
    let mut disputed = vec![false; samples.len()];
    for entries in links.sharing(Link::Body) {
        if Entry::disagree(entries, |row| samples[row].label) {
            outcome.contradictory_bodies += 1;
            entries.iter().for_each(|entry| disputed[entry.row()] = true);
        }
    }

    let mut decisions = vec![Decision::Kept; samples.len()];
    let mut kept_bodies = HashSet::new();
    for rows in units_by_preference(samples, &links) {
        let in_dispute = rows.iter().filter(|&&row| disputed[row]).count();
        let bodies = || rows.iter().filter_map(|&row| keys[row].body);
        let repeated = bodies().filter(|body| kept_bodies.contains(body)).count();
        let decision = if in_dispute > 0 {
            outcome.contradiction_partners += rows.len() - in_dispute;
            Decision::Contradiction
        } else if repeated > 0 {
            outcome.duplicate_partners += rows.len() - repeated;
            Decision::Duplicate
        } else {
            kept_bodies.extend(bodies());
            Decision::Kept
        };
        rows.iter().for_each(|&row| decisions[row] = decision);
    }
    decisions
}

/// Returns pairs and single rows, with the copy that is most worth keeping first: a pair, then a
/// labelled row, then a test row (so that published test sets stay whole), then the earliest.
fn units_by_preference(samples: &[Sample], links: &Links) -> Vec<Vec<usize>> {
    let mut sets = DisjointSets::new(samples.len());
    links.sharing(Link::Pair).for_each(|entries| sets.join_all(entries));
    let mut units = members(&sets.numbers());
    units.sort_by_key(|rows| {
        let first = &samples[rows[0]];
        let single = rows.len() == 1;
        (single, first.fixed.is_none(), first.label.is_none(), first.split.as_deref() != Some(TEST))
    });
    units
}

impl fmt::Display for PoolOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Kept {} of {}.\n", self.total.samples, counted(self.total.read, "sample"))?;
        let mut rows = vec![
            ["Read", "Kept", "Duplicates", "Contradictions", "Data set"].map(String::from).to_vec(),
        ];
        for PooledSet { name, counts } in &self.datasets {
            rows.push(vec![
                counts.read.to_string(),
                counts.samples.to_string(),
                counts.duplicates.to_string(),
                counts.contradictions.to_string(),
                printable(name),
            ]);
        }
        writeln!(f, "{}", table(&[Right, Right, Right, Right, Left], rows))?;
        write!(
            f,
            "\nDropped {}. Set aside {} for {} labelled both ways.",
            counted(self.total.duplicates, "duplicate"),
            counted(self.total.contradictions, "sample"),
            counted(self.contradictory_bodies, "body"),
        )?;
        if self.duplicate_partners + self.contradiction_partners > 0 {
            write!(
                f,
                "\nPairs stay whole, so these include the other half of a pair: {} dropped and \
                 {} set aside.",
                self.duplicate_partners, self.contradiction_partners
            )?;
        }
        Ok(())
    }
}
