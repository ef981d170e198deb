//! Finding the definitions of one function by its name, in every branch of a file's `#if`s.

use std::ops::Range;

use super::live::{directive_end, live_tokens};
use super::tokens::spanned_tokens;
use crate::token::{Token, closing, is_name};

/// How many tokens may stand between a function's parameters and its body.
const MOST_TOKENS_BEFORE_BODY: usize = 200;

/// Where the parts of a function's definition are, as byte offsets in its file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    /// The whole definition, from its return type to its closing brace.
    pub span: Range<usize>,
    pub name_start: usize,
    pub opening_brace: usize,
}

/// Every definition of `name` in `file`. Overloads and the branches of an `#if` give several.
pub fn definitions(file: &str, name: &str) -> Vec<Definition> {
    let mut found = Vec::new();
    let (mut declaration_start, mut previous, mut open_directive) = (0, ";", None);
    for token in spanned_tokens(file) {
        let has_left_directive = open_directive.take_if(|end| token.start > *end).is_some();
        if has_left_directive || matches!(previous, ";" | "{" | "}" | ":") {
            declaration_start = token.start;
        }
        if token.text == "#" {
            open_directive.get_or_insert(directive_end(file, token.start));
        }
        previous = token.text;
        if token.text == name && may_be_definition(&file[token.start..]) {
            found.extend(definition_at(file, declaration_start, token.start));
        }
    }
    found
}

/// Most uses of a name are calls, which show it before their semicolon. That saves lexing the rest.
fn may_be_definition(from_name: &str) -> bool {
    let statement = from_name.split(';').next().unwrap_or_default();
    let after_parameters = statement.rsplit(')').next().unwrap_or_default();
    statement.contains('{') || !after_parameters.trim().is_empty()
}

fn definition_at(file: &str, start: usize, name_start: usize) -> Option<Definition> {
    // Lexing from the name makes the branch of an `#if` that holds it the live one.
    let tokens = live_tokens(&file[name_start..]);
    let after_name = tokens.get(1..)?;
    if after_name.first()?.text != "(" {
        return None;
    }
    let (parameters, rest) = after_name.split_at(closing(after_name)? + 1);
    let brace = rest.iter().take(MOST_TOKENS_BEFORE_BODY).position(|token| token.text == "{")?;
    let (between, body) = rest.split_at(brace);
    if !declares_parameters(parameters, between) && !are_qualifiers(between) {
        return None;
    }
    let end = name_start + body[closing(body)?].end();
    Some(Definition { span: start..end, name_start, opening_brace: name_start + body[0].start })
}

/// Whether the tokens before the body declare the parameters, as in K&R C.
fn declares_parameters(parameters: &[Token<'_>], between: &[Token<'_>]) -> bool {
    between.first().is_some_and(|first| is_name(first.text))
        && between.last().is_some_and(|last| last.text == ";")
        && parameters[1..].iter().step_by(2).all(|parameter| is_name(parameter.text))
}

/// Whether the tokens before the body are nothing, or such as `const` or a constructor's initialisers.
fn are_qualifiers(between: &[Token<'_>]) -> bool {
    between
        .first()
        .is_none_or(|first| is_name(first.text) || matches!(first.text, ":" | "->" | "#"))
        && between.iter().all(|token| !matches!(token.text, ";" | "}"))
}
