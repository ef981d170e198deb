//! Bounds on a prompt's length in tokens, for models whose tokenizer is not at hand.

use flawlab_core::generator::Message;

/// What a chat template adds to each turn, and to the whole (many insert a system prompt).
const PER_TURN: u64 = 8;
const PER_PROMPT: u64 = 40;
/// A smaller shortfall is not worth an alarm: no server cuts a prompt that short.
const LEAST_SHORTFALL: u64 = 256;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Lower,
    Upper,
    Space,
    /// Digits, punctuation, tabs, line ends and the bytes of other scripts.
    Other,
}

fn kind(byte: u8) -> Kind {
    match byte {
        b'a'..=b'z' => Kind::Lower,
        b'A'..=b'Z' => Kind::Upper,
        b' ' => Kind::Space,
        _ => Kind::Other,
    }
}

/// More tokens than common tokenizers make of source code and English.
pub(crate) fn high_estimate(messages: &[Message]) -> u64 {
    let turns = messages.iter().map(|message| PER_TURN + high_estimate_of(&message.content));
    PER_PROMPT + turns.sum::<u64>()
}

pub(crate) fn high_estimate_of(text: &str) -> u64 {
    let runs = text.as_bytes().chunk_by(|a, b| kind(*a) == kind(*b));
    let tokens = runs.map(|run| match kind(run[0]) {
        Kind::Lower => run.len().div_ceil(4),
        Kind::Upper => run.len().div_ceil(2),
        // One space joins the word after it.
        Kind::Space => (run.len() - 1).div_ceil(8),
        Kind::Other => run.len(),
    });
    // A tenth more, for code with unusually cryptic names.
    (tokens.sum::<usize>() as u64 * 11).div_ceil(10)
}

/// Fewer tokens than common tokenizers make: a token seldom spans two words.
fn low_estimate(messages: &[Message]) -> u64 {
    let of = |text: &str| {
        let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        words.map(|word| word.chars().count().div_ceil(10)).sum::<usize>() as u64
    };
    messages.iter().map(|message| of(&message.content)).sum()
}

/// Whether a server that counted `read` tokens cannot have read the whole prompt.
pub(crate) fn is_probably_truncated(messages: &[Message], read: u64) -> bool {
    // Zero is how some servers say that they do not count.
    read > 0 && read.saturating_add(LEAST_SHORTFALL) < low_estimate(messages)
}
