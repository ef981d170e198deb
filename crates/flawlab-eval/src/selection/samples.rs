//! A run's data, training data and starter set, in splits and in groups that span all three.

use std::collections::BTreeSet;

use flawlab_core::{Sample, TEST, TRAIN};
use flawlab_run::RunSettings;

use super::error::SelectionError;

/// The `--split` that stands for every row.
const ALL: &str = "all";

/// A sample with the number of its group, which is the same across the data, `--train` and the
/// starter set.
#[derive(Debug, Clone)]
pub struct Grouped {
    pub sample: Sample,
    pub group: u32,
}

pub(super) struct Samples {
    data: Vec<Grouped>,
    train: Option<Vec<Grouped>>,
    starter: Vec<Grouped>,
    /// The split under test, as the data names it. `None` stands for every row.
    split: Option<String>,
}

impl Samples {
    pub fn new(
        mut data: Vec<Sample>,
        mut train: Option<Vec<Sample>>,
        starter: Vec<Sample>,
        settings: &RunSettings,
    ) -> Result<Self, SelectionError> {
        if settings.paired {
            data = flawlab_data::add_fixes(data)?;
        }
        // Examples and baselines need both classes, whatever the test data has.
        let lacks_safe = train.iter().flatten().all(|sample| sample.label != Some(false));
        if settings.paired || lacks_safe {
            train = train.map(flawlab_data::add_fixes).transpose()?;
        }
        let split = choose_split(&data, settings.split.as_deref())?;
        let has_train = train.is_some();
        let [data, train, starter] = group_together([data, train.unwrap_or_default(), starter]);
        Ok(Self { data, train: has_train.then_some(train), starter, split })
    }

    /// The starter set alone, and `functions` in groups that it shares.
    pub fn beside_starter(functions: Vec<Sample>) -> (Self, Vec<Grouped>) {
        let [functions, starter] = group_together([functions, starter_with_examples()]);
        (Self { data: Vec::new(), train: None, starter, split: None }, functions)
    }

    pub fn all(&self) -> &[Grouped] {
        &self.data
    }

    pub fn starter(&self) -> &[Grouped] {
        &self.starter
    }

    /// The split under test, before `--limit`.
    pub fn tested(&self) -> Vec<&Grouped> {
        match &self.split {
            Some(split) => in_split(&self.data, split),
            None => self.data.iter().collect(),
        }
    }

    /// `--train`, or else the data's own training split.
    pub fn training(&self) -> Vec<&Grouped> {
        let Some(train) = &self.train else { return in_split(&self.data, TRAIN) };
        let training_split = in_split(train, TRAIN);
        if training_split.is_empty() { train.iter().collect() } else { training_split }
    }

    /// The training samples, unless they are themselves under test.
    pub fn held_out(&self) -> Vec<&Grouped> {
        let is_apart =
            self.train.is_some() || self.split.as_ref().is_some_and(|split| split != TRAIN);
        if is_apart { self.training() } else { Vec::new() }
    }
}

/// The starter set, which is C, with the examples that there are for other languages.
pub(super) fn starter_with_examples() -> Vec<Sample> {
    [flawlab_data::starter(), flawlab_data::starter_examples()].concat()
}

fn in_split<'a>(samples: &'a [Grouped], split: &str) -> Vec<&'a Grouped> {
    samples.iter().filter(|known| known.sample.split.as_deref() == Some(split)).collect()
}

fn choose_split(data: &[Sample], wanted: Option<&str>) -> Result<Option<String>, SelectionError> {
    let present: BTreeSet<&str> =
        data.iter().filter_map(|sample| sample.split.as_deref()).collect();
    let name = wanted.unwrap_or(TEST);
    match present.iter().find(|split| split.eq_ignore_ascii_case(name)) {
        Some(&split) => Ok(Some(split.to_owned())),
        None if wanted.is_none() || name == ALL => Ok(None),
        None => Err(SelectionError::UnknownSplit {
            wanted: name.to_owned(),
            known: present.into_iter().chain([ALL]).map(str::to_owned).collect(),
        }),
    }
}

fn group_together<const N: usize>(sets: [Vec<Sample>; N]) -> [Vec<Grouped>; N] {
    let sizes = sets.each_ref().map(Vec::len);
    let mut all = Vec::new();
    for (set, mut samples) in sets.into_iter().enumerate() {
        // Pairs are named within one data set: the same name in another one is a coincidence.
        if set > 0 {
            for pair in samples.iter_mut().filter_map(|sample| sample.pair.as_mut()) {
                pair.insert_str(0, &format!("\0{set}:"));
            }
        }
        all.append(&mut samples);
    }
    let groups = flawlab_leaks::groups(&all);
    let mut grouped = all.into_iter().zip(groups).map(|(sample, group)| Grouped { sample, group });
    sizes.map(|size| grouped.by_ref().take(size).collect())
}
