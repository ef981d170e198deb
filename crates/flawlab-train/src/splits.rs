//! Which rows are learnt, and which choose the epoch and the threshold.

use std::collections::{BTreeSet, HashSet};

use flawlab_core::{Sample, TRAIN, Task, VALIDATION};
use flawlab_run::trained::TrainSettings;

use crate::error::SamplesError;

/// Where the data has no validation split, one of this many folds of groups becomes it.
const FOLDS: usize = 9;

/// The rows of the samples that are trained on, and those that validate.
pub(crate) struct Splits {
    pub training: Vec<usize>,
    pub validation: Vec<usize>,
    /// The hashes that join any sample to the groups of those rows.
    pub links: BTreeSet<u64>,
    pub warnings: Vec<String>,
}

impl Splits {
    /// Follows the data's own splits. Where it has no validation split, whole groups are set aside.
    pub(crate) fn of(samples: &[Sample], settings: &TrainSettings) -> Result<Self, SamplesError> {
        let task = Task::from(settings.task);
        let groups = flawlab_leaks::groups(samples);
        let rows_in = |split: Option<&str>| -> Vec<usize> {
            let is_in = |sample: &Sample| {
                sample.split.as_deref() == split && flawlab_tasks::spec(task).has_truth(sample)
            };
            (0..samples.len()).filter(|&row| is_in(&samples[row])).collect()
        };
        let has_training_split =
            samples.iter().any(|sample| sample.split.as_deref() == Some(TRAIN));
        let mut training = rows_in(has_training_split.then_some(TRAIN));
        let mut validation = rows_in(Some(VALIDATION));
        if training.is_empty() {
            if samples.iter().any(|sample| flawlab_tasks::spec(task).has_truth(sample)) {
                return Err(SamplesError::NoTrainingSplit { task });
            }
            return Err(SamplesError::NoTruth { task });
        }
        let mut warnings = Vec::new();
        if validation.is_empty() {
            let folds = flawlab_leaks::folds(
                &Vec::from_iter(training.iter().map(|&row| groups[row])),
                FOLDS,
                settings.seed,
            );
            // The first folds get the largest groups.
            let last = folds.iter().copied().max().unwrap_or(0);
            let mut folds = folds.into_iter();
            (validation, training) = training.into_iter().partition(|_| folds.next() == Some(last));
            if training.is_empty() {
                return Err(SamplesError::OneGroup);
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
                "{shared} of {} validation samples share a group with the training samples, so the \
                 epoch and the threshold that they choose reward memorising.",
                validation.len()
            ));
        }
        used.extend(validation.iter().map(|&row| groups[row]));
        let related = samples.iter().zip(&groups).filter(|(_, group)| used.contains(group));
        let links = related.flat_map(|(sample, _)| flawlab_leaks::links(sample)).collect();
        Ok(Self { training, validation, links, warnings })
    }
}
