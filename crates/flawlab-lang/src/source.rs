//! A text together with its language.

use crate::aligned::Aligned;
use crate::function::Function;
use crate::language::Language;
use crate::outline::Outline;
use crate::steps::Normalize;
use crate::token::{Token, TokenKind};

/// Source text in any language.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Source<'a> {
    pub text: &'a str,
    pub language: Language,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, language: Language) -> Self {
        Self { text, language }
    }

    /// Its tokens and comments, in order.
    pub fn lex(self) -> impl Iterator<Item = Token<'a>> {
        self.language.syntax().lex(self.text)
    }

    /// The text of its names, numbers, literals and operators.
    pub fn tokens(self) -> impl Iterator<Item = &'a str> {
        self.lex().filter(|token| token.kind == TokenKind::Code).map(|token| token.text)
    }

    /// The text of its comments, with their delimiters. Python's docstrings are among them.
    pub fn comments(self) -> impl Iterator<Item = &'a str> {
        self.lex().filter(|token| token.kind == TokenKind::Comment).map(|token| token.text)
    }

    /// Its top-level functions and methods, in order. The text need not compile. Plain text has
    /// none.
    pub fn functions(self) -> Vec<Function> {
        self.language.syntax().functions(self.text)
    }

    /// All that a whole file defines and imports, in every branch of its `#if`s.
    pub fn outline(self) -> Outline {
        self.language.syntax().outline(self.text)
    }

    /// Applies `steps`, as far as that keeps the code's meaning.
    pub fn normalize(self, steps: Normalize) -> Aligned {
        self.language.syntax().normalize(self.text, steps)
    }

    /// A hash of the text without its comments and layout. It is the same on every platform.
    pub fn body_hash(self) -> u128 {
        self.language.syntax().body_hash(self.text)
    }

    /// Whether `other` differs from it only in comments and layout.
    pub fn same_body(self, other: &str) -> bool {
        self.language.syntax().same_body(self.text, other)
    }

    /// Whether it looks whole, with every bracket closed in order.
    pub fn is_balanced(self) -> bool {
        self.language.syntax().is_balanced(self.text)
    }

    /// The one-based lines that `after` removes or changes. Comments and layout are not changes.
    pub fn changed_lines(self, after: &str) -> Vec<u32> {
        self.language.syntax().changed_lines(self.text, after)
    }
}
