//! [`Scoring`] with the type of its marks erased, so that one piece of code can score any task.
//!
//! The erasure costs a check for each mark that is added up. The bootstrap works on the sums alone,
//! and pays nothing.

use std::any::Any;
use std::sync::Arc;

use flawlab_core::{Answer, Outcome};
use flawlab_run::{Case, Missing};

use super::cases::MarkView;
use super::descriptor::Descriptor;
use super::detection::Detection;
use super::mark::{Grade, ShownAnswer};
use super::sums::GroupSums;
use super::typed::Scoring;

/// Holds a mark of any task. Only the task that made it can read it.
#[derive(Clone)]
pub struct AnyMark(Arc<dyn Any + Send + Sync>);

/// Gives scores and reports all that they know of a task. Implement [`Scoring`] to get it; the
/// methods are explained there.
///
/// # Panics
///
/// A method panics if it is given the mark of another task.
pub trait TaskScoring: Sync {
    fn descriptor(&self) -> &'static Descriptor;
    fn mark(&self, case: &Case, answer: &Answer) -> Option<AnyMark>;
    fn mark_missing(&self, case: &Case, missing: Missing) -> AnyMark;
    fn sums(&self, view: &MarkView<'_, AnyMark>) -> GroupSums;
    fn control_sums(&self, view: &MarkView<'_, AnyMark>) -> GroupSums;
    fn grade<'a>(&self, mark: &'a AnyMark) -> Grade<'a>;
    fn true_class(&self, mark: &AnyMark) -> Option<String>;
    fn show_answer(&self, mark: &AnyMark) -> ShownAnswer;
    fn show_truth(&self, case: &Case) -> Option<String>;
    fn detection(
        &self,
        view: &MarkView<'_, AnyMark>,
        answers: &[Option<&Answer>],
        outcomes: &[Option<Outcome>],
    ) -> Option<Detection>;
}

impl<T: Scoring> TaskScoring for T {
    fn descriptor(&self) -> &'static Descriptor {
        &T::DESCRIPTOR
    }

    fn mark(&self, case: &Case, answer: &Answer) -> Option<AnyMark> {
        let mark = <T as Scoring>::mark(case, answer)?;
        Some(AnyMark(Arc::new(mark)))
    }

    fn mark_missing(&self, case: &Case, missing: Missing) -> AnyMark {
        AnyMark(Arc::new(<T as Scoring>::mark_missing(case, missing)))
    }

    fn sums(&self, view: &MarkView<'_, AnyMark>) -> GroupSums {
        <T as Scoring>::sums(&typed_view(view))
    }

    fn control_sums(&self, view: &MarkView<'_, AnyMark>) -> GroupSums {
        <T as Scoring>::control_sums(&typed_view(view))
    }

    fn grade<'a>(&self, mark: &'a AnyMark) -> Grade<'a> {
        <T as Scoring>::grade(typed(mark))
    }

    fn true_class(&self, mark: &AnyMark) -> Option<String> {
        <T as Scoring>::true_class(typed(mark))
    }

    fn show_answer(&self, mark: &AnyMark) -> ShownAnswer {
        <T as Scoring>::show_answer(typed(mark))
    }

    fn show_truth(&self, case: &Case) -> Option<String> {
        <T as Scoring>::show_truth(case)
    }

    fn detection(
        &self,
        view: &MarkView<'_, AnyMark>,
        answers: &[Option<&Answer>],
        outcomes: &[Option<Outcome>],
    ) -> Option<Detection> {
        <T as Scoring>::detection(&typed_view(view), answers, outcomes)
    }
}

fn typed<M: 'static>(AnyMark(mark): &AnyMark) -> &M {
    mark.downcast_ref().expect("a mark goes back only to the task that made it")
}

fn typed_view<'a, M: 'static>(view: &MarkView<'a, AnyMark>) -> MarkView<'a, M> {
    MarkView { cases: view.cases, marks: view.marks.iter().map(|mark| mark.map(typed)).collect() }
}
