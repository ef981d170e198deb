//! Comparing functions by their bodies, which are their texts without comments or any whitespace.

use xxhash_rust::xxh3::xxh3_128;

use super::normalize::normalize;
use super::pieces::{Kind, pieces};
use crate::diff::CodeLines;
use crate::steps::Normalize;

/// A hash of the body, the same on every platform. Text with no code hashes as `""` does.
pub fn body_hash(code: &str) -> u128 {
    let mut body = Vec::with_capacity(code.len());
    for text in without_comments(code) {
        push_without_whitespace(text, &mut body);
    }
    xxh3_128(&body)
}

/// Whether two texts have one body. It reads only as far as their first difference.
pub fn same_body(code: &str, other: &str) -> bool {
    let mut left = without_comments(code).peekable();
    let mut right = without_comments(other).peekable();
    // Equal pieces are skipped whole, which is quicker than comparing their characters.
    while left.next_if(|piece| right.next_if_eq(piece).is_some()).is_some() {}
    visible_characters(left).eq(visible_characters(right))
}

/// The one-based lines of `before` that `after` removes or changes. Indentation, spacing, line
/// wrapping, blank lines and comments are not changes.
pub fn changed_lines(before: &str, after: &str) -> Vec<u32> {
    code_lines(before).changed_by(&code_lines(after))
}

fn code_lines(code: &str) -> CodeLines {
    let normalized = normalize(code, Normalize::FULL);
    let mut lines = CodeLines::default();
    for (&number, line) in normalized.line_map.iter().zip(normalized.text.lines()) {
        let mut bytes = Vec::new();
        push_without_whitespace(line, &mut bytes);
        if !bytes.is_empty() {
            lines.push(number, bytes);
        }
    }
    lines
}

fn visible_characters<'a>(pieces: impl Iterator<Item = &'a str>) -> impl Iterator<Item = char> {
    pieces.flat_map(str::chars).filter(|c| !c.is_whitespace())
}

fn without_comments(code: &str) -> impl Iterator<Item = &str> {
    pieces(code).filter_map(|(kind, text)| (kind != Kind::Comment).then_some(text))
}

fn push_without_whitespace(text: &str, out: &mut Vec<u8>) {
    if !text.is_ascii() {
        out.extend(text.split_whitespace().flat_map(str::bytes));
        return;
    }
    // Writing every byte and advancing past the wanted ones avoids a branch that cannot be
    // predicted.
    let mut length = out.len();
    out.resize(length + text.len(), 0);
    for byte in text.bytes() {
        out[length] = byte;
        length += usize::from(!matches!(byte, b' ' | b'\t'..=b'\r'));
    }
    out.truncate(length);
}
