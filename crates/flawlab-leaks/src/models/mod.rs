//! Models that understand nothing about flaws, and how well they do.

mod column;
mod measure;
mod nearest;
mod shortcut;
mod terms;
mod tfidf;

pub use column::{ColumnClassifier, NearestCell};
pub(crate) use measure::{Estimate, GroupedExamples, cross_validate, held_out, shorter_half};
pub use nearest::Nearest;
pub use shortcut::{Detector, Example, Shortcut};
