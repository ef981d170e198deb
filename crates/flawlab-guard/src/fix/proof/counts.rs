//! Whether a number is never negative, so that a negative one can stand for a failure.

use tree_sitter::Node;

use crate::fix::code::Unit;
use crate::fix::code::numbers::constant;
use crate::fix::code::variables::Variable;
use crate::fix::code::writes::Write;
use crate::syntax::{bare, operator};

const COUNTING: [&str; 6] = ["strlen", "strnlen", "strspn", "strcspn", "fread", "fwrite"];
/// This also ends the search where variables are set from each other.
const DEEPEST: u32 = 4;

pub(super) fn is_count<'t>(unit: &Unit<'t>, value: Node<'t>, depth: u32) -> bool {
    let value = bare(value);
    if let Some(number) = constant(unit, value) {
        return number >= 0;
    }
    let is_inner = |node| depth < DEEPEST && is_count(unit, node, depth + 1);
    let field = |node: Node<'t>, name| node.child_by_field_name(name).is_some_and(is_inner);
    let stays_count = |write| match write {
        Write::Assigned(value) => is_inner(value),
        Write::Updated(update) => {
            operator(update) == "++" || operator(update) == "+=" && field(update, "right")
        }
        Write::ByCall | Write::AddressTaken => false,
    };
    match (value.kind(), operator(value)) {
        ("sizeof_expression", _)
        | ("unary_expression", "!")
        | ("binary_expression", "==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||") => true,
        ("binary_expression", "+" | "*" | "/" | "%") => {
            field(value, "left") && field(value, "right")
        }
        ("call_expression", _) => unit.call_to(&COUNTING, value).is_some(),
        _ => Variable::at(unit, value).is_some_and(|variable| {
            variable.is_private(unit)
                && !variable.is_parameter()
                && variable.writes(unit).into_iter().all(stays_count)
        }),
    }
}
