//! Scores severity, macro-averaged over the three ratings.

use flawlab_core::{Answer, Severity};
use flawlab_run::{Case, Missing};

use crate::scoring::classes::{self, ClassMark};
use crate::scoring::metric::{ACCURACY, F1, PRECISION, RECALL};
use crate::scoring::{
    Control, Descriptor, Grade, GroupSums, MarkView, MetricTable, Scoring, ShownAnswer,
};

pub static SCORING: AssessScoring = AssessScoring;

/// Scores the task `assess`.
pub struct AssessScoring;

impl Scoring for AssessScoring {
    const DESCRIPTOR: Descriptor = Descriptor {
        majority_words: "always giving the commonest rating",
        compared: &[ACCURACY, F1],
        share_right: Some(ACCURACY),
        published: &[F1, ACCURACY],
        tables: &[MetricTable::new("Ratings, macro-averaged", &[F1, PRECISION, RECALL, ACCURACY])],
        also_charted: Some(ACCURACY),
        radar: &[F1, ACCURACY, PRECISION, RECALL],
        legend: "L, M or H; dark if wrong",
        ..Descriptor::new(
            "Severity",
            "Is its flaw rated Low, Medium or High? F1, precision and recall are means over the \
             three.",
            &[F1, PRECISION, RECALL, ACCURACY],
            Control::at_same_rate(
                "the same ratings at random",
                "ignores the code and gives each rating as often as the model does",
            ),
        )
    };

    type Mark = ClassMark<Severity>;

    fn mark(case: &Case, answer: &Answer) -> Option<Self::Mark> {
        Some(ClassMark { truth: case.sample.rating(), predicted: Some(answer.severity?) })
    }

    fn mark_missing(case: &Case, missing: Missing) -> Self::Mark {
        let predicted = (missing == Missing::Safe).then_some(Severity::Low);
        ClassMark { truth: case.sample.rating(), predicted }
    }

    fn sums(view: &MarkView<'_, Self::Mark>) -> GroupSums {
        classes::sums(view)
    }

    fn control_sums(view: &MarkView<'_, Self::Mark>) -> GroupSums {
        classes::sums_by_chance(view)
    }

    fn grade(mark: &Self::Mark) -> Grade<'_> {
        let class = mark.predicted.map(Severity::name);
        Grade { is_right: Some(mark.is_right()), class, credit: None }
    }

    fn show_answer(mark: &Self::Mark) -> ShownAnswer {
        ShownAnswer::by_initial(Self::grade(mark))
    }

    fn show_truth(case: &Case) -> Option<String> {
        Some(format!("rated {}", case.sample.rating()?.name()))
    }
}
