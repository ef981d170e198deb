//! Scores CWEs: exact matches, matches within a family, and macro F1.

use std::collections::BTreeSet;

use flawlab_core::Answer;
use flawlab_run::{Case, Missing};

use crate::cwe;
use crate::scoring::classes::{self, ClassCounts};
use crate::scoring::metric::{ACCURACY, F1, PRECISION, RECALL};
use crate::scoring::{
    Control, Count, Descriptor, Formula, Grade, GroupSums, MarkView, Metric, MetricTable,
    MetricValue, Scoring, ratio,
};

const ACCURACY_FAMILY: &Metric = &Metric::new("accuracy_family", "family accuracy").means(
    "The share of answers that are a CWE of the sample, its parent, its child, or its sibling under \
     a parent that is no pillar.",
);

/// Each CWE has four columns. The last two count right answers for a model, and for its control the
/// samples for which this CWE would be right.
const COLUMNS_PER_CWE: usize = 4;
const ACTUAL: usize = 0;
const PREDICTED: usize = 1;
const EXACT: usize = 2;
const IN_FAMILY: usize = 3;

pub static SCORING: ClassifyScoring = ClassifyScoring;

/// Scores the task `classify`.
pub struct ClassifyScoring;

/// Holds a sample's CWEs and the one that a model gave it.
pub struct CweMark {
    truths: Vec<u32>,
    /// The number and the id. It is `None` in the mark of a missing answer.
    predicted: Option<(u32, String)>,
}

impl CweMark {
    fn new(case: &Case, predicted: Option<u32>) -> Self {
        let truths = cwe::of(&case.sample).filter_map(cwe::number).collect();
        Self { truths, predicted: predicted.map(|number| (number, cwe::id(number))) }
    }

    fn predicted(&self) -> Option<u32> {
        self.predicted.as_ref().map(|&(number, _)| number)
    }

    fn has(&self, number: u32) -> bool {
        self.truths.contains(&number)
    }

    fn has_relative(&self, number: u32) -> bool {
        self.truths.iter().any(|&truth| cwe::are_of_one_family(truth, number))
    }

    /// The one CWE under which the sample is counted: the answer if that is right, or else its first.
    fn truth(&self) -> Option<u32> {
        self.predicted().filter(|&number| self.has(number)).or(self.truths.first().copied())
    }
}

impl Scoring for ClassifyScoring {
    const DESCRIPTOR: Descriptor = Descriptor {
        majority_words: "always giving the commonest CWE",
        share_right: Some(ACCURACY),
        tables: &[MetricTable::new(
            "CWEs; F1, precision and recall are macro-averaged",
            &[ACCURACY, ACCURACY_FAMILY, F1, PRECISION, RECALL],
        )],
        also_charted: Some(ACCURACY_FAMILY),
        radar: &[ACCURACY, ACCURACY_FAMILY, F1],
        ..Descriptor::new(
            "Classification",
            "Which CWE is its flaw? F1 is the mean over the CWEs that are true or named.",
            &[ACCURACY, ACCURACY_FAMILY, F1],
            Control::at_same_rate(
                "the same CWEs at random",
                "ignores the code and gives each CWE as often as the model does",
            ),
        )
    };

    type Mark = CweMark;

    fn mark(case: &Case, answer: &Answer) -> Option<CweMark> {
        Some(CweMark::new(case, Some(cwe::number(answer.cwe.as_deref()?)?)))
    }

    fn mark_missing(case: &Case, _: Missing) -> CweMark {
        CweMark::new(case, None)
    }

    fn sums(view: &MarkView<'_, CweMark>) -> GroupSums {
        count(view, |mark| Vec::from_iter(mark.predicted()), |totals| metrics(totals.sums))
    }

    fn control_sums(view: &MarkView<'_, CweMark>) -> GroupSums {
        let named = BTreeSet::from_iter(view.by_group().filter_map(|(_, mark)| mark.predicted()));
        let by_chance: Formula = |totals| {
            let samples = total(totals.sums, ACTUAL);
            let mut sums = totals.sums.to_vec();
            for class in sums.chunks_mut(COLUMNS_PER_CWE) {
                let share = ratio(class[PREDICTED], samples).unwrap_or(0.0);
                class[EXACT] = f64::min(share * class[EXACT], class[ACTUAL]);
                class[IN_FAMILY] *= share;
            }
            metrics(&sums)
        };
        count(view, |_| named.iter().copied().collect(), by_chance)
    }

    fn grade(mark: &CweMark) -> Grade<'_> {
        let is_right = mark.predicted().is_some_and(|number| mark.has(number));
        let class = mark.predicted.as_ref().map(|(_, id)| id.as_str());
        Grade { is_right: Some(is_right), class, credit: None }
    }

    fn true_class(mark: &CweMark) -> Option<String> {
        mark.truth().map(cwe::id)
    }

    fn show_truth(case: &Case) -> Option<String> {
        Some(Vec::from_iter(cwe::of(&case.sample)).join(" or "))
    }
}

/// `tried` gives the CWEs that are held against a sample's own.
fn count(
    view: &MarkView<'_, CweMark>,
    tried: impl Fn(&CweMark) -> Vec<u32>,
    formula: Formula,
) -> GroupSums {
    let seen = view.by_group().flat_map(|(_, mark)| [mark.truth(), mark.predicted()]).flatten();
    let numbers = Vec::from_iter(BTreeSet::from_iter(seen));
    let first_column = |number| COLUMNS_PER_CWE * numbers.partition_point(|&other| other < number);
    let mut sums = GroupSums::new(COLUMNS_PER_CWE * numbers.len(), formula);
    for (group, mark) in view.by_group() {
        for (number, column) in [(mark.truth(), ACTUAL), (mark.predicted(), PREDICTED)] {
            if let Some(number) = number {
                sums.add(first_column(number) + column, group, 1.0);
            }
        }
        for number in tried(mark) {
            sums.add(first_column(number) + EXACT, group, mark.has(number).into());
            sums.add(first_column(number) + IN_FAMILY, group, mark.has_relative(number).into());
        }
    }
    sums
}

fn total(sums: &[f64], column: usize) -> f64 {
    sums.chunks(COLUMNS_PER_CWE).map(|class| class[column]).sum()
}

fn metrics(sums: &[f64]) -> Vec<MetricValue> {
    let counts = sums.chunks(COLUMNS_PER_CWE).map(|class| ClassCounts {
        actual: class[ACTUAL],
        predicted: class[PREDICTED],
        right: class[EXACT],
    });
    let mut values = classes::metrics(&Vec::from_iter(counts));
    let samples = Count::new(total(sums, ACTUAL), "samples");
    values.push(MetricValue::share(ACCURACY_FAMILY, total(sums, IN_FAMILY), samples));
    values
}
