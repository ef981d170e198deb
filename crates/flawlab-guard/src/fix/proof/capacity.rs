//! How many characters a buffer holds.

use tree_sitter::Node;

use crate::fix::code::numbers::constant;
use crate::fix::code::types::{Layer, Type, member};
use crate::fix::code::variables::Variable;
use crate::fix::code::{Unit, is_conditional};
use crate::syntax::{above, bare, operator, parts, unbracketed, within};

const CHARACTERS: [&str; 4] = ["char", "unsigned char", "signed char", "uint8_t"];
/// A last member no longer than this is taken to stand for one of any length.
const LONGEST_PLACEHOLDER: i32 = 4;

pub(in crate::fix) struct Capacity<'t> {
    pub buffer: &'t str,
    /// `None` where the build decides it.
    pub bytes: Option<i32>,
    /// Whether `sizeof` gives it.
    pub is_array: bool,
}

/// That of the buffer to whose start `argument` points.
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
            let bytes =
                constant(unit, length).filter(|_| !is_conditional(length) || is_local(length));
            (!may_run_on(unit, buffer, bytes)).then_some(bytes)?
        }
        [Layer::Pointer] if !is_address => Some(allocated(unit, Variable::at(unit, buffer)?)?),
        _ => return None,
    };
    Some(Capacity { buffer: unit.text(buffer), bytes, is_array: found.is_array() })
}

fn is_local(node: Node<'_>) -> bool {
    above(node).any(|outer| outer.kind() == "function_definition")
}

/// Whether a member may by design be written past its end: in a union, or at the end of a struct
/// that is allocated with room to spare.
fn may_run_on<'t>(unit: &Unit<'t>, buffer: Node<'t>, bytes: Option<i32>) -> bool {
    let is_member = buffer.kind() == "field_expression";
    let Some(field) = is_member.then(|| member(unit, buffer)?.parent()).flatten() else {
        return false;
    };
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

/// The size of the one block that `pointer` ever points to.
fn allocated<'t>(unit: &Unit<'t>, pointer: Variable<'t>) -> Option<i32> {
    let value = pointer.only_value(unit).filter(|_| pointer.function.is_some())?;
    let call = unit.call_to(&["malloc", "calloc"], bare(value))?;
    call.arguments
        .iter()
        .try_fold(1_i32, |bytes, &factor| bytes.checked_mul(constant(unit, factor)?))
}
