//! Turning free text into an answer.

use crate::{Answer, Task};

/// Whether the model ended the text itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// The token limit ended it.
    CutOff,
}

/// Reads `text` as an answer to `task` about `code`. Lines are one-based in `code`.
pub fn answer(_task: Task, _text: &str, _ending: Ending, _code: &str) -> Answer {
    Answer::default()
}

/// The text without its reasoning; `None` if the reasoning never ended.
pub fn without_reasoning(text: &str) -> Option<&str> {
    Some(text)
}
