//! What each task counts.

mod assess;
mod complete;
mod describe;
mod detect;
mod locate;

use flawlab_core::run::{Case, Missing};
use flawlab_core::{Answer, Task};

pub use assess::Assess;
pub use complete::Complete;
pub use describe::Describe;
pub use detect::Detect;
pub use locate::Locate;

use crate::Detection;
use crate::entry::Entry;
use crate::frame::View;
use crate::sheet::{Figure, Sheet, ratio};

pub trait Scoring: Sized {
    const TASK: Task;
    /// The metrics that models are compared on, with each other and with baselines.
    const COMPARED: &'static [&'static str];
    /// The metric that is the share of marks that [are right](Self::is_right).
    const SHARE_RIGHT: Option<&'static str>;
    /// Metrics that papers report as "the score" of this task.
    const RIVALS: &'static [&'static str];

    /// An answer held against the truth.
    type Mark: Clone + Send + Sync;

    /// `None` if the answer lacks what the task asks for.
    fn mark(case: &Case, answer: &Answer) -> Option<Self::Mark>;

    /// The mark that stands in for a missing answer.
    fn blank(case: &Case, missing: Missing) -> Self::Mark;

    fn sheet(view: &View<'_, Self::Mark>) -> Sheet;

    /// The sheet of the task's [`Control`](crate::Control).
    fn control(view: &View<'_, Self::Mark>) -> Sheet;

    fn is_right(_mark: &Self::Mark) -> Option<bool> {
        None
    }

    fn credit(_mark: &Self::Mark) -> Option<f64> {
        None
    }

    /// The class that was predicted, for tasks that have classes.
    fn class(_mark: &Self::Mark) -> Option<&'static str> {
        None
    }

    fn detection(_entry: &Entry<'_, Self>) -> Option<Detection> {
        None
    }
}

/// The four cells of a yes-or-no table, which are the first four columns of its sheet.
#[derive(Debug, Clone, Copy)]
struct Confusion {
    hits: f64,
    misses: f64,
    alarms: f64,
    clears: f64,
}

impl Confusion {
    const COLUMNS: usize = 4;

    /// Of `all` things, `flawed` are flawed and `flagged` are flagged; `hits` are both.
    fn from_margins(hits: f64, flawed: f64, flagged: f64, all: f64) -> Self {
        Self {
            hits,
            misses: flawed - hits,
            alarms: flagged - hits,
            clears: all - flawed - flagged + hits,
        }
    }

    fn from_sums(sums: &[f64]) -> Self {
        Self { hits: sums[0], misses: sums[1], alarms: sums[2], clears: sums[3] }
    }

    fn add_to(self, sheet: &mut Sheet, group: u32) {
        for (column, amount) in
            [self.hits, self.misses, self.alarms, self.clears].into_iter().enumerate()
        {
            sheet.add(column, group, amount);
        }
    }

    fn flawed(self) -> f64 {
        self.hits + self.misses
    }

    fn flagged(self) -> f64 {
        self.hits + self.alarms
    }

    fn all(self) -> f64 {
        self.flawed() + self.alarms + self.clears
    }

    fn f1(self) -> Option<f64> {
        ratio(2.0 * self.hits, self.flawed() + self.flagged())
    }

    /// Takes the words for all things, the flagged, the flawed and the sound ones.
    fn figures(self, [all, flagged, flawed, sound]: [&'static str; 4]) -> Vec<Figure> {
        let all = (self.all(), all);
        vec![
            Figure::new("f1", self.f1(), all).supported_by(self.flawed() + self.alarms),
            Figure::share("precision", self.hits, (self.flagged(), flagged)),
            Figure::share("recall", self.hits, (self.flawed(), flawed)),
            Figure::share("accuracy", self.hits + self.clears, all),
            Figure::share("fpr", self.alarms, (self.alarms + self.clears, sound)),
        ]
    }
}
