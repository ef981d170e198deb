//! Which variable a name means.

use tree_sitter::Node;

use super::Unit;

use super::unit::only;
use crate::syntax::{above, declarators, parts, unbracketed, within};

/// A declared variable or parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::fix) struct Variable<'t> {
    pub name: &'t str,
    pub declarator: Node<'t>,
    pub declaration: Node<'t>,
    /// The function that declares it, unless it is a global.
    pub function: Option<Node<'t>>,
}

pub(in crate::fix) fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    let lists = declarators(function).filter_map(|node| node.child_by_field_name("parameters"));
    lists.last().map(parts).unwrap_or_default()
}

impl<'t> Variable<'t> {
    /// The variables that one declaration declares.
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

    /// The parameters and local variables of a function.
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

    pub(in crate::fix) fn initial_value(&self) -> Option<Node<'t>> {
        self.declarator.child_by_field_name("value")
    }

    /// The places in its function that name it, other than its declaration.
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
}
