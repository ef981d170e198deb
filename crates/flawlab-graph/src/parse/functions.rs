//! Finds the functions among a file's tokens, also inside namespaces and classes.

use std::ops::Range;

use super::token::{Token, closers, outermost, text_at};

/// The indices of a function's tokens.
pub struct Function {
    /// The head is empty where the text is only statements.
    pub head: Range<usize>,
    /// The body starts at its opening brace, if it has one. Its braces need not balance.
    pub body: Range<usize>,
}

/// Unlike `flawlab_lang::c::functions`, this gives stray statements to a function, so that a
/// damaged one still gets a whole graph.
pub fn functions(tokens: &[Token<'_>]) -> Vec<Function> {
    let closers = closers(tokens);
    let mut found = Vec::<Function>::new();
    let (mut at, mut start, mut containers) = (0, 0, 0);
    // Where a head began whose parameters are declared after it, in the style before C89.
    let mut old_style = None;
    while let Some(token) = tokens.get(at) {
        let head = &tokens[start..at];
        let mut next = at + 1;
        match token.text {
            "(" | "[" => {
                at = closers[at].unwrap_or(at) + 1;
                continue;
            }
            "{" if is_statement(head) => {
                next = closers[at].map_or(tokens.len(), |closer| closer + 1);
                extend_last(&mut found, next);
            }
            "{" => {
                let end = closers[at].map_or(tokens.len(), |closer| closer + 1);
                if matches!(text_at(tokens, end), "," | "{")
                    && !matches!(text_at(tokens, at.wrapping_sub(1)), ")" | "" | ";")
                {
                    // A member's value in a constructor's head.
                    at = end;
                    continue;
                }
                match kind_of(head, text_at(tokens, end)) {
                    Braces::Container => containers += 1,
                    Braces::Value => next = end,
                    Braces::Body => {
                        let from = old_style.filter(|_| head.is_empty()).unwrap_or(start);
                        found.push(Function { head: from..at, body: at..end });
                        next = end;
                    }
                }
                old_style = None;
            }
            "}" if containers > 0 => containers -= 1,
            "}" if !found.is_empty() => extend_last(&mut found, next),
            ";" if is_statement(head) => extend_last(&mut found, next),
            ";" if head
                .array_windows()
                .any(|[left, right]| left.text == ")" && right.is_word()) =>
            {
                old_style = Some(start);
            }
            ";" | "}" => {}
            ":" if matches!(text_at(head, 0), "public" | "protected" | "private") => {}
            _ if token.is_directive() || token.is_added() => {}
            _ => {
                at = next;
                continue;
            }
        }
        (at, start) = (next, next);
    }
    found
}

/// Statements outside any function belong to the last one, which a stray brace closed too early.
fn extend_last(found: &mut Vec<Function>, end: usize) {
    match found.last_mut() {
        Some(last) => last.body.end = end,
        None => found.push(Function { head: 0..0, body: 0..end }),
    }
}

fn is_statement(head: &[Token<'_>]) -> bool {
    head.first().is_some_and(Token::starts_statement)
}

/// What a pair of braces holds: a function's body, an initial value, or the members of a class or
/// namespace.
enum Braces {
    Body,
    Value,
    Container,
}

/// What the braces between `head` and the token `after` them are.
fn kind_of(head: &[Token<'_>], after: &str) -> Braces {
    let mut kind = if after == ";" && !head.is_empty() { Braces::Value } else { Braces::Body };
    // In these heads, `=` assigns nothing.
    let can_assign = !head.iter().any(|token| matches!(token.text, "operator" | "template"));
    for at in outermost(head) {
        kind = match head[at].text {
            "=" if can_assign => return Braces::Value,
            "namespace" => return Braces::Container,
            "class" | "struct" | "union" | "enum" | "extern" => Braces::Container,
            "(" => Braces::Body,
            _ => kind,
        };
    }
    kind
}
