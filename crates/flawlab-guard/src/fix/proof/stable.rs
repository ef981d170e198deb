//! Whether an expression has the same value after some code as before it.

use flawlab_lang::c::tokens;
use tree_sitter::Node;

use crate::fix::code::Unit;
use crate::fix::code::library::{ArgumentRole, EXITS, TEXT_WRITERS};
use crate::fix::code::types::Type;
use crate::fix::code::variables::Variable;
use crate::fix::code::writes::Write;
use crate::syntax::{Call, bare, declarators, operator, parts};

/// An expression whose value is to stay the same.
#[derive(Clone, Copy)]
pub(super) struct Stable<'u, 't> {
    unit: &'u Unit<'t>,
    pub expression: Node<'t>,
    /// It is a variable that only code which names it can change.
    is_private: bool,
}

impl<'u, 't> Stable<'u, 't> {
    pub(super) fn new(unit: &'u Unit<'t>, expression: Node<'t>) -> Self {
        let is_private = Variable::at(unit, expression).is_some_and(|found| found.is_private(unit));
        Self { unit, expression, is_private }
    }

    /// Whether one node leaves the value alone. The nodes under it are not looked at.
    pub(super) fn is_kept_by(&self, node: Node<'t>) -> bool {
        let unit = self.unit;
        match node.kind() {
            // Other code could arrive there with another value.
            "labeled_statement" => false,
            "identifier" if self.has_word(unit.text(node)) => {
                let is_declared = Variable::at(unit, node)
                    .is_some_and(|found| declarators(found.declarator).last() == Some(node));
                !is_declared && Write::at(unit, node).is_none()
            }
            _ if self.is_private => true,
            "call_expression" => {
                unit.syntax.call(node).is_some_and(|call| self.is_kept_by_call(&call))
            }
            "assignment_expression" | "update_expression" => {
                parts(node).first().is_some_and(|&changed| self.is_apart_from(changed))
            }
            _ => true,
        }
    }

    fn has_word(&self, word: &str) -> bool {
        tokens(self.unit.text(self.expression)).any(|other| other == word)
    }

    fn is_kept_by_call(&self, call: &Call<'t>) -> bool {
        let unit = self.unit;
        let Some(signature) = unit.signature(call) else {
            return unit.call_to(&EXITS, call.node).is_some();
        };
        let is_apart = |(place, &argument): (usize, &Node<'t>)| {
            let is_memory =
                matches!(signature.role(place), ArgumentRole::Memory | ArgumentRole::SizedMemory);
            match (argument.kind(), argument.child_by_field_name("argument")) {
                _ if !is_memory => true,
                ("string_literal", _) => true,
                ("pointer_expression", Some(changed)) if operator(argument) == "&" => {
                    self.is_apart_from(changed)
                }
                _ => Type::of(unit, argument)
                    .is_some_and(|text| text.layers.len() == 1 && unit.text(text.base) == "char"),
            }
        };
        !signature.writes_memory
            || TEXT_WRITERS.contains(&call.name) && call.arguments.iter().enumerate().all(is_apart)
    }

    /// Whether a store to `changed` cannot reach the expression under another name.
    fn is_apart_from(&self, changed: Node<'t>) -> bool {
        let (unit, changed) = (self.unit, bare(changed));
        let Some(found) = Type::of(unit, changed) else { return false };
        let has_plain_indexes = !self.has_word("*") || !self.has_word("[");
        match unit.syntax.field(changed, "field") {
            Some(member) => {
                !self.has_word(member)
                    && !unit.mentions_any(&["union"])
                    && (found.is_number() || found.is_pointer())
            }
            None if changed.kind() == "pointer_expression" => false,
            None => {
                found.is_number() && has_plain_indexes
                    || Variable::at(unit, changed).is_some_and(|variable| variable.is_private(unit))
            }
        }
    }
}
