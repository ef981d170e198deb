//! Bounds on a prompt's length in tokens, for models whose tokenizer is not at hand.

use flawlab_core::generator::Message;
use serde_json::Value;

/// What a chat template adds to each turn, and to the whole (many insert a system prompt).
const PER_TURN: u64 = 8;
const PER_PROMPT: u64 = 40;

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

/// Returns more tokens than common tokenizers make of source code and English.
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

/// Returns fewer tokens than any tokenizer makes, since a token seldom spans two words.
pub(crate) fn low_estimate(messages: &[Message]) -> u64 {
    let of = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(|word| word.chars().count().div_ceil(10)).sum::<usize>() as u64
    };
    messages.iter().map(|message| of(&message.content)).sum()
}

/// Returns a count close below what common tokenizers make. They first split a text into words,
/// numbers and runs of punctuation, with one mark allowed before a word, and never join those
/// pieces again.
pub(crate) fn pieces(messages: &[Message]) -> u64 {
    let in_chunk = |chunk: &str| {
        let letters: Vec<char> = chunk.chars().collect();
        let class = |letter: &char| (letter.is_alphabetic(), letter.is_numeric());
        let runs: Vec<_> = letters.chunk_by(|a, b| class(a) == class(b)).collect();
        let joins_next = |pair: &&[&[char]]| {
            matches!(pair[0], [mark] if !mark.is_alphanumeric()) && pair[1][0].is_alphabetic()
        };
        (runs.len() - runs.windows(2).filter(joins_next).count()) as u64
    };
    messages.iter().flat_map(|message| message.content.split_whitespace()).map(in_chunk).sum()
}

/// Reads a window's size at `pointer` in a server's reply.
pub(crate) fn window_at(value: &Value, pointer: &str) -> Option<u32> {
    u32::try_from(value.pointer(pointer)?.as_u64()?).ok().filter(|size| *size > 0)
}
