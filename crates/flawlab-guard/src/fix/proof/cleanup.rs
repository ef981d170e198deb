//! What a new `return` has to undo.

use tree_sitter::Node;

use super::ownership::Ownership;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::library::RELEASERS;
use crate::fix::code::readable::has_no_jumps;
use crate::fix::code::types::Type;
use crate::fix::code::variables::Variable;
use crate::fix::refusal::Refusal;
use crate::syntax::{bare, operator, parts, reached_before, within};

/// What to release, the newest first, if `failed` makes its function return before `statement`.
/// It fails if the function may have begun anything else by then, such as taking a lock.
pub(in crate::fix) fn held_before<'t>(
    unit: &Unit<'t>,
    function: Node<'t>,
    statement: Node<'t>,
    failed: &Assignment<'t>,
) -> Result<Vec<Ownership<'t>>, Refusal> {
    has_no_jumps(function)?;
    let reached = reached_before(statement, statement.start_byte());
    let is_in_loop = reached > statement.start_byte();

    let (mut acquired, mut held) = (Vec::new(), Vec::new());
    for stored in Assignment::all_in(unit, function) {
        let (Some(resource), variable) = (stored.resource(unit), Variable::at(unit, stored.target))
        else {
            continue;
        };
        let is_failed = stored.call.node == failed.call.node;
        if variable.is_some_and(|variable| acquired.contains(&variable)) {
            continue;
        }
        acquired.extend(variable);
        if stored.call.node.start_byte() >= reached
            || is_failed && (variable.is_some() || !is_in_loop)
        {
            continue;
        }
        // Opening a file to write may have made or emptied it, and closing it does not undo that.
        let is_writable = matches!(
            resource,
            Resource::Stream { is_read_only: false } | Resource::Descriptor { is_read_only: false }
        );
        if is_writable && stored.call.name.ends_with("open") {
            return Err(Refusal::SkipsCleanup);
        }
        let variable =
            variable.filter(|_| resource != Resource::SharedStream).ok_or(Refusal::SkipsCleanup)?;
        let ownership = Ownership::of(unit, variable, resource).or(Err(Refusal::SkipsCleanup))?;
        let state = ownership.before(statement);
        if state.is_empty() || unit.syntax.is_same(stored.target, failed.target) {
            continue;
        }
        let is_visible = Variable::local(unit, variable.name, statement) == Some(variable);
        if !state.is_owned() || !is_visible {
            return Err(Refusal::SkipsCleanup);
        }
        held.insert(0, ownership);
    }

    let is_acquired =
        |node| Variable::at(unit, bare(node)).is_some_and(|found| acquired.contains(&found));
    let leaves_no_duty = |node: Node<'t>| {
        let is_reached = node.start_byte() < reached;
        match unit.call_to(&RELEASERS, node) {
            // A function that releases what it was given has to do so on every path.
            Some(release) => release.arguments.iter().all(|&argument| {
                is_acquired(argument)
                    || bare(argument).kind() != "identifier"
                        && is_local_place(unit, argument, &acquired)
            }),
            None if !is_reached => true,
            None => match node.kind() {
                "call_expression" => {
                    unit.syntax.call(node).is_some_and(|call| unit.signature(&call).is_some())
                }
                "assignment_expression" | "update_expression" => parts(node)
                    .first()
                    .is_some_and(|&changed| is_local_place(unit, changed, &acquired)),
                _ => true,
            },
        }
    };
    within(function).all(leaves_no_duty).then_some(held).ok_or(Refusal::SkipsCleanup)
}

/// Whether it is a local variable, a part of one, or a part of a block that one of `acquired` holds.
fn is_local_place<'t>(unit: &Unit<'t>, place: Node<'t>, acquired: &[Variable<'t>]) -> bool {
    let place = bare(place);
    let Some(whole) = place.child_by_field_name("argument") else {
        return Variable::at(unit, place).is_some_and(|found| found.is_automatic(unit));
    };
    let is_inside =
        operator(place) == "." || Type::of(unit, whole).is_some_and(|found| found.is_array());
    if is_inside {
        return is_local_place(unit, whole, acquired);
    }
    Variable::at(unit, whole)
        .is_some_and(|found| found.is_automatic(unit) && acquired.contains(&found))
}
