//! How a task's answers are scored and shown.
//!
//! A task implements [`Scoring`]. It turns each answer into a *mark*, which is the answer held
//! against the truth. It then adds marks up into [`GroupSums`], from which a formula computes the
//! metrics. Its [`Descriptor`] says what reports call those metrics and where they show them.
//! Intervals, comparisons, verdicts and every format of the report follow from that.

pub mod baseline;
mod breakdown;
mod cases;
pub mod classes;
pub(crate) mod confusion;
mod curve;
mod descriptor;
pub mod detection;
mod erased;
mod mark;
pub mod metric;
pub(crate) mod rouge;
mod sums;
mod typed;
mod value;

pub use baseline::Control;
pub use breakdown::{Breakdown, SliceOrder};
pub use cases::{MarkView, TaskCases};
pub use curve::{Areas, Curve, Point};
pub use descriptor::{Descriptor, MetricTable};
pub use erased::{AnyMark, TaskScoring};
pub use mark::{Grade, ShownAnswer};
pub use metric::{Direction, Metric};
pub use sums::{Formula, GroupSums, Totals};
pub use typed::Scoring;
pub use value::{Count, LANES, Lanes, MetricValue, ratio};
