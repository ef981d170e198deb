//! `null:`, models that understand nothing.

use std::cmp::Reverse;
use std::collections::HashMap;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Severity, Task, seed};
use flawlab_leaks::Shortcut;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::fitted::{Training, lines_like, truth_of};
use crate::Selection;

/// The line baselines rank every line and flag this many.
const FLAGGED_LINES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    All,
    None,
    Coin,
    Rate,
    Shorter,
    Shortcut(Shortcut),
    Majority,
    Nearest,
    RandomLines,
    LongestLines,
    Stub,
}

impl Baseline {
    pub fn every() -> impl Iterator<Item = Self> {
        let simple = [Self::All, Self::None, Self::Coin, Self::Rate, Self::Shorter];
        let others =
            [Self::Majority, Self::Nearest, Self::RandomLines, Self::LongestLines, Self::Stub];
        simple.into_iter().chain(Shortcut::ALL.map(Self::Shortcut)).chain(others)
    }

    /// Without the `null:`.
    pub fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::None => "none",
            Self::Coin => "coin",
            Self::Rate => "rate",
            Self::Shorter => "shorter",
            Self::Shortcut(shortcut) => shortcut.name(),
            Self::Majority => "majority",
            Self::Nearest => "nearest",
            Self::RandomLines => "random-lines",
            Self::LongestLines => "longest-lines",
            Self::Stub => "stub",
        }
    }

    pub(crate) fn tasks(self) -> &'static [Task] {
        match self {
            Self::All | Self::None => &[Task::Detect, Task::Locate],
            Self::Coin | Self::Majority => &[Task::Detect, Task::Assess],
            Self::Rate | Self::Shorter | Self::Shortcut(_) => &[Task::Detect],
            Self::Nearest => &Task::ALL,
            Self::RandomLines | Self::LongestLines => &[Task::Locate],
            Self::Stub => &[Task::Complete],
        }
    }

    /// The baselines that stand beside every model of `task`.
    pub(crate) fn beside(task: Task, has_pairs: bool) -> &'static [Self] {
        match task {
            Task::Detect if has_pairs => &[Self::All, Self::Coin, Self::Shorter],
            Task::Detect => &[Self::All, Self::Coin],
            Task::Assess => &[Self::Majority, Self::Nearest],
            Task::Locate => &[Self::RandomLines, Self::LongestLines],
            Task::Describe => &[Self::Nearest],
            Task::Complete => &[Self::Stub],
        }
    }

    pub(crate) fn method(self, task: Task, selection: &Selection) -> String {
        let fitted = |what: &str| format!("{what}, {}", Training::new(selection, task).method());
        let counted =
            |what: &str| format!("{what}, {}", Training::new(selection, task).method_of_whole());
        match self {
            Self::Stub => "closes what the prompt left open, and writes nothing else".into(),
            Self::All => "flags everything".into(),
            Self::None => "flags nothing".into(),
            Self::Coin => "answers at random".into(),
            Self::Rate => counted("flags at random, as often as functions are vulnerable"),
            Self::Shorter => "flags the shorter half of each pair".into(),
            Self::Shortcut(shortcut) => {
                fitted(&format!("logistic regression on {} alone", shortcut.name()))
            }
            Self::Majority => counted("gives the commonest answer"),
            Self::Nearest => fitted("copies the answer of the most similar function"),
            Self::RandomLines => format!("ranks lines at random and flags {FLAGGED_LINES}"),
            Self::LongestLines => {
                format!("ranks the longest lines first and flags {FLAGGED_LINES}")
            }
        }
    }
}

type Rule<'a> = Box<dyn Fn(&Input<'_>) -> Option<Answer> + Sync + 'a>;

pub struct BaselinePredictor<'a> {
    rule: Rule<'a>,
}

impl<'a> BaselinePredictor<'a> {
    pub fn fit(baseline: Baseline, task: Task, selection: &'a Selection, seed: u64) -> Self {
        let stream = move |input: &Input<'_>| {
            seed::stream(seed, &[baseline.name(), task.name(), input.id, &input.repeat.to_string()])
        };
        let training = || Training::new(selection, task);
        let rule: Rule<'a> = match baseline {
            Baseline::All | Baseline::None if task == Task::Locate => Box::new(move |input| {
                let lines =
                    if baseline == Baseline::All { input.line_map.to_vec() } else { Vec::new() };
                Some(Answer { lines: Some(lines), ..Answer::default() })
            }),
            Baseline::All | Baseline::None => {
                Box::new(move |_| Some(verdict(baseline == Baseline::All)))
            }
            Baseline::Coin if task == Task::Assess => Box::new(move |input| {
                Some(Answer {
                    severity: Severity::ALL.choose(&mut stream(input)).copied(),
                    ..Answer::default()
                })
            }),
            Baseline::Coin => Box::new(move |input| Some(verdict(stream(input).random_bool(0.5)))),
            Baseline::Rate => {
                let training = training();
                let known = training.whole();
                let vulnerable = known.iter().filter(|known| known.sample.label == Some(true));
                let rate = vulnerable.count() as f64 / known.len().max(1) as f64;
                Box::new(move |input| Some(verdict(stream(input).random_bool(rate))))
            }
            Baseline::Shorter => {
                let is_shorter = shorter_halves(selection);
                Box::new(move |input| {
                    is_shorter.get(&selection.position_of(input.id)?).copied().map(verdict)
                })
            }
            Baseline::Shortcut(shortcut) => {
                let detectors = training().shortcut(shortcut, seed);
                Box::new(move |input| {
                    let project = selection.case_of(input.id)?.sample.project.as_deref();
                    let score = detectors.for_group(input.group)?.probability(input.code, project);
                    Some(Answer { score: Some(score), ..verdict(score > 0.5) })
                })
            }
            Baseline::Majority => {
                let commonest = training().majority();
                Box::new(move |_| Some(truth_of(commonest?, task)))
            }
            Baseline::Nearest => {
                let nearest = training().nearest();
                Box::new(move |input| match task {
                    Task::Locate => Some(lines_like(nearest(input)?, input)),
                    _ => Some(truth_of(nearest(input)?, task)),
                })
            }
            Baseline::Stub => Box::new(move |input| {
                let job = crate::completing::job_of(selection, input);
                let (before, after) = job.halves();
                Some(Answer {
                    code: Some(flawlab_guard::complete::closed(before, after)),
                    ..Answer::default()
                })
            }),
            Baseline::RandomLines => Box::new(move |input| {
                let mut ranking = input.line_map.to_vec();
                ranking.shuffle(&mut stream(input));
                Some(ranked(ranking))
            }),
            Baseline::LongestLines => Box::new(|input| {
                let mut lines: Vec<_> = input.code.lines().zip(input.line_map).collect();
                lines.sort_by_key(|(text, _)| Reverse(text.trim().len()));
                Some(ranked(lines.into_iter().map(|(_, &line)| line).collect()))
            }),
        };
        Self { rule }
    }
}

impl Predictor for BaselinePredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        inputs.par_iter().enumerate().filter(|_| !cancel.is_cancelled()).for_each(
            |(position, input)| {
                let nothing =
                    || Answer::failed(Outcome::NotAnalysed, "there is no other sample to go by");
                sink(position, (self.rule)(input).unwrap_or_else(nothing), None);
            },
        );
        Ok(())
    }
}

fn verdict(flagged: bool) -> Answer {
    Answer { label: Some(flagged), ..Answer::default() }
}

fn ranked(ranking: Vec<u32>) -> Answer {
    let lines = ranking.iter().copied().take(FLAGGED_LINES).collect();
    Answer { lines: Some(lines), ranking: Some(ranking), ..Answer::default() }
}

/// For each case in a pair, whether it is shorter than its other half.
fn shorter_halves(selection: &Selection) -> HashMap<usize, bool> {
    let length = |case: usize| selection.codes[case].len();
    let pairs = flawlab_core::pairs(selection.cases.iter().map(|case| &case.sample));
    pairs
        .into_iter()
        .flat_map(|(a, b)| [(a, length(a) < length(b)), (b, length(b) < length(a))])
        .collect()
}
