//! Choosing one branch of each `#if`, so that the brackets of a file balance.

use super::tokens::spanned_tokens;
use crate::token::Token;

/// Where an open `#if` stands.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Live,
    /// No branch has been live yet, as after `#if 0`.
    Pending,
    /// An earlier branch was live.
    Done,
}

/// The tokens of `code`, with only the first branch of each `#if` that is not `#if 0`. A directive
/// stands as its `#` alone.
pub fn live_tokens(code: &str) -> Vec<Token<'_>> {
    let all = Vec::from_iter(spanned_tokens(code));
    let mut live = Vec::new();
    let mut conditionals = Vec::new();
    let mut skip_until = 0;
    for (index, token) in all.iter().enumerate() {
        if token.start < skip_until {
            continue;
        }
        if token.text == "#" {
            skip_until = directive_end(code, token.start);
            let word = |step: usize| all.get(index + step).map_or("", |token| token.text);
            match (word(1), conditionals.last_mut()) {
                ("if", _) if word(2) == "0" => conditionals.push(Branch::Pending),
                ("if" | "ifdef" | "ifndef", _) => conditionals.push(Branch::Live),
                ("else" | "elif", Some(branch @ Branch::Pending)) => *branch = Branch::Live,
                ("else" | "elif", Some(branch)) => *branch = Branch::Done,
                ("endif", _) => {
                    conditionals.pop();
                }
                _ => {}
            }
        }
        if conditionals.iter().all(|&branch| branch == Branch::Live) {
            live.push(*token);
        }
    }
    live
}

/// The offset at which the directive that starts at `start` ends. A backslash continues its line.
pub(super) fn directive_end(code: &str, start: usize) -> usize {
    let mut line_ends = code[start..].match_indices('\n').map(|(offset, _)| start + offset);
    line_ends.find(|&end| !code[..end].trim_end_matches('\r').ends_with('\\')).unwrap_or(code.len())
}
