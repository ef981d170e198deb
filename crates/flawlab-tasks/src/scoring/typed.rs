//! The trait that each task implements in order to be scored.

use flawlab_core::{Answer, Outcome};
use flawlab_run::{Case, Missing};

use super::cases::MarkView;
use super::descriptor::Descriptor;
use super::detection::Detection;
use super::mark::{Grade, ShownAnswer};
use super::sums::GroupSums;

/// Says how one task's answers are scored and shown. Every type that implements it is a
/// [`TaskScoring`](super::TaskScoring) too.
pub trait Scoring: Sync {
    const DESCRIPTOR: Descriptor;

    /// An answer held against the truth, with all that the metrics need to know of both.
    type Mark: Send + Sync + 'static;

    /// Marks an answer. Returns `None` if it lacks what the task asks for.
    fn mark(case: &Case, answer: &Answer) -> Option<Self::Mark>;

    /// The mark that stands in for a missing answer under the rule of `--missing`.
    fn mark_missing(case: &Case, missing: Missing) -> Self::Mark;

    /// Adds the marks up, for a formula that computes the task's metrics.
    fn sums(view: &MarkView<'_, Self::Mark>) -> GroupSums;

    /// Does the same for the task's [`Control`](super::Control).
    fn control_sums(view: &MarkView<'_, Self::Mark>) -> GroupSums;

    fn grade(mark: &Self::Mark) -> Grade<'_>;

    /// The sample's class, in a task whose reports show a confusion matrix.
    fn true_class(_mark: &Self::Mark) -> Option<String> {
        None
    }

    fn show_answer(mark: &Self::Mark) -> ShownAnswer {
        ShownAnswer::of(Self::grade(mark))
    }

    /// The case's truth in a word or two. Without it, the page says "vulnerable", "fixed" or "safe".
    fn show_truth(_case: &Case) -> Option<String> {
        None
    }

    /// The counts that only a detector has. `answers` and `outcomes` have an item for each slot.
    fn detection(
        _view: &MarkView<'_, Self::Mark>,
        _answers: &[Option<&Answer>],
        _outcomes: &[Option<Outcome>],
    ) -> Option<Detection> {
        None
    }
}
