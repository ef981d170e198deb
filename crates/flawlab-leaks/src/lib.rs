//! Groups, splits, pooling, leak checks and the shortcut models. No I/O.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod check;
mod groups;
mod keys;
mod links;
mod models;
mod pool;
mod reservoir;
mod split;
mod warnings;
mod wording;

pub use check::{Check, Checker};
pub use groups::{folds, groups, links};
pub use models::{Detector, Example, Nearest, Shortcut};
pub use pool::{PoolOutcome, Pooled, pool};
pub use split::{By, LeakError, Split, SplitOptions, SplitOutcome, split};
pub use warnings::warnings;
