//! What can be known of a text without running it: constant conditions, and calls that never return.

use std::collections::{HashMap, HashSet};

use super::stack::with_stack;
use crate::tree::Tree;

const NORETURN: [&str; 17] = [
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "abort",
    "err",
    "errx",
    "longjmp",
    "siglongjmp",
    "pthread_exit",
    "thrd_exit",
    "__assert_fail",
    "__builtin_unreachable",
    "__builtin_trap",
    "std::exit",
    "std::abort",
    "std::terminate",
];

/// The names in a text whose value never changes, and the functions that never return.
pub struct Constants<'a> {
    /// These are variables and enumerators that are given one number and then only tested, and
    /// pointers that stay null.
    flags: HashMap<&'a str, i64>,
    noreturn: HashSet<&'a str>,
}

impl<'a> Constants<'a> {
    pub fn of(source: &'a str) -> Self {
        let tokens = Vec::from_iter(flawlab_lang::c::tokens(source));
        let (mut flags, mut noreturn) = (HashMap::new(), HashSet::from(NORETURN));
        let (mut pointers, mut untested, mut changed) =
            (HashSet::new(), HashSet::new(), HashSet::new());
        let (mut scopes, mut statement) = (Vec::new(), 0);
        for (at, &token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[statement..at], &tokens[at + 1..]);
            if matches!(token, ";" | "{" | "}") {
                match token {
                    "{" => scopes.push(Scope::opened_by(before)),
                    "}" => _ = scopes.pop(),
                    _ => {}
                }
                statement = at + 1;
            } else if let Some(value) = initial_value(after)
                && declares_flag(before, scopes.last().copied().unwrap_or(Scope::File))
            {
                if flags.insert(token, value).is_some() {
                    changed.insert(token);
                }
                if before.last() == Some(&"*") {
                    pointers.insert(token);
                }
            } else if !is_tested(before, after) {
                untested.insert(token);
                if may_be_written(before, after) {
                    changed.insert(token);
                }
                // The text's own `abort` or `err` is not the library's.
                if after.first() == Some(&"(") && follows_type(before) {
                    noreturn.remove(token);
                }
            }
        }
        // A number may be passed by reference, which a pointer seldom is.
        let has_pointer_references = tokens.windows(2).any(|pair| pair == ["*", "&"]);
        flags.retain(|name, _| {
            !changed.contains(name)
                && (!untested.contains(name) || pointers.contains(name) && !has_pointer_references)
        });
        Self { flags, noreturn }
    }

    /// Adds functions that never return, and says whether any of them is new.
    pub fn add_noreturn(&mut self, functions: Vec<&'a str>) -> bool {
        let known = self.noreturn.len();
        self.noreturn.extend(functions);
        self.noreturn.len() > known
    }

    pub(super) fn never_returns(&self, tree: &Tree<'_>, statement: usize) -> bool {
        let callee = tree.children(statement).next().and_then(|call| tree.field(call, "function"));
        tree.kind(statement) == "expression_statement"
            && callee.is_some_and(|callee| self.noreturn.contains(tree.text(callee)))
    }

    /// The value of an expression, if it is always the same.
    pub(super) fn value(&self, tree: &Tree<'_>, node: usize) -> Option<i64> {
        let field = |name| with_stack(|| self.value(tree, tree.field(node, name)?));
        Some(match (tree.kind(node), tree.operator(node)) {
            ("parenthesized_expression" | "condition_clause", _) => {
                with_stack(|| self.value(tree, tree.children(node).last()?))?
            }
            // A cast may change any other number.
            ("cast_expression", _) => field("value").filter(|value| (0..=1).contains(value))?,
            ("unary_expression", "!" | "not") => i64::from(field("argument")? == 0),
            ("assignment_expression", "=") => {
                field("right").filter(|value| (0..=1).contains(value))?
            }
            ("binary_expression", operator) => {
                let (left, right) = (field("left")?, field("right")?);
                match operator {
                    "==" => i64::from(left == right),
                    "!=" => i64::from(left != right),
                    "<" => i64::from(left < right),
                    ">" => i64::from(left > right),
                    "<=" => i64::from(left <= right),
                    ">=" => i64::from(left >= right),
                    "&" => left & right,
                    "|" => left | right,
                    "+" => left.checked_add(right)?,
                    "*" => left.checked_mul(right)?,
                    // Below zero, the result depends on types that are not known here.
                    "-" => Some(left - right).filter(|difference| *difference >= 0)?,
                    _ => return None,
                }
            }
            _ => number(tree.text(node)).or_else(|| self.flags.get(tree.text(node)).copied())?,
        })
    }
}

fn number(literal: &str) -> Option<i64> {
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    let number = match (literal, digits.strip_prefix("0x")) {
        ("true", _) => Ok(1),
        ("false" | "NULL" | "nullptr" | "__null", _) => Ok(0),
        (_, Some(digits)) => u32::from_str_radix(digits, 16),
        _ => u32::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    number.ok().map(i64::from)
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    File,
    Block,
    Class,
    Enumeration,
}

impl Scope {
    fn opened_by(head: &[&str]) -> Self {
        let has = |words: &[&str]| head.iter().any(|token| words.contains(token));
        match head {
            _ if has(&["("]) => Self::Block,
            _ if has(&["enum"]) => Self::Enumeration,
            _ if has(&["struct", "class", "union"]) => Self::Class,
            _ if has(&["namespace", "extern"]) => Self::File,
            _ => Self::Block,
        }
    }
}

/// The number in the `= 0;` after a name.
fn initial_value(after: &[&str]) -> Option<i64> {
    match after {
        ["=", value, ";" | "," | "}", ..] => number(value),
        ["=", "(", "(", "void", "*", ")", "0", ")", ";" | ",", ..] => Some(0),
        _ => None,
    }
}

/// Whether a name after these tokens is being declared, where no other file or thread can set it.
fn declares_flag(before: &[&str], scope: Scope) -> bool {
    let has = |words: &[&str]| before.iter().any(|token| words.contains(token));
    let is_private = match scope {
        Scope::Enumeration => return true,
        Scope::Block => true,
        Scope::File => has(&["static", "constexpr"]) || has(&["const"]) && !has(&["*"]),
        Scope::Class => has(&["constexpr"]),
    };
    is_private && follows_type(before) && !has(&["volatile", "extern", "(", ")", "=", "&"])
}

/// Whether these tokens end in a type, or in the name of a class and `::`.
fn follows_type(before: &[&str]) -> bool {
    let is_type = |word: &str| {
        word.starts_with(char::is_alphabetic) && !["else", "do", "return", "std"].contains(&word)
    };
    match before {
        [rest @ .., "*" | "::"] => follows_type(rest),
        [.., last] => is_type(last) || *last == "_Bool",
        [] => false,
    }
}

fn may_be_written(before: &[&str], after: &[&str]) -> bool {
    let assigns = |token: &str| token.ends_with('=') && !["==", "!=", "<=", ">="].contains(&token);
    matches!(before, [.., "&" | "++" | "--" | ">>"] | [.., "&", "("])
        || follows_type(before)
        || after.first().is_some_and(|next| assigns(next) || matches!(*next, "++" | "--"))
}

/// Whether a name between these tokens is a condition by itself, or one operand of a condition.
fn is_tested(before: &[&str], after: &[&str]) -> bool {
    matches!(before, [.., "if" | "while", "("] | [.., "!" | "&&" | "||"])
        && matches!(after, [")" | "&&" | "||", ..] | ["==" | "!=", "0" | "1", ")", ..])
}
