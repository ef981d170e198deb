//! A function's body: its text without comments or any whitespace.

use xxhash_rust::xxh3::xxh3_128;

use crate::pieces::{Kind, pieces};

/// A hash of the body, the same on every platform. Text with no code hashes as `""` does.
pub fn body_hash(code: &str) -> u128 {
    let mut body = Vec::with_capacity(code.len());
    for text in without_comments(code) {
        push_without_whitespace(text, &mut body);
    }
    xxh3_128(&body)
}

/// Whether two texts have one body. It reads only as far as their first difference.
pub fn same_body(a: &str, b: &str) -> bool {
    let [mut a, mut b] = [a, b].map(|code| without_comments(code).peekable());
    while a.next_if(|piece| b.next_if_eq(piece).is_some()).is_some() {}
    let [a, b] = [a, b].map(|rest| rest.flat_map(str::chars).filter(|c| !c.is_whitespace()));
    a.eq(b)
}

fn without_comments(code: &str) -> impl Iterator<Item = &str> {
    pieces(code).filter_map(|(kind, text)| (kind != Kind::Comment).then_some(text))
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
