//! Dividing a data set 80/10/10.

mod assign;
mod outcome;

use std::collections::{BTreeMap, HashMap};

use flawlab_core::{Sample, TEST, TRAIN, VALIDATION, seed};
use serde::Serialize;

use crate::groups::{self, groups, members};
use crate::keys::words_key;
use crate::links::Forest;
pub use outcome::SplitOutcome;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    /// Whole groups at random, stratified by label.
    #[default]
    Group,
    /// Single samples at random, stratified by label. It leaks, and is here to reproduce papers.
    Random,
    /// Whole projects, with those that share a group counted as one.
    Project,
    /// The oldest groups train and the newest test.
    Date,
}

impl By {
    pub const ALL: [Self; 4] = [Self::Group, Self::Random, Self::Project, Self::Date];

    pub fn name(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Random => "random",
            Self::Project => "project",
            Self::Date => "date",
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct SplitOptions {
    pub by: By,
    pub seed: u64,
    /// Drop training samples of the larger class until the classes are level.
    pub undersample: bool,
    /// Discard the splits that the data came with.
    pub resplit: bool,
}

#[derive(Debug, Clone)]
pub struct Split {
    /// In their original order, each with its `split` set.
    pub samples: Vec<Sample>,
    pub outcome: SplitOutcome,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LeakError {
    #[error("cannot split by {field}: no sample has a `{field}`; use --by group")]
    MissingField { field: &'static str },
    #[error("a split into three parts needs at least 3 {units}, and the data has {found}")]
    TooFew { units: &'static str, found: usize },
}

/// Gives a split to each sample that has none. One that is related to a sample with a split joins
/// it there.
pub fn split(mut samples: Vec<Sample>, options: &SplitOptions) -> Result<Split, LeakError> {
    if options.resplit {
        samples.iter_mut().for_each(|sample| sample.split = None);
    }
    let groups = groups(&samples);
    let mut outcome = SplitOutcome::new(options, samples.len(), groups::count(&groups));
    outcome.published = samples.iter().filter(|sample| sample.split.is_some()).count();

    if outcome.published == 0 || outcome.published < samples.len() {
        outcome.without_field = count_without_field(&samples, options.by)?;
        let mut units = match options.by {
            By::Group | By::Date => members(&groups),
            By::Random => (0..samples.len()).map(|row| vec![row]).collect(),
            By::Project => members(&join_projects(&samples, &groups)),
        };
        units.retain(|rows| !follow_published(&mut samples, rows));
        shuffle(&mut units, &samples, options.seed);
        let parts = match options.by {
            By::Date => assign::by_date(&units, &samples),
            _ => assign::stratified(&units, &samples),
        };
        if outcome.published == 0 {
            require_three_parts(&parts, &units, &samples, options.by)?;
        }
        for (rows, part) in units.iter().zip(parts) {
            rows.iter().for_each(|&row| samples[row].split = Some(part.to_owned()));
        }
    }

    let surplus = if options.undersample { surplus(&samples, options.seed) } else { Vec::new() };
    let mut kept = vec![true; samples.len()];
    surplus.iter().for_each(|&row| kept[row] = false);
    let rows = samples.into_iter().zip(groups).zip(kept);
    let (samples, groups): (Vec<_>, Vec<_>) =
        rows.filter_map(|(row, kept)| kept.then_some(row)).unzip();
    outcome.undersampled = surplus.len();
    outcome.tally(&samples, &members(&groups));
    Ok(Split { samples, outcome })
}

fn count_without_field(samples: &[Sample], by: By) -> Result<usize, LeakError> {
    let lacks = |sample: &&Sample| match by {
        By::Project => words_key(sample.project.as_deref()).is_none(),
        By::Date => sample.date.is_none(),
        By::Group | By::Random => false,
    };
    match samples.iter().filter(lacks).count() {
        all if all > 0 && all == samples.len() => Err(LeakError::MissingField { field: by.name() }),
        some => Ok(some),
    }
}

fn require_three_parts(
    parts: &[&str],
    units: &[Vec<usize>],
    samples: &[Sample],
    by: By,
) -> Result<(), LeakError> {
    if [TRAIN, VALIDATION, TEST].iter().all(|part| parts.contains(part)) {
        return Ok(());
    }
    let dated = units.iter().filter(|rows| assign::latest_date(rows, samples).is_some());
    let (units, found) = match by {
        By::Group => ("groups (samples joined by a pair, commit, CVE or body)", units.len()),
        By::Random => ("samples", units.len()),
        By::Project => ("projects that share no pair, commit, CVE or body", units.len()),
        By::Date => ("groups with a date", dated.count()),
    };
    Err(LeakError::TooFew { units, found })
}

fn join_projects(samples: &[Sample], groups: &[u32]) -> Vec<u32> {
    let mut forest = Forest::new(samples.len());
    let (mut first_in_group, mut first_in_project) = (HashMap::new(), HashMap::new());
    for (row, (sample, group)) in samples.iter().zip(groups).enumerate() {
        forest.join(row, *first_in_group.entry(group).or_insert(row));
        if let Some(project) = words_key(sample.project.as_deref()) {
            forest.join(row, *first_in_project.entry(project).or_insert(row));
        }
    }
    forest.numbers()
}

/// If any of `rows` has a split, gives the commonest one to those without and returns true.
fn follow_published(samples: &mut [Sample], rows: &[usize]) -> bool {
    let mut counts = BTreeMap::<&str, usize>::new();
    for name in rows.iter().filter_map(|&row| samples[row].split.as_deref()) {
        *counts.entry(name).or_default() += 1;
    }
    let Some((name, _)) = counts.into_iter().max_by_key(|&(_, count)| count) else { return false };
    let name = name.to_owned();
    for &row in rows {
        samples[row].split.get_or_insert_with(|| name.clone());
    }
    true
}

/// Orders by a hash of each unit's lowest id, so that the order of the rows makes no difference.
fn shuffle(units: &mut [Vec<usize>], samples: &[Sample], seed: u64) {
    units.sort_by_cached_key(|rows| {
        let id = rows.iter().map(|&row| samples[row].id.as_str()).min();
        seed::number(seed, &["split", id.unwrap_or_default()])
    });
}

/// The training rows to drop for level classes: none if a class is absent, halves of pairs last.
fn surplus(samples: &[Sample], seed: u64) -> Vec<usize> {
    let class = |label| -> Vec<usize> {
        let is_in =
            |sample: &Sample| sample.split.as_deref() == Some(TRAIN) && sample.label == Some(label);
        (0..samples.len()).filter(|&row| is_in(&samples[row])).collect()
    };
    let mut classes = [class(false), class(true)];
    classes.sort_by_key(Vec::len);
    let [smaller, mut larger] = classes;
    if smaller.is_empty() {
        return Vec::new();
    }
    larger.sort_by_cached_key(|&row| {
        (samples[row].pair.is_none(), seed::number(seed, &["undersample", &samples[row].id]))
    });
    larger.split_off(smaller.len())
}
