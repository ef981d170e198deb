//! Checking that brackets close in order.

use crate::token::Token;

/// Whether each bracket among `tokens` is closed, in order.
pub(crate) fn are_balanced<'a>(tokens: impl Iterator<Item = Token<'a>>) -> bool {
    close_in_order(tokens.filter(|token| token.nesting() != 0).flat_map(|token| token.text.bytes()))
}

/// Whether each bracket among `bytes` is closed, in order. Other bytes are ignored.
pub(crate) fn close_in_order(bytes: impl IntoIterator<Item = u8>) -> bool {
    let mut expected = Vec::new();
    for byte in bytes {
        match byte {
            b'(' => expected.push(b')'),
            b'[' => expected.push(b']'),
            b'{' => expected.push(b'}'),
            b')' | b']' | b'}' if expected.pop() != Some(byte) => return false,
            _ => {}
        }
    }
    expected.is_empty()
}
