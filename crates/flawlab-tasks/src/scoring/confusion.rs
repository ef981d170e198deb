//! The confusion matrix of a yes-or-no question.

use super::metric::{ACCURACY, F1, FPR, PRECISION, RECALL};
use super::sums::GroupSums;
use super::value::{Count, MetricValue, ratio};

/// Holds the four cells of the matrix, which are the first four columns of its [`GroupSums`].
#[derive(Debug, Clone, Copy)]
pub struct Confusion {
    pub true_positives: f64,
    pub false_negatives: f64,
    pub false_positives: f64,
    pub true_negatives: f64,
}

/// Names the things that the denominators of the matrix's metrics count.
pub struct Nouns {
    pub all: &'static str,
    pub flagged: &'static str,
    pub positives: &'static str,
    pub negatives: &'static str,
}

impl Confusion {
    pub const COLUMNS: usize = 4;

    /// Of `all` things, `positives` are positive, `flagged` are flagged and `true_positives` are both.
    pub fn from_margins(true_positives: f64, positives: f64, flagged: f64, all: f64) -> Self {
        Self {
            true_positives,
            false_negatives: positives - true_positives,
            false_positives: flagged - true_positives,
            true_negatives: all - positives - flagged + true_positives,
        }
    }

    pub fn from_sums(sums: &[f64]) -> Self {
        Self {
            true_positives: sums[0],
            false_negatives: sums[1],
            false_positives: sums[2],
            true_negatives: sums[3],
        }
    }

    pub fn add_to(self, sums: &mut GroupSums, group: u32) {
        sums.add(0, group, self.true_positives);
        sums.add(1, group, self.false_negatives);
        sums.add(2, group, self.false_positives);
        sums.add(3, group, self.true_negatives);
    }

    pub fn positives(self) -> f64 {
        self.true_positives + self.false_negatives
    }

    pub fn negatives(self) -> f64 {
        self.false_positives + self.true_negatives
    }

    pub fn flagged(self) -> f64 {
        self.true_positives + self.false_positives
    }

    pub fn all(self) -> f64 {
        self.positives() + self.false_positives + self.true_negatives
    }

    pub fn f1(self) -> Option<f64> {
        ratio(2.0 * self.true_positives, self.positives() + self.flagged())
    }

    /// Computes F1, precision, recall, accuracy and the false-positive rate.
    pub fn metrics(self, nouns: &Nouns) -> Vec<MetricValue> {
        let all = Count::new(self.all(), nouns.all);
        let flagged = Count::new(self.flagged(), nouns.flagged);
        let positives = Count::new(self.positives(), nouns.positives);
        let negatives = Count::new(self.negatives(), nouns.negatives);
        vec![
            MetricValue::new(F1, self.f1(), all).supported_by(positives.n + self.false_positives),
            MetricValue::share(PRECISION, self.true_positives, flagged),
            MetricValue::share(RECALL, self.true_positives, positives),
            MetricValue::share(ACCURACY, self.true_positives + self.true_negatives, all),
            MetricValue::share(FPR, self.false_positives, negatives),
        ]
    }
}
