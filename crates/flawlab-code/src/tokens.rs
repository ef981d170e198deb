//! Splitting source into tokens, without a preprocessor.

use crate::pieces::{Kind, continuation_length, number_length, pieces};

/// The names, numbers, literals and operators of `code`. Comments and whitespace are left out.
pub fn tokens(code: &str) -> impl Iterator<Item = &str> {
    pieces(code).filter(|(kind, _)| *kind != Kind::Comment).flat_map(|(kind, mut rest)| {
        std::iter::from_fn(move || {
            let length = if kind == Kind::Literal {
                rest.len()
            } else {
                rest = skip_blanks(rest);
                token_length(rest)
            };
            let (token, after) = rest.split_at(length);
            rest = after;
            (length > 0).then_some(token)
        })
    })
}

/// The comments of `code`, with their delimiters.
pub fn comments(code: &str) -> impl Iterator<Item = &str> {
    pieces(code).filter_map(|(kind, text)| (kind == Kind::Comment).then_some(text))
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
