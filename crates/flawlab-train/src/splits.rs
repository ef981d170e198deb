//! Which rows are learnt, and which choose the epoch and the threshold.

use std::collections::{BTreeSet, HashSet};

use flawlab_core::trained::Settings;
use flawlab_core::{Sample, TRAIN, VALIDATION};

use crate::TrainError;

/// Where the data has no validation split, one of this many folds of groups becomes it.
const FOLDS: usize = 9;

pub(crate) struct Splits {
    pub training: Vec<usize>,
    pub validation: Vec<usize>,
    /// What joins any sample to the groups of those rows.
    pub links: BTreeSet<u64>,
    pub warnings: Vec<String>,
}

impl Splits {
    pub(crate) fn of(samples: &[Sample], settings: &Settings) -> Result<Self, TrainError> {
        let (task, groups) = (settings.task, flawlab_leaks::groups(samples));
        let rows_in = |split: Option<&str>| -> Vec<usize> {
            let is_in =
                |sample: &Sample| sample.split.as_deref() == split && sample.has_truth(task);
            (0..samples.len()).filter(|&row| is_in(&samples[row])).collect()
        };
        let has_own = samples.iter().any(|sample| sample.split.as_deref() == Some(TRAIN));
        let (mut training, mut validation) =
            (rows_in(has_own.then_some(TRAIN)), rows_in(Some(VALIDATION)));
        if training.is_empty() {
            let field = task.truth_field();
            return Err(TrainError::Usage(
                match samples.iter().any(|sample| sample.has_truth(task)) {
                    true => format!(
                        "no sample with a `{field}` is in a split named `{TRAIN}`; `flawlab data split` makes one"
                    ),
                    false => format!(
                        "no sample has the `{field}` that {task} learns from; --map names a column that holds it"
                    ),
                },
            ));
        }
        let mut warnings = Vec::new();
        if validation.is_empty() {
            let folds = flawlab_leaks::folds(
                &Vec::from_iter(training.iter().map(|&row| groups[row])),
                FOLDS,
                settings.seed,
            );
            // The first folds get the largest groups.
            let (last, mut folds) = (folds.iter().copied().max().unwrap_or(0), folds.into_iter());
            (validation, training) = training.into_iter().partition(|_| folds.next() == Some(last));
            if training.is_empty() {
                return Err(TrainError::Usage(
                    "the samples are all of one group, so none can be kept apart for validation"
                        .into(),
                ));
            }
            warnings.push(format!(
                "The data has no validation split, so {} samples were set aside, in whole groups.",
                validation.len()
            ));
        }
        if let Some(limit) = settings.limit {
            for rows in [&mut training, &mut validation] {
                *rows = flawlab_core::limited(
                    rows.iter().map(|&row| (row, &samples[row])),
                    limit as usize,
                    settings.seed,
                );
                rows.sort_unstable();
            }
        }

        let mut used: HashSet<_> = training.iter().map(|&row| groups[row]).collect();
        let shared = validation.iter().filter(|&&row| used.contains(&groups[row])).count();
        if shared > 0 {
            warnings.push(format!(
                "{shared} of {} validation samples share a group with the training samples, so the epoch and the threshold that they choose reward memorising.",
                validation.len()
            ));
        }
        used.extend(validation.iter().map(|&row| groups[row]));
        let related = samples.iter().zip(&groups).filter(|(_, group)| used.contains(group));
        let links = related.flat_map(|(sample, _)| flawlab_leaks::links(sample)).collect();
        Ok(Self { training, validation, links, warnings })
    }
}
