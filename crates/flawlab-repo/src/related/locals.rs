//! A function's parameters and local variables, which hide the project's names.

use std::collections::HashMap;

use flawlab_lang::{Language, Token, is_name};

/// A name after one of these words is not being declared.
const NOT_TYPES: &str = "return case goto else do sizeof new delete throw throws instanceof assert yield \
    struct union enum class extends implements define ifdef ifndef if elif undef defined break continue";

/// Each local name, with the name of its type where that is written out.
pub(super) type Locals<'a> = HashMap<&'a str, Option<&'a str>>;

pub(super) fn locals<'a>(tokens: &[Token<'a>], language: Language) -> Locals<'a> {
    if language == Language::Python { assigned(tokens) } else { declared(tokens) }
}

/// Finds declarations in C, C++ and Java, which are a type, perhaps some marks, and a name.
fn declared<'a>(tokens: &[Token<'a>]) -> Locals<'a> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let head_end = tokens.iter().position(|token| token.text == "{").unwrap_or(tokens.len());
    let mut locals = Locals::new();
    // The type and the depth of the declaration that a comma would continue.
    let (mut open, mut depth) = (None, 0_isize);
    for at in 0..tokens.len() {
        match text(at) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            ";" => open = None,
            _ => {}
        }
        open = open.filter(|&(_, declared_at)| declared_at <= depth);
        if !is_name(text(at)) || !matches!(text(at + 1), "=" | ";" | "," | ")" | "[" | ":") {
            continue;
        }
        let is_mark = |at: &usize| matches!(text(*at), "*" | "&" | "const" | "[" | "]" | "...");
        let Some(before) = (0..at).rev().find(|at| !is_mark(at)).filter(|_| text(at - 1) != "[")
        else {
            continue;
        };
        let type_at = if matches!(text(before), ">" | ">>") {
            generic_start(tokens, before)
        } else {
            Some(before)
        };
        // Elsewhere, `a * b` and `a & b` are arithmetic.
        let may_have_marks = |type_at: usize| {
            let start = (0..type_at).rev().find(|&at| !is_name(text(at)) && text(at) != "::");
            at < head_end
                || start.is_none_or(|start| {
                    matches!(text(start), ";" | "{" | "}" | "#")
                        || text(start.wrapping_sub(1)) == "for"
                })
        };
        let is_type = |&type_at: &usize| {
            is_name(text(type_at))
                && NOT_TYPES.split(' ').all(|word| word != text(type_at))
                && (before + 1 == at || may_have_marks(type_at))
        };
        let continued = open.filter(|&(_, declared_at)| {
            text(before) == "," && declared_at == depth && at > head_end
        });
        if let Some(type_name) =
            type_at.filter(is_type).map(text).or(continued.map(|(name, _)| name))
        {
            locals
                .entry(text(at))
                .or_insert(Some(type_name).filter(|name| !matches!(*name, "auto" | "var")));
            open = Some((type_name, depth));
        }
    }
    locals
}

/// The index of `List` in `List<String>`, whose last bracket is at `end`.
fn generic_start(tokens: &[Token<'_>], end: usize) -> Option<usize> {
    let mut depth = 0;
    for at in (1..=end).rev().take(32) {
        match tokens[at].text {
            ">" | ">>" => depth += tokens[at].text.len(),
            "<" if depth == 1 => return Some(at - 1),
            "<" => depth -= 1,
            word if is_name(word) || matches!(word, "," | "::" | "." | "?" | "*" | "[" | "]") => {}
            _ => break,
        }
    }
    None
}

/// Finds what Python binds: parameters, the targets of `=`, `for` and `as`, and inner functions.
fn assigned<'a>(tokens: &[Token<'a>]) -> Locals<'a> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let own_def = tokens.iter().position(|token| token.text == "def").unwrap_or(0);
    let (mut locals, mut globals) = (Locals::new(), Vec::new());
    let (mut depth, mut is_in_head) = (0_isize, true);
    for at in (own_def + 2).min(tokens.len())..tokens.len() {
        match text(at) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            ":" if depth == 0 => is_in_head = false,
            _ => {}
        }
        let (previous, next) = (text(at - 1), text(at + 1));
        if !is_name(text(at)) || previous == "." {
            continue;
        }
        // The names of `for a, b in` and of `a, b =` stand in a row.
        let is_comma = |at: usize| text(at) == ",";
        let first = (0..=at)
            .rev()
            .step_by(2)
            .take(16)
            .find(|&at| !is_comma(at.wrapping_sub(1)))
            .unwrap_or(at);
        let last = (at..).step_by(2).take(16).find(|&at| !is_comma(at + 1)).unwrap_or(at);
        let keyword = text(first.wrapping_sub(1));
        if keyword == "global" {
            globals.push(text(at));
        } else if is_in_head && depth == 1 && matches!(previous, "(" | "," | "*" | "**") {
            locals.insert(text(at), Some(text(at + 2)).filter(|name| next == ":" && is_name(name)));
        } else if depth == 0 && text(last + 1) == "=" && !is_in_head {
            let is_made =
                next == "=" && text(at + 3) == "(" && text(at + 2).starts_with(char::is_uppercase);
            locals.entry(text(at)).or_insert(is_made.then(|| text(at + 2)));
        } else if matches!(keyword, "for" | "lambda" | "as" | "def" | "class") || next == ":=" {
            locals.entry(text(at)).or_insert(None);
        }
    }
    locals.retain(|name, _| !globals.contains(name));
    locals
}
