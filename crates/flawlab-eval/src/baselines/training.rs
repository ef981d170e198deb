//! Fitting a baseline: on the training data, or else cross-validated by group.

use std::collections::{BTreeMap, HashMap};

use flawlab_core::predictor::Input;
use flawlab_core::{Answer, Sample, Task};
use flawlab_lang::{Normalize, Source};
use flawlab_leaks::{Detector, Example, Nearest, Shortcut};
use flawlab_tasks::spec;
use rayon::prelude::*;

use crate::selection::{Grouped, Selection};

const FOLDS: usize = 5;
const ON_TRAINING_DATA: &str = "fitted on the training data";

/// The samples that a baseline learns from.
pub struct TrainingSet<'a> {
    pub task: Task,
    normalize: Normalize,
    pub samples: Vec<&'a Grouped>,
    /// Whether these are the samples under test, so that no group may learn from itself.
    is_cross_validated: bool,
}

/// A model for each fold, or only one.
pub struct PerFold<M> {
    /// One is `None` where there was nothing to learn from.
    models: Vec<Option<M>>,
    fold_of_group: HashMap<u32, usize>,
}

impl<M> PerFold<M> {
    /// The model that did not learn from `group`.
    pub fn for_group(&self, group: u32) -> Option<&M> {
        self.models.get(self.fold_of_group.get(&group).copied().unwrap_or(0))?.as_ref()
    }
}

impl<'a> TrainingSet<'a> {
    pub fn new(selection: &'a Selection, task: Task) -> Self {
        let held_out = Self::of(selection.held_out(), selection, task, false);
        if held_out.samples.is_empty() { Self::tested(selection, task) } else { held_out }
    }

    /// The split under test, whether or not there is training data.
    pub fn tested(selection: &'a Selection, task: Task) -> Self {
        Self::of(selection.tested(), selection, task, true)
    }

    fn of(
        mut samples: Vec<&'a Grouped>,
        selection: &Selection,
        task: Task,
        is_cross_validated: bool,
    ) -> Self {
        samples.retain(|known| spec(task).has_truth(&known.sample));
        Self { task, normalize: selection.normalize(), samples, is_cross_validated }
    }

    pub fn how_fitted(&self) -> &'static str {
        if self.is_cross_validated { "cross-validated by group" } else { ON_TRAINING_DATA }
    }

    /// A baseline that learns one constant counts it on all the samples. Folds would put it below
    /// chance, since the class that the other folds have most of is the one that a fold lacks.
    pub fn how_counted(&self) -> &'static str {
        if self.is_cross_validated { "counted on the tested split" } else { ON_TRAINING_DATA }
    }

    pub fn share_vulnerable(&self) -> f64 {
        let vulnerable = self.samples.iter().filter(|known| known.sample.label == Some(true));
        vulnerable.count() as f64 / self.samples.len().max(1) as f64
    }

    /// Of two classes that are equally common, the graver one wins.
    pub fn commonest_answer(&self) -> Option<Answer> {
        let spec = spec(self.task);
        let mut classes = BTreeMap::new();
        for truth in self.samples.iter().filter_map(|known| spec.truth(&known.sample)) {
            let class = (truth.label, truth.severity, spec.reply_text(&truth));
            let (count, _) = classes.entry(class).or_insert((0, truth));
            *count += 1;
        }
        classes.into_values().max_by_key(|(count, _)| *count).map(|(_, answer)| answer)
    }

    pub fn fit_shortcut(&self, shortcut: Shortcut, seed: u64) -> PerFold<Detector> {
        self.fit(seed, |samples| {
            let codes = self.shown_codes(samples);
            let examples =
                samples.iter().zip(&codes).map(|(Grouped { sample, .. }, code)| Example {
                    source: Source::new(code, sample.source().language),
                    project: sample.project.as_deref(),
                    label: sample.label == Some(true),
                });
            shortcut.fit(&examples.collect::<Vec<_>>())
        })
    }

    /// Finds the sample that is most like an input. Under cross-validation each group is a fold of
    /// its own. A training split is searched whole, relatives included, since showing what they give
    /// away is the point.
    pub fn nearest(self) -> impl Fn(&Input<'_>) -> Option<&'a Sample> + Sync {
        let codes = self.shown_codes(&self.samples);
        let sources = (codes.iter().zip(&self.samples))
            .map(|(code, known)| Source::new(code, known.sample.source().language));
        let index = Nearest::fit(&sources.collect::<Vec<_>>());
        move |input| {
            let is_allowed = |position: usize| {
                !self.is_cross_validated || self.samples[position].group != input.group
            };
            index.find(input.source(), &is_allowed).map(|position| &self.samples[position].sample)
        }
    }

    pub fn fit<M>(&self, seed: u64, learn: impl Fn(&[&'a Grouped]) -> M) -> PerFold<M> {
        if !self.is_cross_validated {
            return PerFold {
                models: vec![Some(learn(&self.samples))],
                fold_of_group: HashMap::new(),
            };
        }
        let groups: Vec<_> = self.samples.iter().map(|known| known.group).collect();
        let folds = flawlab_leaks::folds(&groups, FOLDS, seed);
        let without = |left_out: usize| {
            let others = self.samples.iter().zip(&folds).filter(|(_, fold)| **fold != left_out);
            let others: Vec<_> = others.map(|(&known, _)| known).collect();
            (!others.is_empty()).then(|| learn(&others))
        };
        PerFold {
            models: (0..FOLDS).map(without).collect(),
            fold_of_group: groups.into_iter().zip(folds).collect(),
        }
    }

    /// The code as the models see it.
    fn shown_codes(&self, samples: &[&Grouped]) -> Vec<String> {
        samples
            .par_iter()
            .map(|known| known.sample.source().normalize(self.normalize).text)
            .collect()
    }
}
