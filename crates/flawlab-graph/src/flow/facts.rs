//! What can be known of a text without running it: constant conditions, and calls that never return.

use std::collections::{HashMap, HashSet};

use super::deeper;
use crate::tree::Tree;

const ENDLESS: [&str; 17] = [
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

pub struct Facts<'a> {
    /// Variables and enumerators that are given one number, and only ever tested.
    flags: HashMap<&'a str, i64>,
    endless: HashSet<&'a str>,
}

impl<'a> Facts<'a> {
    pub fn of(source: &'a str) -> Self {
        let tokens = Vec::from_iter(flawlab_code::tokens(source));
        let (mut flags, mut changing) = (HashMap::new(), HashSet::new());
        let (mut depth, mut statement) = (0_usize, 0);
        for (at, &token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[statement..at], &tokens[at + 1..]);
            if matches!(token, ";" | "{" | "}") {
                depth =
                    (depth + usize::from(token == "{")).saturating_sub(usize::from(token == "}"));
                statement = at + 1;
            } else if let ["=", value, ";" | "," | "}", ..] = after
                && let Some(value) = number(value)
                && declares_flag(&tokens[..at], before, depth)
            {
                changing.extend(flags.insert(token, value).map(|_| token));
            } else if !is_tested(before, after) {
                changing.insert(token);
            }
        }
        flags.retain(|name, _| !changing.contains(name));
        Self { flags, endless: ENDLESS.into() }
    }

    /// Whether any of these functions, which never return, is news.
    pub fn learn_endless(&mut self, functions: Vec<&'a str>) -> bool {
        let known = self.endless.len();
        self.endless.extend(functions);
        self.endless.len() > known
    }

    pub(super) fn never_returns(&self, tree: &Tree<'_>, statement: usize) -> bool {
        let callee = tree.children(statement).next().and_then(|call| tree.field(call, "function"));
        tree.kind(statement) == "expression_statement"
            && callee.is_some_and(|callee| self.endless.contains(tree.text(callee)))
    }

    /// The value of an expression, if it is always the same.
    pub(super) fn value(&self, tree: &Tree<'_>, node: usize) -> Option<i64> {
        let field = |name| deeper(|| self.value(tree, tree.field(node, name)?));
        Some(match (tree.kind(node), tree.operator(node)) {
            ("parenthesized_expression" | "condition_clause", _) => {
                deeper(|| self.value(tree, tree.children(node).last()?))?
            }
            // A cast may change any other number.
            ("cast_expression", _) => field("value").filter(|value| (0..=1).contains(value))?,
            ("unary_expression", "!" | "not") => i64::from(field("argument")? == 0),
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

/// Whether a name after these tokens is being declared, where no other file or thread can set it.
fn declares_flag(earlier: &[&str], statement: &[&str], depth: usize) -> bool {
    let has = |words: &[&str]| statement.iter().any(|token| words.contains(token));
    let is_enumerator = matches!(earlier, [.., "enum", "{"] | [.., "enum", _, "{"]);
    let is_variable = has(&["int", "bool", "_Bool", "unsigned", "char", "long", "short"])
        && !has(&["volatile", "extern", "(", "*"])
        && (depth > 0 || has(&["static", "const", "constexpr"]));
    is_enumerator || is_variable
}

/// Whether a name between these tokens is a condition by itself, or one operand of a condition.
fn is_tested(before: &[&str], after: &[&str]) -> bool {
    matches!(before, [.., "if" | "while", "("] | [.., "!" | "&&" | "||"])
        && matches!(after, [")" | "&&" | "||", ..] | ["==" | "!=", "0" | "1", ")", ..])
}
