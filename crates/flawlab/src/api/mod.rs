//! The stable interface. Its types are its own, so that the crates beneath it can change.

mod answer;
mod error;
mod evaluation;
mod report;

pub use answer::{Answer, Task};
pub use error::Error;
pub use evaluation::Evaluation;
pub use report::{Estimate, Report, Scores};
