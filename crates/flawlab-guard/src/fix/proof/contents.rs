//! Whether a block may point to others. Freeing only the head of a list would silence an analyzer,
//! and lose the rest of the list.

use tree_sitter::Node;

use super::ownership::Ownership;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::types::Type;
use crate::fix::code::variables::Variable;
use crate::fix::code::writes::Write;
use crate::fix::refusal::Refusal;
use crate::syntax::{above, bare, operator, reached_before, user_of, within};

/// Fails if the block may hold the only pointers to others at `exit`, which is a `return` or a
/// block.
pub(in crate::fix) fn holds_no_blocks<'t>(
    unit: &Unit<'t>,
    held: &Ownership<'t>,
    exit: Node<'t>,
) -> Result<(), Refusal> {
    let (variable, reached) = (held.variable, reached_before(exit, exit.end_byte()));
    let Some(function) = variable.function.filter(|_| held.resource == Resource::Memory) else {
        return Ok(());
    };
    let is_table =
        Type::of_variable(unit, variable).is_none_or(|found| found.may_point_to_pointers(unit));
    let allocations = unit.syntax.calls(unit.syntax.root()).filter(|call| {
        Resource::of(unit, call) == Some(Resource::Memory) && call.name != "realloc"
    });
    let is_only_tested = |name: Node<'t>| {
        matches!(Write::at(unit, name), Some(Write::Assigned(_)))
            || user_of(name).is_some_and(|(user, _)| {
                matches!(operator(user), "!" | "==" | "!=") || user.kind() == "if_statement"
            })
            || above(name).any(|outer| outer.kind() == "sizeof_expression")
    };
    let is_used = variable
        .uses(unit)
        .into_iter()
        .any(|name| name.start_byte() < reached && !is_only_tested(name));
    let is_made_elsewhere = Assignment::all_in(unit, function).iter().any(|stored| {
        Variable::at(unit, stored.target) == Some(variable) && stored.resource(unit).is_none()
    });
    // A function that frees what the block points to has only forgotten the block.
    let frees_parts =
        within(function).filter_map(|node| unit.call_to(&["free"], node)).any(|call| {
            call.node.start_byte() < reached
                && call.arguments.iter().any(|&part| {
                    bare(part).kind() != "identifier" && unit.syntax.mentions(part, variable.name)
                })
        });
    let may_hold_blocks =
        is_table && (is_used || is_made_elsewhere) && !frees_parts && allocations.count() > 1;
    if may_hold_blocks { Err(Refusal::HoldsOtherBlocks) } else { Ok(()) }
}
