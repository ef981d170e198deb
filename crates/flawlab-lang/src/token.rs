//! Tokens that know where they stand.

use std::ops::Range;

/// Whether a token is code or a comment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name, a number, a literal or an operator.
    Code,
    /// A comment, with its delimiters.
    Comment,
}

/// A token, and where it stands in the text that was lexed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: usize,
}

impl Token<'_> {
    /// The offset after its last byte.
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The bytes that it covers.
    pub fn span(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// It is 1 for an opening bracket, -1 for a closing one, and 0 for any other token.
    pub(crate) fn nesting(&self) -> isize {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// Whether a character is whitespace or a byte-order mark, neither of which is part of a token.
pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

/// Whether a token's text is an identifier or a keyword.
pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// The index of the bracket that closes the first of `tokens`. Other kinds of bracket are ignored.
pub fn closing(tokens: &[Token<'_>]) -> Option<usize> {
    let open = tokens.first()?.text;
    let close = match open {
        "(" => ")",
        "[" => "]",
        _ => "}",
    };
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        depth == 0
    })
}

/// The indices of the tokens that no brackets enclose. An opening bracket is among them, and the
/// one that closes it is not.
pub fn outermost<'a>(tokens: &'a [Token<'_>]) -> impl Iterator<Item = usize> + 'a {
    let mut depth = 0;
    (0..tokens.len()).filter(move |&index| {
        let was_outside = depth == 0;
        depth += tokens[index].nesting();
        was_outside
    })
}
