//! The pairs that a probe learns from and is tested on.

use std::collections::{BTreeSet, HashSet};

use flawlab_code::normalize;
use flawlab_core::run::{Settings, Warning};
use flawlab_core::{Sample, limited, pairs};
use flawlab_probe::{Entry, Pair, Shelf};
use rayon::prelude::*;

use crate::prompt::{Presented, Presenter};
use crate::{EvalError, Selection};

/// With fewer for each fold, choosing a layer is choosing noise.
const LEAST_GROUPS_IN_A_FOLD: usize = 2;

pub struct Material {
    /// Each vulnerable function and then its fix, for the pairs that the model can read: first
    /// those under test, then any that are only learnt from.
    pub functions: Vec<Function>,
    /// How many of the functions are under test.
    pub tested: usize,
    pub pairs: Vec<Pair>,
    /// Those of the samples that are learnt from.
    pub links: BTreeSet<u64>,
    pub warnings: Vec<Warning>,
}

pub struct Function {
    pub id: String,
    pub presented: Presented,
}

/// A pair's halves, and its group.
type Halves<'a> = ([&'a Sample; 2], u32);

impl Material {
    pub fn new(
        selection: &Selection,
        presenter: &Presenter<'_>,
        settings: &Settings,
        folds: usize,
        model: &str,
    ) -> Result<Self, EvalError> {
        let readable =
            |all| readable(all, selection, presenter).map_err(EvalError::of_model(model));
        let cases = halves(selection.cases.iter().map(|case| (&case.sample, case.group)).collect());
        let (training, related) = training(selection, settings);
        let is_apart = !selection.held_out().is_empty();
        let (tested, training) = (readable(&cases)?, readable(&training)?);

        let learnt = if is_apart { &training } else { &tested };
        let groups: Vec<_> = learnt.iter().map(|((_, group), _)| *group).collect();
        let (found, least) =
            (HashSet::<_>::from_iter(&groups).len(), folds * LEAST_GROUPS_IN_A_FOLD);
        if tested.is_empty() {
            let text = "no pair under test fits the model's input: raise --max-input";
            return Err(EvalError::Usage(text.into()));
        }
        if found < least {
            let source = match is_apart {
                true => "the training data, without the groups under test,",
                false => "the data",
            };
            return Err(EvalError::Usage(format!(
                "too few pairs: a probe with --folds {folds} needs pairs from {least} unrelated groups, and {source} has {} that fit the model's input, from {found}",
                groups.len()
            )));
        }
        let links =
            learnt.iter().flat_map(|((both, _), _)| *both).flat_map(flawlab_leaks::links).collect();
        let only_tested = vec![None; if is_apart { tested.len() } else { 0 }];
        let folds = flawlab_leaks::folds(&groups, folds, settings.seed).into_iter().map(Some);
        let pair = |(at, fold)| Pair { halves: [2 * at, 2 * at + 1], fold };
        let warning = (related > 0).then(|| {
            Warning::general(format!(
                "Training pairs that share a group with a pair under test, and that the probe did not learn from: {related}."
            ))
        });
        Ok(Self {
            tested: 2 * tested.len(),
            functions: tested.into_iter().chain(training).flat_map(|(_, both)| both).collect(),
            pairs: only_tested.into_iter().chain(folds).enumerate().map(pair).collect(),
            links,
            warnings: Vec::from_iter(warning),
        })
    }

    pub fn is_cross_validated(&self) -> bool {
        self.tested == self.functions.len()
    }

    pub fn under_test(&self) -> &[Function] {
        &self.functions[..self.tested]
    }

    pub fn entries(&self, shelf: &Shelf) -> Vec<Entry> {
        self.functions.par_iter().map(|own| shelf.entry(&own.presented.stimulus)).collect()
    }
}

fn halves(samples: Vec<(&Sample, u32)>) -> Vec<Halves<'_>> {
    let found = pairs(samples.iter().map(|&(sample, _)| sample));
    found.into_iter().map(|(a, b)| ([samples[a].0, samples[b].0], samples[a].1)).collect()
}

/// The training pairs, and how many more were left out as relatives of those under test.
fn training<'a>(selection: &'a Selection, settings: &Settings) -> (Vec<Halves<'a>>, usize) {
    let tested: HashSet<_> = selection.cases.iter().map(|case| case.group).collect();
    let all =
        halves(selection.held_out().iter().map(|known| (&known.sample, known.group)).collect());
    let (related, mut apart): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|(_, group)| tested.contains(group));
    if let Some(limit) = settings.limit {
        let flawed = apart.iter().map(|([flawed, _], _)| *flawed).enumerate();
        apart = limited(flawed, limit / 2, settings.seed).into_iter().map(|at| apart[at]).collect();
    }
    (apart, related.len())
}

fn readable<'a>(
    pairs: &[Halves<'a>],
    selection: &Selection,
    presenter: &Presenter<'_>,
) -> Result<Vec<(Halves<'a>, [Function; 2])>, flawlab_core::ModelError> {
    let function = |sample: &Sample| {
        let presented = presenter.present(&normalize(&sample.code, selection.normalize).text)?;
        Ok(presented.map(|presented| Function { id: sample.id.clone(), presented }))
    };
    let both = |pair: &Halves<'a>| {
        Ok(function(pair.0[0])?.zip(function(pair.0[1])?).map(|both| (*pair, both.into())))
    };
    pairs.par_iter().map(both).filter_map(Result::transpose).collect()
}
