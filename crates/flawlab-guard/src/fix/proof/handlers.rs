//! The branches in which a function already handles a failed allocation or `open`.

use tree_sitter::Node;

use super::ownership::acquired;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::conditions::FailureTest;
use crate::fix::code::library::{EXITS, PRINTERS, RELEASERS};
use crate::fix::code::variables::Variable;
use crate::syntax::{operator, parts, unbracketed, within};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending<'t> {
    /// With this value, unless the function is `void`.
    Returns(Option<Node<'t>>),
    /// With this status, unless it aborts.
    Exits(Option<Node<'t>>),
    GoesOn,
}

pub(super) struct Handler<'t> {
    pub branch: Node<'t>,
    pub is_for_memory: bool,
    /// `None` if it does more than print, release and leave.
    pub ending: Option<Ending<'t>>,
}

impl<'t> Handler<'t> {
    pub(super) fn all_in(unit: &Unit<'t>, function: Node<'t>) -> Vec<Self> {
        let assignments = Assignment::all_in(unit, function).into_iter();
        let acquisitions = Vec::from_iter(
            assignments.filter_map(|stored| Some((stored.target, acquired(unit, &stored.call)?))),
        );
        // What a test is about, and whether it is true on failure.
        let tested = |condition: Node<'t>| {
            acquisitions.iter().find_map(|&(target, resource)| {
                let test = match resource.is_descriptor() {
                    true => FailureTest::of_descriptor(unit, condition)?,
                    false => FailureTest::of_pointer(unit, condition)?,
                };
                unit.syntax
                    .is_same(test.subject, target)
                    .then_some((resource, test.is_true_on_failure))
            })
        };
        let handler = |statement: Node<'t>| {
            let terms = alternatives(statement.child_by_field_name("condition")?);
            let tests = Vec::from_iter(terms.iter().filter_map(|&term| tested(term)));
            let branch = match tests[..] {
                [(_, false)] if terms.len() == 1 => {
                    *parts(statement.child_by_field_name("alternative")?).first()?
                }
                _ if tests.iter().any(|&(_, fails)| fails) => {
                    statement.child_by_field_name("consequence")?
                }
                _ => return None,
            };
            let is_for_memory = tests.iter().any(|&(resource, _)| resource == Resource::Memory);
            Some(Self { branch, is_for_memory, ending: ending(unit, branch) })
        };
        within(function).filter(|node| node.kind() == "if_statement").filter_map(handler).collect()
    }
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
