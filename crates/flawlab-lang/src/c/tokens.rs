//! Splitting source into tokens, without a preprocessor.

use super::pieces::{Kind, continuation_length, number_length, pieces};
use crate::token::{Token, TokenKind};

/// The tokens and comments of `code`, in order. Whitespace is left out.
pub fn lex(code: &str) -> impl Iterator<Item = Token<'_>> {
    spanned_pieces(code).flat_map(|(kind, mut rest, end)| {
        std::iter::from_fn(move || {
            let length = if kind == Kind::Code {
                rest = skip_blanks(rest);
                token_length(rest)
            } else {
                rest.len()
            };
            let start = end - rest.len();
            let (text, after) = rest.split_at(length);
            rest = after;
            let kind = if kind == Kind::Comment { TokenKind::Comment } else { TokenKind::Code };
            (length > 0).then_some(Token { kind, text, start })
        })
    })
}

/// The names, numbers, literals and operators of `code`, with their positions.
pub fn spanned_tokens(code: &str) -> impl Iterator<Item = Token<'_>> {
    lex(code).filter(|token| token.kind == TokenKind::Code)
}

/// The comments of `code`, with their positions.
pub fn spanned_comments(code: &str) -> impl Iterator<Item = Token<'_>> {
    let comments = spanned_pieces(code).filter(|(kind, ..)| *kind == Kind::Comment);
    comments.map(|(_, text, end)| Token { kind: TokenKind::Comment, text, start: end - text.len() })
}

/// The text of the names, numbers, literals and operators of `code`.
pub fn tokens(code: &str) -> impl Iterator<Item = &str> {
    spanned_tokens(code).map(|token| token.text)
}

/// The text of the comments of `code`, with their delimiters.
pub fn comments(code: &str) -> impl Iterator<Item = &str> {
    spanned_comments(code).map(|comment| comment.text)
}

/// Each piece of `code`, with the offset at which it ends.
fn spanned_pieces(code: &str) -> impl Iterator<Item = (Kind, &str, usize)> {
    pieces(code).scan(0, |end, (kind, text)| {
        *end += text.len();
        Some((kind, text, *end))
    })
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match continuation_length(text.as_bytes()) {
            Some(length) => text = &text[length..],
            None => return text,
        }
    }
}

fn token_length(text: &str) -> usize {
    let in_name = |c: char| {
        c.is_ascii_alphanumeric() || c == '_' || c == '$' || !(c.is_ascii() || c.is_whitespace())
    };
    match text.as_bytes() {
        [] => 0,
        bytes @ ([b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) => number_length(bytes),
        _ if text.starts_with(in_name) => text.find(|c| !in_name(c)).unwrap_or(text.len()),
        bytes => operator_length(bytes),
    }
}

fn operator_length(bytes: &[u8]) -> usize {
    if let Some(b"<<=" | b">>=" | b"..." | b"->*" | b"<=>") = bytes.first_chunk() {
        return 3;
    }
    match bytes.first_chunk() {
        Some(b"->" | b"++" | b"--" | b"<<" | b">>" | b"&&" | b"||" | b"::" | b"##" | b".*") => 2,
        Some([first, b'=']) if b"<>=!+-*/%&|^".contains(first) => 2,
        _ => 1,
    }
}
