//! Fitting a baseline: on the training data, or else cross-validated by group.

use std::collections::{BTreeMap, HashMap, HashSet};

use flawlab_code::normalize;
use flawlab_core::predictor::Input;
use flawlab_core::{Answer, Sample, Task};
use flawlab_leaks::{Detector, Example, Nearest, Shortcut};
use rayon::prelude::*;

use crate::Selection;
use crate::selection::Grouped;

const FOLDS: usize = 5;

/// The samples that a baseline learns from.
pub struct Training<'a> {
    selection: &'a Selection,
    task: Task,
    known: Vec<&'a Grouped>,
    /// They are the samples under test, so no group may learn from itself.
    is_cross_validated: bool,
}

pub struct Fitted<M> {
    /// One for each fold, or only one; `None` where there was nothing to learn from.
    models: Vec<Option<M>>,
    fold_of_group: HashMap<u32, usize>,
}

impl<M> Fitted<M> {
    pub fn for_group(&self, group: u32) -> Option<&M> {
        self.models.get(self.fold_of_group.get(&group).copied().unwrap_or(0))?.as_ref()
    }
}

impl<'a> Training<'a> {
    pub fn new(selection: &'a Selection, task: Task) -> Self {
        let with_truth = |samples: Vec<&'a Grouped>| {
            Vec::from_iter(samples.into_iter().filter(|known| known.sample.has_truth(task)))
        };
        let held_out = with_truth(selection.held_out());
        let is_cross_validated = held_out.is_empty();
        let known = if is_cross_validated { with_truth(selection.tested()) } else { held_out };
        Self { selection, task, known, is_cross_validated }
    }

    pub fn method(&self) -> &'static str {
        if self.is_cross_validated {
            "cross-validated by group"
        } else {
            "fitted on the training data"
        }
    }

    fn fit<M>(&self, seed: u64, learn: impl Fn(&[&'a Grouped]) -> M) -> Fitted<M> {
        if !self.is_cross_validated {
            return Fitted {
                models: vec![Some(learn(&self.known))],
                fold_of_group: HashMap::new(),
            };
        }
        let groups: Vec<_> = self.known.iter().map(|known| known.group).collect();
        let folds = flawlab_leaks::folds(&groups, FOLDS, seed);
        let without = |fold: usize| {
            let others = self.known.iter().zip(&folds).filter(|(_, own)| **own != fold);
            let others: Vec<_> = others.map(|(&known, _)| known).collect();
            (!others.is_empty()).then(|| learn(&others))
        };
        Fitted {
            models: (0..FOLDS).map(without).collect(),
            fold_of_group: groups.into_iter().zip(folds).collect(),
        }
    }

    /// The code as the models see it.
    fn codes(&self, known: &[&Grouped]) -> Vec<String> {
        known
            .par_iter()
            .map(|known| normalize(&known.sample.code, self.selection.normalize).text)
            .collect()
    }

    pub fn shortcut(&self, shortcut: Shortcut, seed: u64) -> Fitted<Detector> {
        self.fit(seed, |known| {
            let codes = self.codes(known);
            let examples = known.iter().zip(&codes).map(|(Grouped { sample, .. }, code)| Example {
                code,
                project: sample.project.as_deref(),
                label: sample.label == Some(true),
            });
            shortcut.fit(&examples.collect::<Vec<_>>())
        })
    }

    /// The samples to learn one constant from. Folds would put such a baseline below chance, since
    /// the class that the other folds have most of is the one that a fold lacks.
    pub fn whole(&self) -> &[&'a Grouped] {
        &self.known
    }

    pub fn method_of_whole(&self) -> &'static str {
        if self.is_cross_validated { "counted on the tested split" } else { self.method() }
    }

    /// A sample of the commonest class.
    pub fn majority(&self) -> Option<&'a Sample> {
        let mut classes = BTreeMap::new();
        for &Grouped { sample, .. } in self.whole() {
            let Answer { label, severity, .. } = truth_of(sample, self.task);
            classes.entry((label, severity)).or_insert((0, sample)).0 += 1;
        }
        classes.into_values().max_by_key(|(count, _)| *count).map(|(_, sample)| sample)
    }

    /// Under cross-validation each group is a fold of its own. A training split is searched whole,
    /// relatives included, since showing what they give away is the point.
    pub fn nearest(self) -> impl Fn(&Input<'_>) -> Option<&'a Sample> + Sync {
        let codes = self.codes(&self.known);
        let index = Nearest::fit(&codes.iter().map(String::as_str).collect::<Vec<_>>());
        move |input| {
            let is_allowed =
                |at: usize| !self.is_cross_validated || self.known[at].group != input.group;
            index.find(input.code, &is_allowed).map(|at| &self.known[at].sample)
        }
    }
}

/// The ground truth of a training sample, as an answer.
pub fn truth_of(sample: &Sample, task: Task) -> Answer {
    Answer {
        label: sample.label.filter(|_| task == Task::Detect),
        severity: sample.rating().filter(|_| task == Task::Assess),
        description: sample.description.clone().filter(|_| task == Task::Describe),
        ..Answer::default()
    }
}

/// Line numbers do not carry over to another function, so lines are ranked by the share of words
/// that they have in common with a flaw line of `known`. As many are flagged as that has.
pub fn lines_like(known: &Sample, input: &Input<'_>) -> Answer {
    fn words(line: &str) -> HashSet<&str> {
        line.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect()
    }
    let flawed = (1..).zip(known.code.lines()).filter(|(number, _)| known.lines.contains(number));
    let flawed: Vec<_> = flawed.map(|(_, line)| words(line)).collect();
    let likeness = |line| {
        let own = words(line);
        let share =
            |other| own.intersection(other).count() as f64 / own.union(other).count().max(1) as f64;
        flawed.iter().map(share).fold(0.0, f64::max)
    };
    let mut scored: Vec<_> = input.code.lines().map(likeness).zip(input.line_map).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let ranking: Vec<_> = scored.into_iter().map(|(_, &line)| line).collect();
    let lines = ranking.iter().copied().take(flawed.len()).collect();
    Answer { lines: Some(lines), ranking: Some(ranking), ..Answer::default() }
}
