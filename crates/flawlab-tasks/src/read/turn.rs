//! Finding the model's own answer among echoed prompts and the examples it goes on to invent.

use super::ending::{Ending, NoAnswer};
use super::listing::{compact, without_number};

pattern!(
    END_OF_TURN = r"</s>|<end_of_turn>|<｜end▁of▁sentence｜>",
    r"|<\|(?:im_end|eot_id|endoftext|end_of_text|end|return|EOT|user)\|>",
    r"|\n(?:User:|Human:|### Instruction|\[INST\]|<\|im_start\|>user)"
);
pattern!(CODE_START = r"(?m)^[ \t]*// ?Code Start");
pattern!(CODE_END = r"// ?Code End");
pattern!(
    /// What may begin another example, but also turns up in honest explanations.
    NEW_EXAMPLE = r"(?m)^(?:(?:Question|Q|Code|Function|Input):|(?:#+ )?Example \d+\b",
    r"|// ?(?:Detection|Assessment|Location|Description)\b)"
);
pattern!(
    ANSWER_CUE = r"(?m)^(?:(?:Answer|A|Output|Label|Vulnerable|Severity|Lines|Description):",
    r"|// ?(?:Detection|Assessment|Location|Description)\b)"
);

/// Each try reads the text from its start, so their number is bounded.
const EXAMPLE_STARTS_TRIED: usize = 4;

/// Applies `reader` to the part of `text` that answers the question about `code`.
pub fn read<T>(
    text: &str,
    ending: Ending,
    code: &str,
    reader: impl Fn(&str, Ending) -> Result<T, NoAnswer>,
) -> Result<T, NoAnswer> {
    let (text, ending) = match END_OF_TURN.find(text) {
        Some(end) => (&text[..end.start()], Ending::Finished),
        None => (text, ending),
    };
    let mut parts = CODE_START.split(text);
    let head = parts.next().unwrap_or_default();
    let examples: Vec<&str> = parts.collect();
    let head = if examples.is_empty() { head } else { without_introduction(head) };
    // A part that another follows was not cut off.
    let ending_after = |used: usize| if used == examples.len() { ending } else { Ending::Finished };

    match before_run_on(head, ending_after(0), &reader) {
        Err(NoAnswer::Nothing) => {}
        result => return result,
    }
    // What follows a block of code is about that code, so it counts only if the code is ours.
    let ours = compact(code);
    for (index, example) in examples.iter().enumerate() {
        let Some(end) = CODE_END.find(example) else { continue };
        let shown = example[..end.start()].lines().map(|line| compact(without_number(line)));
        if shown.collect::<String>() == ours || (ours.is_empty() && examples.len() == 1) {
            return before_run_on(&example[end.end()..], ending_after(index + 1), &reader);
        }
    }
    Err(NoAnswer::Nothing)
}

/// Drops everything from a line such as "The function below has a flaw", which opens a prompt.
fn without_introduction(text: &str) -> &str {
    pattern!(
        INTRODUCES = r"(?i)\bfollowing (?:\S+ ){0,2}(?:code|function)|\b(?:code|function) below"
    );
    let Some(last) = INTRODUCES.find_iter(text).last() else { return text };
    &text[..text[..last.start()].rfind('\n').map_or(0, |line_break| line_break + 1)]
}

/// A finished answer that stands before another example is the model's own.
fn before_run_on<T>(
    text: &str,
    ending: Ending,
    reader: impl Fn(&str, Ending) -> Result<T, NoAnswer>,
) -> Result<T, NoAnswer> {
    if let Some(last_cue) = ANSWER_CUE.find_iter(text).last() {
        let starts = NEW_EXAMPLE.find_iter(text).map(|start| start.start());
        for start in starts.take_while(|&at| at <= last_cue.start()).take(EXAMPLE_STARTS_TRIED) {
            match reader(&text[..start], Ending::CutOff) {
                Err(NoAnswer::Nothing) => {}
                result => return result,
            }
        }
    }
    reader(text, ending)
}
