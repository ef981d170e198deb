//! The result of a job.

use flawlab_core::Usage;
use flawlab_core::finding::Checked;
use flawlab_core::generator::{Request, Stop};

/// The best attempt at a job, with the verdict on it and what it cost.
#[derive(Debug, Clone)]
pub struct Completion {
    /// The whole text. If no reply held any code, it is the user's text.
    pub code: String,
    /// The text that the first reply gave, if it is another.
    pub first_code: Option<String>,
    pub checked: Checked,
    /// The reply that the code was made from.
    pub reply: Option<String>,
    /// Why the model's last reply is incomplete. A repair that was merely cut off does not count.
    pub stop: Stop,
    /// The tokens of all requests, including that for a draft.
    pub usage: Option<Usage>,
    /// The time that the models and the analyzers took together.
    pub seconds: f64,
    /// The first request to the main model.
    pub request: Option<Request>,
}
