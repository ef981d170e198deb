//! The branches in which a function already handles a failed allocation or `open`.

use tree_sitter::Node;

use super::ownership::acquired;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::conditions::FailureTest;
use crate::fix::code::library::{EXITS, PRINTERS, RELEASERS};
use crate::fix::code::variables::Variable;
use crate::syntax::{contains, operator, parts, unbracketed, within};

/// How a handler ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending<'t> {
    /// It returns this value, unless the function is `void`.
    Returns(Option<Node<'t>>),
    /// It ends the program with this status, unless it aborts.
    Exits(Option<Node<'t>>),
    GoesOn,
}

/// A branch that runs when an allocation or an `open` has failed.
pub(super) struct Handler<'t> {
    pub branch: Node<'t>,
    pub is_for_memory: bool,
    /// This is false for a condition such as `p == NULL || is_disabled`.
    pub is_only_for_failures: bool,
    /// This is `None` if it does more than print, release and leave.
    pub ending: Option<Ending<'t>>,
}

impl<'t> Handler<'t> {
    /// Whether `code` runs only after a failure.
    pub(super) fn handles(&self, code: Node<'_>) -> bool {
        self.is_only_for_failures && contains(self.branch, code)
    }

    pub(super) fn all_in(unit: &Unit<'t>, function: Node<'t>) -> Vec<Self> {
        let mut acquisitions = Assignment::all_in(unit, function);
        acquisitions.retain(|stored| acquired(unit, &stored.call).is_some());
        let handler = |statement: Node<'t>| {
            let terms = alternatives(statement.child_by_field_name("condition")?);
            let tested = |&term: &Node<'t>| {
                acquisitions.iter().find_map(|stored| {
                    let test = if stored.resource(unit).is_some_and(Resource::is_descriptor) {
                        FailureTest::of_descriptor(unit, term)?
                    } else {
                        FailureTest::of_pointer(unit, term)?
                    };
                    (unit.syntax.is_same(test.subject, stored.target)
                        && is_result_at(unit, stored, statement))
                    .then_some((stored, test.is_true_on_failure))
                })
            };
            let tests = Vec::from_iter(terms.iter().filter_map(tested));
            let failures = tests.iter().filter(|(_, fails)| *fails).count();
            let branch = match (failures, tests.len(), terms.len()) {
                (0, 1, 1) => *parts(statement.child_by_field_name("alternative")?).first()?,
                (0, ..) => return None,
                _ => statement.child_by_field_name("consequence")?,
            };
            // A function of the file's may also give NULL for something that it did not find.
            let is_for_memory =
                tests.iter().any(|(stored, _)| stored.resource(unit) == Some(Resource::Memory));
            let is_only_for_failures = terms.len() == failures.max(1);
            Some(Self { branch, is_for_memory, is_only_for_failures, ending: ending(unit, branch) })
        };
        within(function).filter(|node| node.kind() == "if_statement").filter_map(handler).collect()
    }
}

/// Whether the target still holds the call's result when the `if` tests it.
fn is_result_at<'t>(unit: &Unit<'t>, stored: &Assignment<'t>, test: Node<'t>) -> bool {
    if test
        .child_by_field_name("condition")
        .is_some_and(|condition| contains(condition, stored.call.node))
    {
        return true;
    }
    let Some(block) = test
        .parent()
        .filter(|&block| stored.statement.and_then(|node| node.parent()) == Some(block))
    else {
        return false;
    };
    let end = test.child_by_field_name("condition").map_or(0, |condition| condition.end_byte());
    let between = stored.call.node.end_byte()..end;
    let overwrites = |node: Node<'t>| {
        between.contains(&node.start_byte())
            && node.kind() == "assignment_expression"
            && node
                .child_by_field_name("left")
                .is_some_and(|left| unit.syntax.is_same(left, stored.target))
    };
    !between.is_empty() && !within(block).any(overwrites)
}

/// The terms of `a || b || c`.
pub(super) fn alternatives(condition: Node<'_>) -> Vec<Node<'_>> {
    let (mut waiting, mut terms) = (vec![condition], Vec::new());
    while let Some(term) = waiting.pop().map(unbracketed) {
        match operator(term) {
            "||" => waiting.extend(parts(term)),
            _ => terms.push(term),
        }
    }
    terms
}

/// Whether a branch writes to the standard error.
pub(super) fn reports_error<'t>(unit: &Unit<'t>, branch: Node<'t>) -> bool {
    unit.syntax.mentions(branch, "perror") || unit.syntax.mentions(branch, "stderr")
}

fn ending<'t>(unit: &Unit<'t>, branch: Node<'t>) -> Option<Ending<'t>> {
    let mut steps =
        if branch.kind() == "compound_statement" { parts(branch) } else { vec![branch] };
    let leaves = |last: &Node<'t>| match (last.kind(), parts(*last).pop()) {
        ("return_statement", value) => Some(Ending::Returns(value)),
        ("expression_statement", Some(call)) => {
            unit.call_to(&EXITS, call).map(|call| Ending::Exits(call.arguments.first().copied()))
        }
        _ => None,
    };
    let ending = steps.last().and_then(leaves);
    steps.truncate(steps.len() - usize::from(ending.is_some()));
    let is_routine = |node: Node<'t>| match node.kind() {
        "call_expression" => {
            unit.call_to(&PRINTERS, node).or_else(|| unit.call_to(&RELEASERS, node)).is_some()
        }
        // Only a loop that frees the rows of a table has reason to change a variable.
        "assignment_expression" | "update_expression" => {
            node.parent().is_some_and(|parent| parent.kind() == "for_statement")
                && parts(node)
                    .first()
                    .and_then(|&counter| Variable::at(unit, counter))
                    .is_some_and(|counter| counter.is_automatic(unit))
        }
        "return_statement" | "goto_statement" | "break_statement" | "continue_statement" => false,
        _ => true,
    };
    steps.into_iter().flat_map(within).all(is_routine).then_some(ending.unwrap_or(Ending::GoesOn))
}
