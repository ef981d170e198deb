//! Related code in a prompt: how it is written, and how much of it fits.

use flawlab_core::predictor::RelatedCode;
use flawlab_core::{ModelError, Related};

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

/// The definitions that fit into `budget`, in their order. `count` gives the tokens of the prompt
/// with a related text and no function, so both halves of a pair get the same.
pub(super) fn fitting<'a>(
    code: RelatedCode<'a>,
    budget: Option<u32>,
    count: impl Fn(&str) -> Result<u32, ModelError>,
) -> Result<Vec<&'a Related>, ModelError> {
    let fits = |chosen: &[usize]| match budget {
        Some(budget) => Ok(count(&text(chosen.iter().map(|&at| &code.measured[at])))?
            .saturating_add(code.reserved_tokens)
            <= budget),
        None => Ok::<_, ModelError>(true),
    };
    let mut chosen = Vec::from_iter(0..code.shown.len());
    if !fits(&chosen)? {
        chosen.clear();
        for next in 0..code.shown.len() {
            chosen.push(next);
            if !fits(&chosen)? {
                chosen.pop();
            }
        }
    }
    Ok(chosen.into_iter().map(|at| &code.shown[at]).collect())
}
