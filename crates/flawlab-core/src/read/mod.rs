//! Turning free text into an answer. `docs/reading-answers.md` states the rules.
//!
//! A reply loses its reasoning (`reasoning`), then whatever runs on after the model's own turn
//! (`turn`), and the rest goes to the task's reader.

/// Declares a regular expression that is compiled on first use.
macro_rules! pattern {
    ($(#[$doc:meta])* $visibility:vis $name:ident = $($part:expr),+) => {
        $(#[$doc])*
        $visibility static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::read::compile(&[$($part),+].concat()));
    };
}

mod choice;
mod description;
mod layout;
mod lines;
mod listing;
mod polarity;
mod position;
mod prose;
mod reasoning;
mod severity;
mod turn;
mod verdict;

pub use polarity::{Polarity, swap_yes_and_no};
pub use position::answer_position;
pub use reasoning::{Opening, opening_of};
use regex::Regex;

use crate::{Answer, Outcome, Task};

/// Whether the model ended the text itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// The token limit ended it.
    CutOff,
}

/// Why a reader found no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Miss {
    Nothing,
    Unsure,
    OutsideCode,
}

/// Reads `text` as an answer to `task` about `code`, which is empty when unknown. Lines are
/// one-based in `code`.
pub fn answer(task: Task, text: &str, ending: Ending, code: &str) -> Answer {
    let reply = reasoning::split(text);
    let visible = reply.visible.join("\n");
    let visible_ending = if reply.unfinished { Ending::CutOff } else { ending };
    let found = turn::read(&visible, visible_ending, code, |text, ending| {
        read_task(task, text, ending, code)
    });
    let answer = found.unwrap_or_else(|miss| {
        if prose::refuses(&visible) {
            return Answer::failed(Outcome::Refused, "the model declined to answer");
        }
        let reason = match miss {
            _ if reply.unfinished => "the reply stops in the middle of its reasoning",
            _ if ending == Ending::CutOff => "the token limit came before a finished answer",
            Miss::Unsure => "the reply does not commit to one answer",
            Miss::OutsideCode => "the reply names only lines that the code does not have",
            Miss::Nothing if visible.trim().is_empty() => "the reply is empty",
            Miss::Nothing => match task {
                Task::Detect => "the reply holds no verdict",
                Task::Assess => "the reply holds no severity",
                Task::Locate => "the reply names no line",
                Task::Describe => "the reply holds no description",
                Task::Complete => "the reply holds no code",
            },
        };
        match ending {
            Ending::Finished => Answer::failed(Outcome::Unparsable, reason),
            Ending::CutOff => Answer::failed(Outcome::OutOfTokens, reason),
        }
    });
    Answer { text: Some(text.to_owned()), ..answer }
}

/// The text without its reasoning; `None` if the reasoning never ended. Where reasoning comes
/// more than once, this is the last stretch of text outside it.
pub fn without_reasoning(text: &str) -> Option<&str> {
    let reply = reasoning::split(text);
    (!reply.unfinished).then(|| reply.visible.last().copied().unwrap_or_default())
}

fn read_task(task: Task, text: &str, ending: Ending, code: &str) -> Result<Answer, Miss> {
    let mut answer = Answer::default();
    match task {
        Task::Detect => answer.label = Some(verdict::read(text, ending)?),
        Task::Assess => answer.severity = Some(choice::read::<severity::Rating>(text, ending)?),
        Task::Locate => answer.lines = Some(lines::read(text, ending, code)?),
        Task::Describe => answer.description = Some(description::read(text, ending)?),
        // The guard finds the code, and a reply with none is an answer too.
        Task::Complete => {}
    }
    Ok(answer)
}

/// Word and digit classes become ASCII: with the Unicode ones, a single curly quote in a reply
/// sends the search to a much slower engine.
fn compile(source: &str) -> Regex {
    let ascii =
        source.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]");
    Regex::new(&ascii).expect("the patterns are constants, and the tests use each one")
}
