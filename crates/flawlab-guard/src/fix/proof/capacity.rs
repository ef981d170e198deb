//! How many characters a buffer holds.

use tree_sitter::Node;

use super::stable::Stable;
use crate::fix::code::Unit;
use crate::fix::code::conditions::is_null;
use crate::fix::code::numbers::constant;
use crate::fix::code::types::{Layer, Type, member};
use crate::fix::code::variables::Variable;
use crate::fix::code::writes::Write;
use crate::syntax::{above, bare, contains, is_loop, operator, parts, unbracketed, within};

const CHARACTERS: [&str; 4] = ["char", "unsigned char", "signed char", "uint8_t"];
/// A last member no longer than this is taken to stand for one of any length.
const LONGEST_PLACEHOLDER: i32 = 4;

/// A buffer of characters, and its size.
pub(in crate::fix) struct Capacity<'t> {
    pub buffer: &'t str,
    /// Its size, unless that depends on the build.
    pub bytes: Option<i32>,
    /// Whether `sizeof` gives it.
    pub is_array: bool,
}

/// The capacity of the buffer to whose start `argument` points.
pub(in crate::fix) fn capacity<'t>(unit: &Unit<'t>, argument: Node<'t>) -> Option<Capacity<'t>> {
    let mut buffer = bare(argument);
    let is_address = buffer.kind() == "pointer_expression" && operator(buffer) == "&";
    if is_address {
        buffer = unbracketed(buffer.child_by_field_name("argument")?);
    }
    let found =
        Type::of(unit, buffer).filter(|found| CHARACTERS.contains(&unit.text(found.base)))?;
    let bytes = match found.layers[..] {
        [Layer::Array(Some(length))] => {
            let bytes = constant(unit, length);
            if may_run_on(unit, buffer, bytes) {
                return None;
            }
            bytes
        }
        [Layer::Pointer] if !is_address => Some(allocated(unit, buffer)?),
        _ => return None,
    };
    Some(Capacity { buffer: unit.text(buffer), bytes, is_array: found.is_array() })
}

/// Whether a member may by design be written past its end: in a union, or at the end of a struct
/// that is allocated with room to spare.
fn may_run_on<'t>(unit: &Unit<'t>, buffer: Node<'t>, bytes: Option<i32>) -> bool {
    if buffer.kind() != "field_expression" {
        return false;
    }
    let Some(field) = member(unit, buffer).and_then(|member| member.parent()) else { return false };
    let is_in_union = above(field).nth(1).is_some_and(|record| record.kind() == "union_specifier");
    let is_last = field.parent().is_some_and(|body| parts(body).last() == Some(&field));
    let is_through_pointer = within(buffer).any(|node| {
        matches!(operator(node), "->" | "*")
            || node.kind() == "subscript_expression"
                && node
                    .child_by_field_name("argument")
                    .and_then(|array| Type::of(unit, array))
                    .is_none_or(|array| !array.is_array())
    });
    let adds_to_a_size = |node: Node<'_>| {
        let is_size = |part: &Node<'_>| {
            matches!(bare(*part).kind(), "sizeof_expression" | "offsetof_expression")
        };
        node.kind() == "binary_expression"
            && matches!(operator(node), "+" | "-")
            && parts(node).iter().any(is_size)
            && (operator(node) == "+" || node.parent().is_some_and(|sum| operator(sum) == "+"))
    };
    is_in_union
        || is_last
            && is_through_pointer
            && (bytes.is_none_or(|bytes| bytes <= LONGEST_PLACEHOLDER)
                || within(unit.syntax.root()).any(adds_to_a_size))
}

/// The size of the block that `pointer` points to the start of.
fn allocated<'t>(unit: &Unit<'t>, pointer: Node<'t>) -> Option<i32> {
    let value = only_block(unit, pointer).or_else(|| last_block(unit, pointer))?;
    let call = unit.call_to(&["malloc", "calloc"], bare(value))?;
    call.arguments
        .iter()
        .try_fold(1_i32, |bytes, &factor| bytes.checked_mul(constant(unit, factor)?))
}

/// The one value other than NULL that a local variable is ever given.
fn only_block<'t>(unit: &Unit<'t>, pointer: Node<'t>) -> Option<Node<'t>> {
    let variable = Variable::at(unit, pointer)
        .filter(|found| found.is_automatic(unit) && !found.is_parameter())?;
    let mut writes = variable.writes(unit);
    writes.retain(|write| !matches!(write, Write::Assigned(value) if is_null(unit, *value)));
    match writes[..] {
        [Write::Assigned(value)] => Some(value),
        _ => None,
    }
}

/// What an earlier statement of the same block stored in it, if nothing can have changed it since.
fn last_block<'t>(unit: &Unit<'t>, pointer: Node<'t>) -> Option<Node<'t>> {
    let statement = above(pointer)
        .find(|outer| outer.kind().ends_with("_statement") || outer.kind() == "declaration")?;
    let block = statement
        .parent()
        .filter(|block| block.kind() == "compound_statement" && !is_loop(statement))?;
    let value = Stable::new(unit, pointer);
    let is_kept = |code| within(code).all(|node| contains(node, pointer) || value.is_kept_by(node));
    let mut earlier = parts(block).into_iter().rev().skip_while(|&later| later != statement);
    let last_change = earlier
        .find(|&code| !is_kept(code))
        .filter(|code| code.kind() == "expression_statement")?;
    let stored = *parts(last_change).first()?;
    let is_it = operator(stored) == "="
        && unit.syntax.is_same(stored.child_by_field_name("left")?, pointer);
    stored.child_by_field_name("right").filter(|_| is_it && !contains(stored, pointer))
}
