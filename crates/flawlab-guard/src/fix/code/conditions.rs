//! Conditions that ask whether an allocation or an `open` has failed.

use tree_sitter::Node;

use super::Unit;
use super::numbers::constant;
use crate::syntax::{bare, operator, parts, unbracketed};

/// A condition that tests whether a pointer is NULL or a descriptor is negative.
pub(in crate::fix) struct FailureTest<'t> {
    /// What is tested, or the left side where an assignment is.
    pub subject: Node<'t>,
    /// This is true for `p == NULL`, and false for `p != NULL`.
    pub is_true_on_failure: bool,
}

pub(in crate::fix) fn is_null(unit: &Unit<'_>, expression: Node<'_>) -> bool {
    matches!(unit.text(bare(expression)), "NULL" | "nullptr" | "0")
}

/// Whether a loop has no condition, or one that is always true.
pub(in crate::fix) fn is_endless<'t>(unit: &Unit<'t>, repeat: Node<'t>) -> bool {
    let condition = repeat.child_by_field_name("condition");
    condition.is_none_or(|condition| constant(unit, condition).is_some_and(|value| value != 0))
}

impl<'t> FailureTest<'t> {
    fn new(tested: Node<'t>, is_true_on_failure: bool) -> Option<Self> {
        let tested = unbracketed(tested);
        let subject = match (tested.kind(), operator(tested)) {
            ("assignment_expression", "=") => tested.child_by_field_name("left")?,
            _ => tested,
        };
        Some(Self { subject, is_true_on_failure })
    }

    pub(in crate::fix) fn of_pointer(unit: &Unit<'t>, condition: Node<'t>) -> Option<Self> {
        let test = unbracketed(condition);
        match (operator(test), &parts(test)[..]) {
            ("!", &[pointer]) => Self::new(pointer, true),
            (sign @ ("==" | "!="), &[pointer, null] | &[null, pointer]) if is_null(unit, null) => {
                Self::new(pointer, sign == "==")
            }
            _ => Self::new(test, false),
        }
    }

    pub(in crate::fix) fn of_descriptor(unit: &Unit<'t>, condition: Node<'t>) -> Option<Self> {
        let test = unbracketed(condition);
        let [descriptor, limit] = parts(test)[..] else { return None };
        match (operator(test), constant(unit, limit)?) {
            ("<", 0) | ("==", -1) => Self::new(descriptor, true),
            (">=", 0) | ("!=" | ">", -1) => Self::new(descriptor, false),
            _ => None,
        }
    }
}
