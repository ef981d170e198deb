//! A function's body: its text without comments or any whitespace.

use xxhash_rust::xxh3::xxh3_128;

use crate::pieces::{Kind, pieces};

/// A hash of the body, the same on every platform. Text with no code hashes as `""` does.
pub fn body_hash(code: &str) -> u128 {
    let mut body = Vec::with_capacity(code.len());
    for (_, text) in pieces(code).filter(|(kind, _)| *kind != Kind::Comment) {
        push_without_whitespace(text, &mut body);
    }
    xxh3_128(&body)
}

pub(crate) fn push_without_whitespace(text: &str, out: &mut Vec<u8>) {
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
