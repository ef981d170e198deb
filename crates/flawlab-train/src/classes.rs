//! The classes of a model: finding them, checking that each has examples, and weighting the rare ones.

use std::collections::BTreeSet;

use flawlab_core::Sample;
use flawlab_run::trained::{Balance, TrainSettings, TrainTask};
use flawlab_tasks::cwe;

use crate::error::{SamplesError, Split, TrainError};
use crate::splits::Splits;

/// The classes of a model that learns `classify`: the first CWE of each training sample.
pub fn cwes_to_learn(
    samples: &[Sample],
    settings: &TrainSettings,
) -> Result<Vec<String>, TrainError> {
    let rows = Splits::of(samples, settings)?.training.into_iter();
    let firsts = rows.filter_map(|row| cwe::number(cwe::of(&samples[row]).next()?));
    let cwes = Vec::from_iter(BTreeSet::from_iter(firsts).into_iter().map(cwe::id));
    match &cwes[..] {
        [only] => Err(SamplesError::OneCwe { cwe: only.clone() }.into()),
        _ => Ok(cwes),
    }
}

/// Takes the targets of each example. Returns the weight of each class in the loss, or nothing
/// where all count alike. Training needs every class, and validation needs two.
pub(crate) fn weights(
    training: &[&[u32]],
    validation: &[&[u32]],
    settings: &TrainSettings,
) -> Result<Vec<f32>, SamplesError> {
    let counts = class_counts(training, Split::Training, settings)?;
    class_counts(validation, Split::Validation, settings)?;
    if settings.balance != Balance::Weights {
        return Ok(Vec::new());
    }
    let mean_count = counts.iter().sum::<usize>() as f32 / counts.len() as f32;
    Ok(counts.iter().map(|&count| mean_count / count as f32).collect())
}

fn class_counts(
    targets: &[&[u32]],
    split: Split,
    settings: &TrainSettings,
) -> Result<Vec<usize>, SamplesError> {
    if targets.is_empty() {
        return Err(SamplesError::NothingLeft { split });
    }
    let names = settings.class_names();
    let count =
        |class| targets.iter().copied().flatten().filter(|&&target| target == class).count();
    let counts: Vec<_> = (0..names.len() as u32).map(count).collect();
    let Some(missing) = counts.iter().position(|&count| count == 0) else { return Ok(counts) };
    let present = counts.iter().filter(|&&count| count > 0).count();
    if split == Split::Validation && present >= 2 {
        return Ok(counts);
    }
    let class = names[missing].to_owned();
    Err(match settings.task {
        TrainTask::Locate => SamplesError::NoLineOfClass { split, class },
        TrainTask::Detect if missing == 0 => SamplesError::NoSafeFunction { split },
        _ => SamplesError::NoFunctionOfClass { split, class },
    })
}
