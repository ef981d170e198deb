//! A fine-tuned model: what it reads of a function, and how that becomes an answer. Training and
//! evaluation both read through [`Reader`], so that they cannot differ.

mod reader;
mod readout;
mod specialist;

use flawlab_core::Task;

pub(crate) use reader::{Reader, Text};
pub(crate) use readout::Readout;
pub use specialist::LocalSpecialist;

/// The classes that a task's head chooses between, in order.
pub fn class_names(task: Task) -> &'static [&'static str] {
    match task {
        Task::Detect | Task::Locate => &["safe", "vulnerable"],
        Task::Assess => &["Low", "Medium", "High"],
        Task::Describe | Task::Complete => &[],
    }
}
