//! The functions of a text, by its syntax tree.
//!
//! A scan and the checks of a completion need those in every branch of an `#if`, and must tell
//! `A::f` from `B::f`. The function finder of `flawlab_lang` gives neither.

use std::collections::BTreeSet;
use std::ops::Range;

use flawlab_lang::c::Dialect;

use crate::syntax::Syntax;

/// A function's definition.
#[derive(Debug, Clone)]
pub struct Function {
    /// Its name as the definition spells it, such as `A::f`.
    pub name: String,
    pub span: Range<usize>,
}

/// The functions of `text` that are not inside another.
pub fn functions(text: &str, dialect: Dialect) -> Vec<Function> {
    let Some(syntax) = Syntax::parse(text, dialect) else { return Vec::new() };
    let function = |node| Function {
        name: syntax.declared_name(node).unwrap_or("?").to_owned(),
        span: node.byte_range(),
    };
    let mut found: Vec<_> = syntax.functions().map(function).collect();
    found.dedup_by(|later, earlier| later.span.end <= earlier.span.end);
    found
}

pub(crate) fn function_names(text: &str, dialect: Dialect) -> BTreeSet<String> {
    functions(text, dialect).into_iter().map(|function| function.name).collect()
}
