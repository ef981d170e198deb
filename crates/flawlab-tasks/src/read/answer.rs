//! The steps that are the same for every task, around the task's own reader.

use flawlab_core::{Answer, Outcome};

use super::ending::{Ending, NoAnswer};
use super::reasoning::{self, without_reasoning};
use super::{prose, turn};

/// Gives `reader` the part of `text` that answers the question about `code`. `nothing_found` is the
/// reason to record if the reader finds nothing there.
pub fn answer(
    text: &str,
    ending: Ending,
    code: &str,
    reader: &dyn Fn(&str, Ending) -> Result<Answer, NoAnswer>,
    nothing_found: &str,
) -> Answer {
    let reply = reasoning::split(text);
    let visible = reply.visible.join("\n");
    let visible_ending = if reply.unfinished { Ending::CutOff } else { ending };
    let found = turn::read(&visible, visible_ending, code, reader);
    let answer = found.unwrap_or_else(|no_answer| {
        if prose::refuses(&visible) {
            return Answer::failed(Outcome::Refused, "the model declined to answer");
        }
        let reason = match no_answer {
            _ if reply.unfinished => "the reply stops in the middle of its reasoning",
            _ if ending == Ending::CutOff => "the token limit came before a finished answer",
            NoAnswer::Unsure => "the reply does not commit to one answer",
            NoAnswer::OutsideCode => "the reply names only lines that the code does not have",
            NoAnswer::Nothing if visible.trim().is_empty() => "the reply is empty",
            NoAnswer::Nothing => nothing_found,
        };
        match ending {
            Ending::Finished => Answer::failed(Outcome::Unparsable, reason),
            Ending::CutOff => Answer::failed(Outcome::OutOfTokens, reason),
        }
    });
    Answer { text: Some(text.to_owned()), ..answer }
}

/// What a judge gets to read of `answer`: the text of a finished reply, without its reasoning.
pub fn text_to_judge(answer: &Answer) -> Option<&str> {
    let finished = matches!(answer.outcome, Outcome::Answered | Outcome::Unparsable);
    let text = without_reasoning(answer.text.as_deref().filter(|_| finished)?)?;
    Some(text.trim()).filter(|text| !text.is_empty())
}
