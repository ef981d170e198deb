//! From requests to a generator to its answers.

use flawlab_core::generator::{Generator, Reply, Request, Stop};
use flawlab_core::read::{self, Ending, swap_yes_and_no};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task};

use crate::cache::{Cache, Cacheable};
use crate::server_cache;

impl Cacheable for Reply {
    /// Whether a prompt fits depends on how the server was started, which is not in the key.
    fn is_lasting(&self) -> bool {
        !matches!(self.stop, Stop::Failed(_) | Stop::TooLong(_)) && !self.probably_truncated
    }
}

/// Takes each request with its repeat number. `sink` also hears whether a reply was cached.
pub fn generate(
    generator: &dyn Generator,
    cache: &Cache,
    task: Task,
    requests: Vec<(Request, u32)>,
    cancel: &Cancel,
    sink: &(dyn Fn(usize, Reply, bool) + Sync),
) -> Result<(), ModelError> {
    if !generator.is_local() {
        return server_cache::generate(generator, cache, task, requests, cancel, sink);
    }
    cache.ask(
        &generator.identity(),
        requests,
        |open, keep| generator.generate(open, cancel, keep),
        sink,
    )
}

/// Reads a reply to the question whether the code is safe. The text is kept as it came.
pub fn answer_on_safety(reply: Reply, cached: bool) -> Answer {
    let text = swap_yes_and_no(&reply.text);
    let log_probs = reply.log_probs.iter().rev().copied().collect();
    let original = Some(reply.text.clone()).filter(|text| !text.is_empty());
    Answer {
        text: original,
        ..answer_from(Reply { text, log_probs, ..reply }, cached, Task::Detect, "")
    }
}

/// Reads a reply to a question about `code`. Lines are one-based in `code`.
pub fn answer_from(reply: Reply, cached: bool, task: Task, code: &str) -> Answer {
    let mut answer = match reply.stop {
        Stop::Finished => read::answer(task, &reply.text, Ending::Finished, code),
        Stop::Length => read::answer(task, &reply.text, Ending::CutOff, code),
        Stop::Refused(reason) => Answer::failed(Outcome::Refused, reason),
        Stop::TooLong(reason) => Answer::failed(Outcome::TooLong, reason),
        Stop::Failed(reason) => Answer::failed(Outcome::Error, reason),
    };
    match (task, &reply.log_probs[..]) {
        (Task::Detect, [yes, no]) => {
            answer.score = Some(1.0 / (1.0 + (no - yes).exp())).filter(|score| score.is_finite())
        }
        (Task::Locate, first @ [_, ..]) => {
            let mut ranking = answer.lines.clone().unwrap_or_default();
            let mut others: Vec<_> =
                (1..).zip(first).filter(|(line, _)| !ranking.contains(line)).collect();
            others.sort_by(|a, b| b.1.total_cmp(a.1));
            ranking.extend(others.into_iter().map(|(line, _)| line));
            answer.ranking = Some(ranking);
        }
        _ => {}
    }
    Answer {
        text: Some(reply.text).filter(|text| !text.is_empty()),
        reasoning: reply.reasoning,
        probably_truncated: reply.probably_truncated,
        usage: reply.usage,
        seconds: Some(reply.seconds),
        cached,
        ..answer
    }
}
