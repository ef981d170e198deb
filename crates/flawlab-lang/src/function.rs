//! A function that was found in a longer text.

use std::ops::Range;

/// A function's definition in a longer text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// Its name, without its class or namespace.
    pub name: String,
    /// The bytes of the whole definition.
    pub span: Range<usize>,
}
