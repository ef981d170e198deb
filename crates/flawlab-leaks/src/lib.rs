//! Groups, splits, pooling, leak checks and the shortcut models. Nothing here does any I/O.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod check;
mod groups;
mod keys;
mod links;
pub mod logistic;
mod models;
mod overlap;
mod pool;
mod reservoir;
mod split;
mod warnings;
mod wording;

pub use check::{Check, Checker};
pub use groups::{folds, groups, links};
pub use models::{ColumnClassifier, Detector, Example, Nearest, NearestCell, Shortcut};
pub use overlap::overlapping;
pub use pool::{PoolOutcome, Pooled, pool};
pub use split::{By, Split, SplitError, SplitOptions, SplitOutcome, split};
pub use warnings::warnings;
