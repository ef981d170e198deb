//! Scoring for any task whose answer is one of several classes: macro-averaged F1, precision and
//! recall, and accuracy.

use std::collections::BTreeSet;

use super::cases::MarkView;
use super::confusion::Confusion;
use super::metric::{ACCURACY, F1, PRECISION, RECALL};
use super::sums::{Formula, GroupSums};
use super::value::{Count, MetricValue, ratio};

/// Each class has three columns: its samples, its predictions, and its right predictions.
const COLUMNS_PER_CLASS: usize = 3;
const ACTUAL: usize = 0;
const PREDICTED: usize = 1;
const RIGHT: usize = 2;

/// Holds a sample's true class and the class that a model gave it.
#[derive(Debug, Clone, Copy)]
pub struct ClassMark<C> {
    pub truth: Option<C>,
    /// It is `None` in the mark of a missing answer that earns nothing.
    pub predicted: Option<C>,
}

impl<C: PartialEq> ClassMark<C> {
    pub fn is_right(&self) -> bool {
        self.predicted.is_some() && self.predicted == self.truth
    }
}

/// The sums of a model's answers.
pub fn sums<C: Ord>(view: &MarkView<'_, ClassMark<C>>) -> GroupSums {
    count(view, |totals| metrics(&counts(totals.sums)))
}

/// The sums of a control that gives each class as often as the model does, but at random.
pub fn sums_by_chance<C: Ord>(view: &MarkView<'_, ClassMark<C>>) -> GroupSums {
    count(view, |totals| {
        let mut classes = counts(totals.sums);
        let samples = classes.iter().map(|class| class.actual).sum();
        for class in &mut classes {
            class.right = ratio(class.actual * class.predicted, samples).unwrap_or(0.0);
        }
        metrics(&classes)
    })
}

fn count<C: Ord>(view: &MarkView<'_, ClassMark<C>>, formula: Formula) -> GroupSums {
    let seen = view.by_group().flat_map(|(_, mark)| mark.truth.iter().chain(&mark.predicted));
    let classes = Vec::from_iter(BTreeSet::from_iter(seen));
    let first_column = |class: &C| COLUMNS_PER_CLASS * classes.partition_point(|&it| it < class);
    let mut sums = GroupSums::new(COLUMNS_PER_CLASS * classes.len(), formula);
    for (group, mark) in view.by_group() {
        if let Some(truth) = &mark.truth {
            sums.add(first_column(truth) + ACTUAL, group, 1.0);
        }
        if let Some(predicted) = &mark.predicted {
            sums.add(first_column(predicted) + PREDICTED, group, 1.0);
            sums.add(first_column(predicted) + RIGHT, group, mark.is_right().into());
        }
    }
    sums
}

/// Says how often one class was true, was predicted, and was both.
pub struct ClassCounts {
    pub actual: f64,
    pub predicted: f64,
    pub right: f64,
}

fn counts(sums: &[f64]) -> Vec<ClassCounts> {
    let of_class = |class: &[f64]| ClassCounts {
        actual: class[ACTUAL],
        predicted: class[PREDICTED],
        right: class[RIGHT],
    };
    sums.chunks(COLUMNS_PER_CLASS).map(of_class).collect()
}

/// As in scikit-learn, the mean is over the classes that are true or predicted at least once, and a
/// class that is never predicted has precision zero.
pub fn metrics(classes: &[ClassCounts]) -> Vec<MetricValue> {
    let samples = Count::new(classes.iter().map(|class| class.actual).sum(), "samples");
    let matrices: Vec<_> = classes
        .iter()
        .map(|class| Confusion::from_margins(class.right, class.actual, class.predicted, samples.n))
        .filter(|matrix| matrix.f1().is_some())
        .collect();
    let macro_average = |metric, of_class: fn(Confusion) -> Option<f64>| {
        let sum = matrices.iter().map(|&matrix| of_class(matrix).unwrap_or(0.0)).sum();
        MetricValue::new(metric, ratio(sum, matrices.len() as f64), samples)
    };
    vec![
        macro_average(F1, Confusion::f1),
        macro_average(PRECISION, |matrix| ratio(matrix.true_positives, matrix.flagged())),
        macro_average(RECALL, |matrix| ratio(matrix.true_positives, matrix.positives())),
        MetricValue::share(ACCURACY, classes.iter().map(|class| class.right).sum(), samples),
    ]
}
