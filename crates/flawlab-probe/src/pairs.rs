//! The pairs that a probe learns from and is tested on.

use std::collections::{BTreeSet, HashSet};

use flawlab_core::{ModelError, Sample, limited, pairs};
use flawlab_eval::{EvalError, Selection};
use flawlab_lang::{Normalize, Source};
use flawlab_run::{RunSettings, Warning};
use rayon::prelude::*;

use crate::cache::{ActivationCache, CacheEntry};
use crate::error::ProbeError;
use crate::input::{InputWriter, ProbeInput};
use crate::search::Pair;

/// With fewer groups in each fold, choosing a layer is choosing noise.
const LEAST_GROUPS_IN_A_FOLD: usize = 2;

/// The functions that a probe reads, in pairs and folds.
pub struct ProbeData {
    /// Each vulnerable function and then its fix, for the pairs that the model can read: first
    /// those under test, then any that are only learnt from.
    pub functions: Vec<Function>,
    /// How many of the functions are under test.
    pub tested: usize,
    pub pairs: Vec<Pair>,
    /// The [links](flawlab_leaks::links) of the samples that are learnt from.
    pub links: BTreeSet<u64>,
    /// It says how many training pairs were left out, if any were.
    pub warning: Option<Warning>,
}

pub struct Function {
    pub id: String,
    pub input: ProbeInput,
}

#[derive(Clone, Copy)]
struct SamplePair<'a> {
    flawed: &'a Sample,
    fixed: &'a Sample,
    group: u32,
}

/// A pair of which both halves fit the model's input.
struct FittingPair<'a> {
    samples: SamplePair<'a>,
    functions: [Function; 2],
}

impl ProbeData {
    pub fn new(
        selection: &Selection,
        writer: &InputWriter<'_>,
        settings: &RunSettings,
        folds: usize,
        model: &str,
    ) -> Result<Self, ProbeError> {
        let fitting = |pairs| {
            fitting_pairs(pairs, settings.normalize, writer).map_err(EvalError::of_model(model))
        };
        let cases =
            in_pairs(selection.cases().iter().map(|case| (&case.sample, case.group)).collect());
        let (training, related) = training_pairs(selection, settings);
        let (tested, training) = (fitting(&cases)?, fitting(&training)?);
        if tested.is_empty() {
            return Err(ProbeError::NoPairFits);
        }

        let has_training_data = !selection.held_out().is_empty();
        let learnt = if has_training_data { &training } else { &tested };
        let groups: Vec<_> = learnt.iter().map(|pair| pair.samples.group).collect();
        let distinct_groups = groups.iter().collect::<HashSet<_>>().len();
        if distinct_groups < folds * LEAST_GROUPS_IN_A_FOLD {
            return Err(ProbeError::TooFewPairs {
                folds,
                needed_groups: folds * LEAST_GROUPS_IN_A_FOLD,
                pairs: groups.len(),
                groups: distinct_groups,
                in_training_data: has_training_data,
            });
        }
        let learnt_samples =
            learnt.iter().flat_map(|pair| [pair.samples.flawed, pair.samples.fixed]);
        let links = learnt_samples.flat_map(flawlab_leaks::links).collect();
        let only_tested = vec![None; if has_training_data { tested.len() } else { 0 }];
        let folds = flawlab_leaks::folds(&groups, folds, settings.seed).into_iter().map(Some);
        let pair = |(index, fold)| Pair { halves: [2 * index, 2 * index + 1], fold };
        let warning = (related > 0).then(|| {
            Warning::general(format!(
                "Training pairs that share a group with a pair under test, and that the probe did not \
                 learn from: {related}."
            ))
        });
        Ok(Self {
            tested: 2 * tested.len(),
            functions: tested.into_iter().chain(training).flat_map(|pair| pair.functions).collect(),
            pairs: only_tested.into_iter().chain(folds).enumerate().map(pair).collect(),
            links,
            warning,
        })
    }

    pub fn is_cross_validated(&self) -> bool {
        self.tested == self.functions.len()
    }

    pub fn under_test(&self) -> &[Function] {
        &self.functions[..self.tested]
    }

    /// Where each function's activations are kept.
    pub fn cache_entries(&self, cache: &ActivationCache) -> Vec<CacheEntry> {
        self.functions.par_iter().map(|function| cache.entry(&function.input.request)).collect()
    }
}

/// Takes samples with their groups.
fn in_pairs(samples: Vec<(&Sample, u32)>) -> Vec<SamplePair<'_>> {
    let pair = |(flawed, fixed): (usize, usize)| {
        let ((flawed, group), (fixed, _)) = (samples[flawed], samples[fixed]);
        SamplePair { flawed, fixed, group }
    };
    pairs(samples.iter().map(|&(sample, _)| sample)).into_iter().map(pair).collect()
}

/// The training pairs, and how many more were left out as relatives of those under test.
fn training_pairs<'a>(
    selection: &'a Selection,
    settings: &RunSettings,
) -> (Vec<SamplePair<'a>>, usize) {
    let tested: HashSet<_> = selection.cases().iter().map(|case| case.group).collect();
    let all =
        in_pairs(selection.held_out().iter().map(|known| (&known.sample, known.group)).collect());
    let (related, mut apart): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|pair| tested.contains(&pair.group));
    if let Some(limit) = settings.limit {
        let drawn =
            limited(apart.iter().map(|pair| pair.flawed).enumerate(), limit / 2, settings.seed);
        apart = drawn.into_iter().map(|index| apart[index]).collect();
    }
    (apart, related.len())
}

fn fitting_pairs<'a>(
    pairs: &[SamplePair<'a>],
    steps: Normalize,
    writer: &InputWriter<'_>,
) -> Result<Vec<FittingPair<'a>>, ModelError> {
    let function = |sample: &Sample| -> Result<_, ModelError> {
        let source = sample.source();
        let input = writer.write(Source::new(&source.normalize(steps).text, source.language))?;
        Ok(input.map(|input| Function { id: sample.id.clone(), input }))
    };
    let both_halves = |&samples: &SamplePair<'a>| {
        let halves = function(samples.flawed)?.zip(function(samples.fixed)?);
        Ok(halves.map(|halves| FittingPair { samples, functions: halves.into() }))
    };
    pairs.par_iter().map(both_halves).filter_map(Result::transpose).collect()
}
