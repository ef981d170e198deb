//! Dividing a data set 80/10/10.

mod assign;
mod options;
mod outcome;

use std::collections::{BTreeMap, HashMap};

use flawlab_core::{Sample, TEST, TRAIN, VALIDATION, seed};

use crate::groups::{self, groups, members};
use crate::keys::words_key;
use crate::links::DisjointSets;
pub use options::{By, SplitOptions};
pub use outcome::SplitOutcome;

/// The result of [`split`].
#[derive(Debug, Clone)]
pub struct Split {
    /// The samples in their original order, each with its `split` set.
    pub samples: Vec<Sample>,
    pub outcome: SplitOutcome,
}

/// Why a data set cannot be split as asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SplitError {
    #[error("cannot split by {field}: no sample has a `{field}`; use --by group", field = by.name())]
    MissingField { by: By },
    #[error("a split into three parts needs at least 3 {}, and the data has {found}", by.units())]
    TooFew { by: By, found: usize },
}

/// Gives a split to each sample that has none. One that is related to a sample with a split joins
/// it there.
pub fn split(mut samples: Vec<Sample>, options: &SplitOptions) -> Result<Split, SplitError> {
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
    outcome.count_parts(&samples, &members(&groups));
    Ok(Split { samples, outcome })
}

fn count_without_field(samples: &[Sample], by: By) -> Result<usize, SplitError> {
    let lacks = |sample: &&Sample| match by {
        By::Project => words_key(sample.project.as_deref()).is_none(),
        By::Date => sample.date.is_none(),
        By::Group | By::Random => false,
    };
    match samples.iter().filter(lacks).count() {
        all if all > 0 && all == samples.len() => Err(SplitError::MissingField { by }),
        some => Ok(some),
    }
}

fn require_three_parts(
    parts: &[&str],
    units: &[Vec<usize>],
    samples: &[Sample],
    by: By,
) -> Result<(), SplitError> {
    if [TRAIN, VALIDATION, TEST].iter().all(|part| parts.contains(part)) {
        return Ok(());
    }
    let dated = units.iter().filter(|rows| assign::latest_date(rows, samples).is_some());
    let found = if by == By::Date { dated.count() } else { units.len() };
    Err(SplitError::TooFew { by, found })
}

fn join_projects(samples: &[Sample], groups: &[u32]) -> Vec<u32> {
    let mut sets = DisjointSets::new(samples.len());
    let (mut first_in_group, mut first_in_project) = (HashMap::new(), HashMap::new());
    for (row, (sample, group)) in samples.iter().zip(groups).enumerate() {
        sets.join(row, *first_in_group.entry(group).or_insert(row));
        if let Some(project) = words_key(sample.project.as_deref()) {
            sets.join(row, *first_in_project.entry(project).or_insert(row));
        }
    }
    sets.numbers()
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

/// Returns the training rows to drop for level classes. Halves of pairs go last, and nothing goes
/// if a class is absent.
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
