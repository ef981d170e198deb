//! Takes the prompt off a reply that repeats it, as a text-generation pipeline's does by default.

use super::column::MatchedRow;
use crate::models::external::ExternalAnswer;

/// Removes the prompt from each answer's text, which came from `column` of the same row.
pub fn remove_prompts(answers: &mut [ExternalAnswer], rows: &[MatchedRow<'_>], column: &str) {
    let is_generated = |matched: &MatchedRow<'_>| {
        column.contains("generated")
            || matched.row.get(column).is_some_and(|cell| {
                cell[0]["generated_text"].is_string() || cell["generated_text"].is_string()
            })
    };
    let mut after_code = Vec::new();
    for (answer, matched) in
        answers.iter_mut().zip(rows).filter(|(answer, _)| answer.reply.is_none())
    {
        let Some((text, sample)) = answer.given.text.as_mut().zip(matched.sample) else { continue };
        let others = matched
            .row
            .cells
            .iter()
            .filter(|(name, _)| *name != column)
            .filter_map(|(_, cell)| cell.as_str());
        let code = sample.code.trim();
        let prompt = others
            .filter(|prompt| {
                text.starts_with(prompt) && prompt.len() > code.len() && prompt.contains(code)
            })
            .map(str::len)
            .max();
        // A text that is all prompt is an empty reply only if it is known to be generated.
        if let Some(length) = prompt
            && (length < text.len() || is_generated(matched))
        {
            text.drain(..length);
        } else if is_generated(matched)
            && let Some(start) = text.find(code)
        {
            after_code.push((text, start + code.len()));
        }
    }
    // A reply may quote the code, but only a prompt does so in nearly every row.
    let known = rows.iter().filter(|matched| matched.sample.is_some()).count();
    if after_code.len() * 10 < known * 9 {
        return;
    }
    let rests: Vec<_> = after_code.iter().map(|(text, end)| &text[*end..]).collect();
    let tail = shared_opening(&rests);
    for (text, end) in after_code {
        text.drain(..end + tail);
    }
}

/// The length of the prompt's end: what all texts open with, up to a place where a prompt can end.
fn shared_opening(texts: &[&str]) -> usize {
    let [first, others @ ..] = texts else { return 0 };
    let shared =
        |other: &&str| first.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let shared = others.iter().map(shared).min().unwrap_or(first.len());
    // Where the replies are all alike, the last sentence is still theirs.
    let before_last_word = first.trim_end_matches(|c: char| !c.is_alphanumeric()).len();
    let opening = &first.as_bytes()[..shared.min(before_last_word)];
    opening.iter().rposition(|byte| b"\n:?.]>".contains(byte)).map_or(0, |at| at + 1)
}
