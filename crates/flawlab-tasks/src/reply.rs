//! From a model's reply to its answer.

use flawlab_core::generator::{Reply, Stop};
use flawlab_core::{Answer, Outcome, Task};

use crate::read::{self, Ending};
use crate::specs::spec;

/// Reads `text` as an answer to `task` about `code`, which is empty when it is not known. Lines are
/// one-based in `code`.
pub fn read_text(task: Task, text: &str, ending: Ending, code: &str) -> Answer {
    let spec = spec(task);
    let reader = |text: &str, ending| spec.read(text, ending, code);
    read::answer(text, ending, code, &reader, spec.nothing_found())
}

/// Reads a generator's whole reply: its text, why it ended, its log-probabilities and its cost.
pub fn read_reply(task: Task, reply: Reply, code: &str) -> Answer {
    let mut answer = match reply.stop {
        Stop::Finished => read_text(task, &reply.text, Ending::Finished, code),
        Stop::Length => read_text(task, &reply.text, Ending::CutOff, code),
        Stop::Refused(reason) => Answer::failed(Outcome::Refused, reason),
        Stop::TooLong(reason) => Answer::failed(Outcome::TooLong, reason),
        Stop::Failed(reason) => Answer::failed(Outcome::Error, reason),
    };
    spec(task).add_log_probs(&mut answer, &reply.log_probs);
    Answer {
        text: Some(reply.text).filter(|text| !text.is_empty()),
        reasoning: reply.reasoning,
        probably_truncated: reply.probably_truncated,
        usage: reply.usage,
        seconds: Some(reply.seconds),
        ..answer
    }
}
