//! A piece of a function that can be parsed by itself.

use super::token::Token;

/// What a part is in its function.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// Everything before the body.
    Head,
    /// A statement that holds no other, with its semicolon.
    Simple,
    /// `if`, `while`, `for`, `switch` or `catch`, with its parentheses.
    Clause,
    /// `case` with its value and colon.
    Case,
    /// Braces, labels, directives and keywords that stand alone.
    Delimiter,
}

/// A run of tokens that can be parsed by itself.
#[derive(Clone)]
pub struct Part<'a> {
    pub role: Role,
    pub tokens: Vec<Token<'a>>,
}
