//! The public library. Its types are its own, so that the crates beneath it can change.

mod answer;
mod evaluation;
mod report;

pub use answer::{Answer, Task};
pub use evaluation::Evaluation;
pub use report::{Estimate, Report, Scores};

/// Why there is no result. Its text names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad input or usage.
    #[error("{0}")]
    Invalid(String),
    /// The same call can finish later, as after a full disk.
    #[error("{0}")]
    Unfinished(String),
}

fn error(cause: impl Into<flawlab_eval::EvalError>) -> Error {
    match cause.into() {
        cause if cause.is_resumable() => Error::Unfinished(cause.to_string()),
        cause => Error::Invalid(cause.to_string()),
    }
}
