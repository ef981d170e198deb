//! How well a shortcut ranks vulnerable functions above safe ones.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Example, Shortcut};
use crate::folds;

const FOLDS: usize = 5;

/// A share for which 0.5 is chance, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Wilson's interval, which stays wide where a handful of samples all agree.
    fn wilson(value: f64, n: f64) -> Self {
        let spread = 1.96 * 1.96 / n;
        let centre = (value + spread / 2.0) / (1.0 + spread);
        let reach = (spread * (value * (1.0 - value) + spread / 4.0)).sqrt() / (1.0 + spread);
        Self {
            value,
            low: (centre - reach).clamp(0.0, value),
            high: (centre + reach).clamp(value, 1.0),
        }
    }

    /// Whether it is high enough to explain a model's score, and too high to be luck.
    pub fn is_strong(self) -> bool {
        self.value >= 0.7 && self.low >= 0.6
    }
}

/// Labelled functions, and the group of each.
pub(crate) struct Trial<'a> {
    pub examples: Vec<Example<'a>>,
    pub groups: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Scored {
    score: f64,
    label: bool,
    group: u32,
}

impl Trial<'_> {
    fn scored(&self, row: usize, score: f64) -> Scored {
        Scored { score, label: self.examples[row].label, group: self.groups[row] }
    }

    /// Whether `shortcut` has both classes to learn from, and something to look at.
    fn suits(&self, shortcut: Shortcut) -> bool {
        let any = |test: fn(&Example<'_>) -> bool| self.examples.iter().any(test);
        any(|example| example.label)
            && any(|example| !example.label)
            && (shortcut != Shortcut::Project || any(|example| example.project.is_some()))
    }
}

/// The AUC under cross-validation by group; `None` where it is undefined.
pub(crate) fn cross_validate(shortcut: Shortcut, trial: &Trial<'_>, seed: u64) -> Option<Estimate> {
    let folds = folds(&trial.groups, FOLDS, seed);
    if !trial.suits(shortcut) || folds.iter().all(|&fold| fold == 0) {
        return None;
    }
    let features = shortcut.features_of(&trial.examples);
    let score_fold = |fold| {
        let (test, train): (Vec<_>, Vec<_>) = (0..folds.len()).partition(|&row| folds[row] == fold);
        let train: Vec<_> =
            train.iter().map(|&row| (&features[row], trial.examples[row].label)).collect();
        let detector = shortcut.fit_features(&train);
        test.iter().map(|&row| trial.scored(row, detector.probability_of(&features[row]))).collect()
    };
    auc((0..FOLDS).into_par_iter().map(score_fold).collect())
}

/// The AUC on `test` after fitting on `train`; `None` where it is undefined.
pub(crate) fn held_out(
    shortcut: Shortcut,
    train: &Trial<'_>,
    test: &Trial<'_>,
) -> Option<Estimate> {
    if !train.suits(shortcut) || !test.suits(shortcut) {
        return None;
    }
    let detector = shortcut.fit(&train.examples);
    let features = shortcut.features_of(&test.examples);
    let scores = features.iter().map(|features| detector.probability_of(features));
    auc(vec![scores.enumerate().map(|(row, score)| test.scored(row, score)).collect()])
}

/// What one group adds to the AUC.
#[derive(Default)]
struct Tally {
    ranked_right: f64,
    compared: f64,
    has_class: [bool; 2],
}

/// Compares functions within a fold only, as each fold's model has its own offset. The variance is
/// DeLong's, summed by group since related functions are not independent.
fn auc(folds: Vec<Vec<Scored>>) -> Option<Estimate> {
    let mut groups = BTreeMap::<u32, Tally>::new();
    for mut fold in folds {
        fold.sort_by(|a, b| a.score.total_cmp(&b.score));
        let classes = |rows: &[Scored]| {
            [false, true].map(|label| rows.iter().filter(|row| row.label == label).count() as f64)
        };
        let total = classes(&fold);
        let mut below = [0.0; 2];
        for tied in fold.chunk_by(|a, b| a.score == b.score) {
            let level = classes(tied);
            for row in tied {
                let other = usize::from(!row.label);
                let outranked = below[other] + level[other] / 2.0;
                let tally = groups.entry(row.group).or_default();
                tally.ranked_right += if row.label { outranked } else { total[other] - outranked };
                tally.compared += total[other];
                tally.has_class[usize::from(row.label)] = true;
            }
            below = [below[0] + level[0], below[1] + level[1]];
        }
    }
    let sum = |of: &dyn Fn(&Tally) -> f64| groups.values().map(of).sum::<f64>();
    // Each comparison was tallied from both of its sides.
    let comparisons = sum(&|tally| tally.compared) / 2.0;
    if comparisons == 0.0 {
        return None;
    }
    let value = sum(&|tally| tally.ranked_right) / 2.0 / comparisons;
    let variance =
        sum(&|tally| ((tally.ranked_right - value * tally.compared) / comparisons).powi(2));
    let [safe, vulnerable] = [0, 1].map(|class| sum(&|tally| f64::from(tally.has_class[class])));
    // The size of a plain sample with that variance. A few groups can agree by luck, so it is held
    // to what as many independent functions give at chance.
    let most = 3.0 * safe * vulnerable / (safe + vulnerable + 1.0);
    let size = if variance > 0.0 { (value * (1.0 - value) / variance).min(most) } else { most };
    Some(Estimate::wilson(value, size))
}

/// The share of pairs whose vulnerable half is the shorter, ties counting half. Each pair is given
/// as the lengths of its vulnerable and its fixed half.
pub(crate) fn shorter_half(lengths: &[(u32, u32)]) -> Option<Estimate> {
    let count = |test: fn(&u32, &u32) -> bool| lengths.iter().filter(|(a, b)| test(a, b)).count();
    let (halves, pairs) = (count(u32::lt) + count(u32::le), lengths.len() as f64);
    (!lengths.is_empty()).then(|| Estimate::wilson(halves as f64 / 2.0 / pairs, pairs))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fold(rows: &[(f64, bool)], group: impl Fn(u32) -> u32) -> Vec<Scored> {
        (0..)
            .zip(rows)
            .map(|(row, &(score, label))| Scored { score, label, group: group(row) })
            .collect()
    }

    #[test]
    fn ties_count_half_and_one_class_has_no_auc() {
        let rows = [(0.1, false), (0.4, false), (0.4, true), (0.8, true)];
        assert_eq!(auc(vec![fold(&rows, |row| row)]).unwrap().value, 0.875);
        assert_eq!(auc(vec![fold(&rows[..2], |row| row)]), None);
    }

    #[test]
    fn copies_within_a_group_do_not_narrow_the_interval() {
        let rows: Vec<_> = (0..40).map(|row| (f64::from(row * 7 % 13), row % 3 == 0)).collect();
        let once = auc(vec![fold(&rows, |row| row)]).unwrap();
        let tenfold = auc(vec![fold(&rows.repeat(10), |row| row % 40)]).unwrap();
        assert!((once.low - tenfold.low).abs() < 1e-9 && once.high - once.low > 0.2);
    }

    #[test]
    fn a_perfect_ranking_of_four_functions_proves_nothing() {
        let rows = [(0.1, false), (0.2, false), (0.7, true), (0.8, true)];
        assert!(!auc(vec![fold(&rows, |row| row)]).unwrap().is_strong());
    }
}
