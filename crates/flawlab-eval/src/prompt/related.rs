//! Related code in a prompt: how it is written, and how much of it fits.

use flawlab_core::predictor::RelatedCode;
use flawlab_core::{ModelError, Related};

use super::budget::Budget;

/// It is true of unrelated code too, so the control's prompts are worded alike.
const HEADING: &str = "Other code, for reference only:";

/// The definitions under a heading, and a blank line. It is empty if there are none.
pub(super) fn text<'a>(definitions: impl IntoIterator<Item = &'a Related>) -> String {
    let entry = |Related { file, text, .. }: &Related| match file.as_str() {
        "" => format!("\n\n{text}"),
        file => format!("\n\nFrom {file}:\n{text}"),
    };
    let entries = String::from_iter(definitions.into_iter().map(entry));
    if entries.is_empty() { entries } else { format!("{HEADING}{entries}\n\n") }
}

/// The definitions that fit into `budget` beside either half of a pair, in their order. `count` gives
/// the tokens of the prompt with a function and a related text.
pub(super) fn fitting<'a>(
    code: RelatedCode<'a>,
    budget: Budget,
    count: impl Fn(&str, &str) -> Result<u32, ModelError>,
) -> Result<Vec<&'a Related>, ModelError> {
    let Some(most_tokens) = budget.input else { return Ok(code.shown.iter().collect()) };
    if code.halves.iter().any(|half| half.len() > budget.most_bytes()) {
        return Ok(Vec::new());
    }
    let [one, other] = code.halves;
    let longer = if count(one, "")? >= count(other, "")? { one } else { other };
    let fits = |definitions: &[Related], chosen: &[usize]| {
        count(longer, &text(chosen.iter().map(|&at| &definitions[at])))
            .map(|tokens| tokens <= most_tokens)
    };
    let mut chosen = Vec::from_iter(0..code.shown.len());
    if !fits(code.measured, &chosen)? {
        chosen.clear();
        for next in 0..code.shown.len() {
            chosen.push(next);
            if !fits(code.measured, &chosen)? {
                chosen.pop();
            }
        }
    }
    // Unrelated code of the same length can take a few more tokens, and then loses its shortest pieces.
    while !chosen.is_empty() && !fits(code.shown, &chosen)? {
        let shortest = (0..chosen.len()).min_by_key(|&at| code.shown[chosen[at]].text.len());
        chosen.remove(shortest.unwrap_or_default());
    }
    Ok(chosen.into_iter().map(|at| &code.shown[at]).collect())
}
