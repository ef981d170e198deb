//! Which variable a name means, and where it is changed.

use tree_sitter::Node;

use super::Unit;
use super::library::Role;
use super::unit::only;
use crate::syntax::{above, declarators, is_field, operator, parts, unbracketed, user_of, within};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::fix) struct Variable<'t> {
    pub name: &'t str,
    pub declarator: Node<'t>,
    pub declaration: Node<'t>,
    /// `None` for a global.
    pub function: Option<Node<'t>>,
}

/// How one use of a variable changes it.
#[derive(Clone, Copy)]
pub(in crate::fix) enum Write<'t> {
    /// By `=`, to this value.
    Assigned(Node<'t>),
    /// By this expression, such as `n++` or `n *= 2`.
    Updated(Node<'t>),
    /// By a call that is given it: one like `scanf`, or one that may be a macro or take a reference.
    ByCall,
    /// Its address is taken, so that anything may change it from then on.
    AddressTaken,
}

pub(in crate::fix) fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    let lists = declarators(function).filter_map(|node| node.child_by_field_name("parameters"));
    lists.last().map(parts).unwrap_or_default()
}

impl<'t> Variable<'t> {
    /// Those that one declaration declares.
    pub(in crate::fix) fn declared_by(
        unit: &Unit<'t>,
        declaration: Node<'t>,
        function: Node<'t>,
    ) -> Vec<Self> {
        if !matches!(declaration.kind(), "declaration" | "parameter_declaration") {
            return Vec::new();
        }
        let variable = |declarator| {
            let name = unit.syntax.declared_name(declarator)?;
            Some(Self { name, declarator, declaration, function: Some(function) })
        };
        let mut cursor = declaration.walk();
        declaration.children_by_field_name("declarator", &mut cursor).filter_map(variable).collect()
    }

    /// With its parameters.
    pub(in crate::fix) fn all_in(unit: &Unit<'t>, function: Node<'t>) -> Vec<Self> {
        within(function).flat_map(|node| Self::declared_by(unit, node, function)).collect()
    }

    /// The parameter or the variable of the surrounding function that `name` means at `place`.
    pub(in crate::fix) fn local(unit: &Unit<'t>, name: &str, place: Node<'t>) -> Option<Self> {
        let scopes = Vec::from_iter(above(place));
        let depth = scopes.iter().position(|scope| scope.kind() == "function_definition")?;
        scopes[..=depth].iter().find_map(|&scope| {
            let members = match scope.kind() {
                "function_definition" => parameters(scope),
                // What one `case` declares is still in scope in the next.
                "compound_statement" | "for_statement" => parts(scope)
                    .into_iter()
                    .flat_map(|part| {
                        if part.kind() == "case_statement" { parts(part) } else { vec![part] }
                    })
                    .collect(),
                _ => return None,
            };
            let mut declared = members
                .into_iter()
                .take_while(|member| member.start_byte() <= place.start_byte())
                .flat_map(|member| Self::declared_by(unit, member, scopes[depth]));
            declared.find(|variable| {
                variable.name == name && variable.declarator.start_byte() <= place.start_byte()
            })
        })
    }

    /// The variable that an expression is, if it is only a name.
    pub(in crate::fix) fn at(unit: &Unit<'t>, expression: Node<'t>) -> Option<Self> {
        let node = Some(unbracketed(expression)).filter(|node| node.kind() == "identifier")?;
        let name = Some(unit.text(node)).filter(|name| !unit.is_macro(name))?;
        Self::local(unit, name, node).or_else(|| Self::global(unit, name))
    }

    pub(in crate::fix) fn global(unit: &Unit<'t>, name: &str) -> Option<Self> {
        let declarator = only(&unit.globals, name)?;
        let name = unit.syntax.declared_name(declarator)?;
        Some(Self { name, declarator, declaration: declarator.parent()?, function: None })
    }

    pub(in crate::fix) fn is_parameter(&self) -> bool {
        self.declaration.kind() == "parameter_declaration"
    }

    /// Whether its declaration has this word, such as `const`, before its initial value.
    pub(in crate::fix) fn is_declared_with(&self, unit: &Unit<'t>, word: &str) -> bool {
        let mut nodes =
            parts(self.declaration).into_iter().chain(declarators(self.declarator).flat_map(parts));
        nodes.any(|node| unit.text(node) == word)
    }

    /// Whether it ends with its function's call.
    pub(in crate::fix) fn is_automatic(&self, unit: &Unit<'t>) -> bool {
        let lasts = |part: &Node<'_>| {
            part.kind() == "storage_class_specifier"
                && !matches!(unit.text(*part), "auto" | "register")
        };
        self.function.is_some() && !parts(self.declaration).iter().any(lasts)
    }

    /// Whether only code that names it can change it.
    pub(in crate::fix) fn is_private(&self, unit: &Unit<'t>) -> bool {
        self.is_automatic(unit)
            && !self.is_declared_with(unit, "volatile")
            && !self.writes(unit).iter().any(|write| matches!(write, Write::AddressTaken))
    }

    pub(in crate::fix) fn initial_value(&self) -> Option<Node<'t>> {
        self.declarator.child_by_field_name("value")
    }

    /// In its function, without its declaration.
    pub(in crate::fix) fn uses(&self, unit: &Unit<'t>) -> Vec<Node<'t>> {
        let declared = declarators(self.declarator).last();
        let is_use = |node: &Node<'t>| {
            node.kind() == "identifier"
                && unit.text(*node) == self.name
                && Some(*node) != declared
                && Self::local(unit, self.name, *node) == Some(*self)
        };
        self.function.into_iter().flat_map(within).filter(is_use).collect()
    }

    /// In its function, with its initial value.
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
    /// `None` if this use of a name only reads it.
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
            signature.role(place) != Role::Other && !signature.returns_into(place)
        })
    })
}
