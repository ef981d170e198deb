//! Where a variable is changed.

use tree_sitter::Node;

use super::Unit;
use super::library::ArgumentRole;
use super::variables::Variable;
use crate::syntax::{above, is_field, operator, user_of};

/// How one use of a variable changes it.
#[derive(Clone, Copy)]
pub(in crate::fix) enum Write<'t> {
    /// It is assigned this value with `=`.
    Assigned(Node<'t>),
    /// It is updated by this expression, such as `n++` or `n *= 2`.
    Updated(Node<'t>),
    /// It is passed to a call that may change it: one like `scanf`, or one that may be a macro or
    /// take a reference.
    ByCall,
    /// Its address is taken, so that anything may change it from then on.
    AddressTaken,
}

impl<'t> Variable<'t> {
    /// Whether only code that names it can change it.
    pub(in crate::fix) fn is_private(&self, unit: &Unit<'t>) -> bool {
        self.is_automatic(unit)
            && !self.is_declared_with(unit, "volatile")
            && !self.writes(unit).iter().any(|write| matches!(write, Write::AddressTaken))
    }

    /// The changes to it in its function, including its initial value.
    pub(in crate::fix) fn writes(&self, unit: &Unit<'t>) -> Vec<Write<'t>> {
        let later = self.uses(unit).into_iter().filter_map(|name| Write::at(unit, name));
        self.initial_value().map(Write::Assigned).into_iter().chain(later).collect()
    }

    /// The value that it keeps for all its life.
    pub(in crate::fix) fn only_value(&self, unit: &Unit<'t>) -> Option<Node<'t>> {
        if self.is_parameter() || self.is_declared_with(unit, "volatile") {
            return None;
        }
        if self.function.is_none() {
            return self.initial_value().filter(|_| self.is_declared_with(unit, "const"));
        }
        match self.writes(unit)[..] {
            [Write::Assigned(value)] if self.is_automatic(unit) => Some(value),
            _ => None,
        }
    }
}

impl<'t> Write<'t> {
    /// How this use of a name changes the variable, or `None` if it only reads it.
    pub(in crate::fix) fn at(unit: &Unit<'t>, name: Node<'t>) -> Option<Self> {
        let (user, operand) = user_of(name)?;
        match (user.kind(), operator(user)) {
            ("assignment_expression", _) if !is_field(operand, user, "left") => None,
            ("assignment_expression", "=") => user.child_by_field_name("right").map(Self::Assigned),
            ("assignment_expression" | "update_expression", _) => Some(Self::Updated(user)),
            ("pointer_expression", "&") => {
                Some(if is_only_lent(unit, user) { Self::ByCall } else { Self::AddressTaken })
            }
            ("argument_list", _) => (!user.parent().is_some_and(|call| unit.calls_function(call)))
                .then_some(Self::ByCall),
            _ => None,
        }
    }
}

/// Whether an address goes straight to a function of the C library that does not keep it.
fn is_only_lent<'t>(unit: &Unit<'t>, address: Node<'t>) -> bool {
    let call = above(address).nth(1).and_then(|node| unit.syntax.call(node));
    call.is_some_and(|call| {
        let place = call.arguments.iter().position(|&argument| argument == address);
        unit.signature(&call).zip(place).is_some_and(|(signature, place)| {
            signature.role(place) != ArgumentRole::Other && !signature.returns_into(place)
        })
    })
}
