//! How well a shortcut ranks vulnerable functions above safe ones.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::shortcut::{Example, Shortcut};
use crate::groups::folds;

const FOLDS: usize = 5;

/// A share for which 0.5 is chance, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Uses Wilson's interval, which stays wide where a handful of samples all agree.
    fn wilson(value: f64, n: f64) -> Self {
        let spread = 1.96 * 1.96 / n;
        let centre = (value + spread / 2.0) / (1.0 + spread);
        let half_width = (spread * (value * (1.0 - value) + spread / 4.0)).sqrt() / (1.0 + spread);
        Self {
            value,
            low: (centre - half_width).clamp(0.0, value),
            high: (centre + half_width).clamp(value, 1.0),
        }
    }

    /// Whether it is high enough to explain a model's score, and too high to be luck.
    pub fn is_strong(self) -> bool {
        self.value >= 0.7 && self.low >= 0.6
    }
}

/// Labelled functions, and the group of each.
#[derive(Default)]
pub(crate) struct GroupedExamples<'a> {
    pub examples: Vec<Example<'a>>,
    pub groups: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Scored {
    score: f64,
    label: bool,
    group: u32,
}

impl GroupedExamples<'_> {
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

/// Returns the AUC under cross-validation by group, or `None` where it is undefined.
pub(crate) fn cross_validate(
    shortcut: Shortcut,
    grouped: &GroupedExamples<'_>,
    seed: u64,
) -> Option<Estimate> {
    let folds = folds(&grouped.groups, FOLDS, seed);
    if !grouped.suits(shortcut) || folds.iter().all(|&fold| fold == 0) {
        return None;
    }
    let features = shortcut.features_of(&grouped.examples);
    let score_fold = |fold| {
        let (test, train): (Vec<_>, Vec<_>) = (0..folds.len()).partition(|&row| folds[row] == fold);
        let train: Vec<_> =
            train.iter().map(|&row| (&features[row], grouped.examples[row].label)).collect();
        let detector = shortcut.fit_features(&train);
        test.iter()
            .map(|&row| grouped.scored(row, detector.probability_of(&features[row])))
            .collect()
    };
    auc((0..FOLDS).into_par_iter().map(score_fold).collect())
}

/// Returns the AUC on `test` after fitting on `train`, or `None` where it is undefined.
pub(crate) fn held_out(
    shortcut: Shortcut,
    train: &GroupedExamples<'_>,
    test: &GroupedExamples<'_>,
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
struct GroupSums {
    ranked_right: f64,
    compared: f64,
    has_class: [bool; 2],
}

/// Compares functions within a fold only, as each fold's model has its own offset. The variance is
/// DeLong's, summed by group since related functions are not independent.
fn auc(folds: Vec<Vec<Scored>>) -> Option<Estimate> {
    let mut groups = BTreeMap::<u32, GroupSums>::new();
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
                let sums = groups.entry(row.group).or_default();
                sums.ranked_right += if row.label { outranked } else { total[other] - outranked };
                sums.compared += total[other];
                sums.has_class[usize::from(row.label)] = true;
            }
            below = [below[0] + level[0], below[1] + level[1]];
        }
    }
    let sum = |of: &dyn Fn(&GroupSums) -> f64| groups.values().map(of).sum::<f64>();
    // Each comparison was counted from both of its sides.
    let comparisons = sum(&|sums| sums.compared) / 2.0;
    if comparisons == 0.0 {
        return None;
    }
    let value = sum(&|sums| sums.ranked_right) / 2.0 / comparisons;
    let variance = sum(&|sums| ((sums.ranked_right - value * sums.compared) / comparisons).powi(2));
    let [safe, vulnerable] = [0, 1].map(|class| sum(&|sums| f64::from(sums.has_class[class])));
    // This is the size of a plain sample with that variance. A few groups can agree by luck, so it is held
    // to what as many independent functions give at chance.
    let max_size = 3.0 * safe * vulnerable / (safe + vulnerable + 1.0);
    let size =
        if variance > 0.0 { (value * (1.0 - value) / variance).min(max_size) } else { max_size };
    Some(Estimate::wilson(value, size))
}

/// Returns the share of pairs whose vulnerable half is the shorter, ties counting half. Each pair
/// is given as the lengths of its vulnerable and its fixed half.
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
