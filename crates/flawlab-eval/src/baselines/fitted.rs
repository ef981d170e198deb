//! The baselines that are fitted to data.

use std::collections::HashMap;

use flawlab_core::predictor::Input;
use flawlab_core::seed::Stream;
use flawlab_core::{Answer, Task};
use flawlab_leaks::Shortcut;
use flawlab_tasks::spec;
use rand::RngExt;
use strum::VariantArray;

use super::training::TrainingSet;
use crate::selection::Selection;

/// Gives a baseline's answer, or `None` if it had nothing to learn from. The second argument starts
/// the random stream of the question.
pub type Rule<'a> = Box<dyn Fn(&Input<'_>, &dyn Fn() -> Stream) -> Option<Answer> + Sync + 'a>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FittedBaseline {
    Rate,
    Shorter,
    Shortcut(Shortcut),
    Majority,
    Nearest,
}

impl FittedBaseline {
    pub fn all() -> impl Iterator<Item = Self> {
        let simple = [Self::Rate, Self::Shorter, Self::Majority, Self::Nearest];
        simple.into_iter().chain(Shortcut::VARIANTS.iter().copied().map(Self::Shortcut))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|baseline| baseline.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rate => "rate",
            Self::Shorter => "shorter",
            Self::Shortcut(shortcut) => shortcut.name(),
            Self::Majority => "majority",
            Self::Nearest => "nearest",
        }
    }

    pub fn answers(self, task: Task) -> bool {
        match self {
            Self::Rate | Self::Shorter | Self::Shortcut(_) => task == Task::Detect,
            Self::Majority => spec(task).has_classes(),
            // A task that writes its own prompts has no one right answer to copy.
            Self::Nearest => !spec(task).templates().is_empty(),
        }
    }

    pub fn method(self, task: Task, selection: &Selection) -> String {
        let training = TrainingSet::new(selection, task);
        let (fitted, counted) = (training.how_fitted(), training.how_counted());
        match self {
            Self::Rate => {
                format!("flags at random, as often as functions are vulnerable, {counted}")
            }
            Self::Shorter => "flags the shorter half of each pair".to_owned(),
            Self::Shortcut(shortcut) => {
                format!("logistic regression on {} alone, {fitted}", shortcut.name())
            }
            Self::Majority => format!("gives the commonest answer, {counted}"),
            Self::Nearest => format!("copies the answer of the most similar function, {fitted}"),
        }
    }

    pub fn fit(self, task: Task, selection: &Selection, seed: u64) -> Rule<'_> {
        let training = TrainingSet::new(selection, task);
        match self {
            Self::Rate => {
                let rate = training.share_vulnerable();
                Box::new(move |_, random| Some(Answer::verdict(random().random_bool(rate))))
            }
            Self::Shorter => {
                let is_shorter = shorter_halves(selection);
                Box::new(move |input, _| is_shorter.get(input.id).copied().map(Answer::verdict))
            }
            Self::Shortcut(shortcut) => {
                let (detectors, project_of) =
                    (training.fit_shortcut(shortcut, seed), projects(selection));
                Box::new(move |input, _| {
                    let project = project_of.get(input.id).copied();
                    let detector = detectors.for_group(input.group)?;
                    Some(Answer::scored(detector.probability(input.source(), project)))
                })
            }
            Self::Majority => {
                let commonest = training.commonest_answer();
                Box::new(move |_, _| commonest.clone())
            }
            Self::Nearest => {
                let nearest = training.nearest();
                Box::new(move |input, _| spec(task).answer_like(nearest(input)?, input))
            }
        }
    }
}

/// For the id of each case in a pair, whether it is shorter than its other half.
fn shorter_halves(selection: &Selection) -> HashMap<&str, bool> {
    let cases = selection.cases();
    let pairs = flawlab_core::pairs(cases.iter().map(|case| &case.sample));
    let both_ways =
        pairs.into_iter().flat_map(|(flawed, fixed)| [(flawed, fixed), (fixed, flawed)]);
    both_ways
        .map(|(half, other)| (&*cases[half].sample.id, cases[half].bytes < cases[other].bytes))
        .collect()
}

/// The project of each case that has one, by id.
fn projects(selection: &Selection) -> HashMap<&str, &str> {
    let samples = selection.cases().iter().map(|case| &case.sample);
    samples.filter_map(|sample| Some((&*sample.id, sample.project.as_deref()?))).collect()
}
