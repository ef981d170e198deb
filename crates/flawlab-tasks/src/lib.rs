//! What each task asks, how its replies are read, and how its answers are scored. No I/O.
//!
//! All that flawlab knows of a task is in that task's module under `specs`, behind [`TaskSpec`].
//!
//! Internal to flawlab: nothing here is a stable interface.

pub mod cwe;
pub mod read;
mod reply;
pub mod scoring;
mod spec;
mod specs;
mod vote;

pub use reply::{read_reply, read_text};
pub use spec::{RuleBaseline, TaskSpec, Template};
pub use specs::{NO, YES, scored_cases, spec};
pub use vote::Ballot;
