//! Where a pointer or a descriptor goes. Any use that is not known to be harmless lets it escape.

use std::collections::HashSet;

use tree_sitter::Node;

use super::DEEPEST_CALL;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::Resource;
use crate::fix::code::conditions::{FailureTest, is_null};
use crate::fix::code::library::ArgumentRole;
use crate::fix::code::types::Type;
use crate::fix::code::variables::{Variable, parameters};
use crate::fix::code::writes::Write;
use crate::syntax::{Call, contains, is_field, operator, user_of};

/// The ways in which a variable's resource may leave it.
pub(super) struct Escapes<'t> {
    /// The other local variables that may point into the resource.
    pub aliases: Vec<Variable<'t>>,
    /// The ids of the names at which it may be kept, returned or released.
    pub places: HashSet<usize>,
}

/// What becomes of a value in the expression around it.
enum Step<'t> {
    /// It is looked at, and goes no further.
    Ends,
    Escapes,
    /// This expression may point into the resource too.
    Pointer(Node<'t>),
    /// This expression is a part of the block, such as `p[1]` or `p->name`.
    Part(Node<'t>),
}

struct Search<'u, 't> {
    unit: &'u Unit<'t>,
    resource: Resource,
    depth: u32,
    /// The variable that the search began with, and then its aliases.
    holders: Vec<Variable<'t>>,
}

impl<'t> Escapes<'t> {
    /// Returns `None` if the address of a variable that holds the resource is taken.
    pub(super) fn of(
        unit: &Unit<'t>,
        variable: Variable<'t>,
        resource: Resource,
        depth: u32,
    ) -> Option<Self> {
        let mut search = Search { unit, resource, depth, holders: vec![variable] };
        let (mut places, mut done) = (HashSet::new(), 0);
        while let Some(&holder) = search.holders.get(done) {
            if !holder.is_private(unit) {
                return None;
            }
            places.extend(
                holder.uses(unit).iter().filter(|&&name| search.escapes(name)).map(Node::id),
            );
            done += 1;
        }
        Some(Self { aliases: search.holders.split_off(1), places })
    }
}

impl<'t> Search<'_, 't> {
    fn escapes(&mut self, name: Node<'t>) -> bool {
        let mut step = Step::Pointer(name);
        loop {
            step = match step {
                Step::Ends => return false,
                Step::Escapes => return true,
                Step::Pointer(value) => self.after_pointer(value).unwrap_or(Step::Escapes),
                Step::Part(part) => self.after_part(part).unwrap_or(Step::Escapes),
            };
        }
    }

    fn after_pointer(&mut self, value: Node<'t>) -> Option<Step<'t>> {
        let (unit, (user, value)) = (self.unit, user_of(value)?);
        let is_memory = self.resource == Resource::Memory;
        let is = |field| is_field(value, user, field);
        let is_pointer = |node| Type::of(unit, node).is_some_and(|found| found.is_pointer());
        Some(match (user.kind(), operator(user)) {
            // In `fd <= 2`, the descriptor's number matters, and it may be meant to stay taken.
            ("binary_expression", _) if self.resource.is_descriptor() => {
                FailureTest::of_descriptor(unit, user).map(|_| Step::Ends)?
            }
            (
                "expression_statement"
                | "if_statement"
                | "while_statement"
                | "do_statement"
                | "for_statement"
                | "sizeof_expression",
                _,
            )
            | ("unary_expression", "!")
            | ("binary_expression", "==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||") => {
                Step::Ends
            }
            ("conditional_expression", _)
                if is("condition") && unit.syntax.field(user, "consequence").is_some() =>
            {
                Step::Ends
            }
            ("comma_expression", _) if is("left") => Step::Ends,
            ("cast_expression", _) if unit.syntax.field(user, "type") == Some("void") => Step::Ends,
            ("cast_expression", _) if is_pointer(user) => Step::Pointer(user),
            ("conditional_expression" | "comma_expression", _) => Step::Pointer(user),
            // The assignment has the variable's new value, which may be passed on.
            ("assignment_expression", _) if is("left") => Step::Pointer(user),
            ("assignment_expression", "=") => {
                self.add_alias(Variable::at(unit, user.child_by_field_name("left")?)?)?;
                Step::Pointer(user)
            }
            ("init_declarator", _) if is("value") => {
                self.add_alias(Variable::local(unit, unit.syntax.declared_name(user)?, value)?)?;
                Step::Ends
            }
            ("argument_list", _) => self.after_call(&unit.syntax.call(user.parent()?)?, value)?,
            _ if !is_memory => Step::Escapes,
            // The distance to another block can turn that block's pointers into this one's.
            ("binary_expression", "-")
                if is("right") || user.child_by_field_name("right").is_some_and(is_pointer) =>
            {
                let other = user.child_by_field_name(if is("right") { "left" } else { "right" })?;
                self.points_into_block(other).then_some(Step::Ends)?
            }
            ("binary_expression", "+" | "-") | ("update_expression", _) => Step::Pointer(user),
            ("pointer_expression", "*") | ("field_expression", "->") => Step::Part(user),
            ("subscript_expression", _) if is("argument") => Step::Part(user),
            _ => Step::Escapes,
        })
    }

    /// Whether it is made from a holder, or is a variable that only ever gets such values.
    fn points_into_block(&self, pointer: Node<'t>) -> bool {
        let unit = self.unit;
        let is_derived =
            |value| self.holders.iter().any(|holder| unit.syntax.mentions(value, holder.name));
        let keeps_to_block = |write| match write {
            Write::Assigned(value) => is_derived(value),
            other => matches!(other, Write::Updated(_)),
        };
        is_derived(pointer)
            || Variable::at(unit, pointer).is_some_and(|variable| {
                variable.is_private(unit)
                    && !variable.is_parameter()
                    && variable.writes(unit).into_iter().all(keeps_to_block)
            })
    }

    fn after_part(&self, part: Node<'t>) -> Option<Step<'t>> {
        let (unit, (user, operand)) = (self.unit, user_of(part)?);
        let is_copied = || Type::of(unit, part).is_some_and(|found| found.is_copied());
        // C++ can bind a reference to it, or call a method that keeps `this`.
        let may_be_bound = || {
            let is_plain = Type::of(unit, part).is_some_and(|found| found.is_number());
            unit.dialect.is_cpp() && !is_plain
        };
        Some(match (user.kind(), operator(user)) {
            ("pointer_expression", "&") => Step::Pointer(user),
            ("field_expression", ".") => Step::Part(user),
            _ if may_be_bound() => Step::Escapes,
            ("assignment_expression", _) if is_field(operand, user, "left") => Step::Ends,
            ("update_expression", _) => Step::Ends,
            // An unknown callee may be a macro that takes its address.
            ("argument_list", _) if Write::at(unit, part).is_some() => Step::Escapes,
            _ if is_copied() => Step::Ends,
            // It is an array, or may be one.
            _ => Step::Pointer(part),
        })
    }

    fn after_call(&self, call: &Call<'t>, argument: Node<'t>) -> Option<Step<'t>> {
        let unit = self.unit;
        let place = call.arguments.iter().position(|&other| other == argument)?;
        let Some(signature) = unit.signature(call) else {
            let callee = unit.callee(call).filter(|_| self.depth < DEEPEST_CALL)?;
            let declaration = *parameters(callee).get(place)?;
            let parameter = Variable::declared_by(unit, declaration, callee).pop()?;
            let inner = Escapes::of(unit, parameter, self.resource, self.depth + 1)?;
            return inner.places.is_empty().then_some(Step::Ends);
        };
        let is_borrowed = match (self.resource, signature.role(place)) {
            (
                Resource::Memory,
                ArgumentRole::Memory | ArgumentRole::SizedMemory | ArgumentRole::OptionalMemory,
            ) => {
                // `strtol` stores a pointer into its text, and `%p` can be read back.
                let stores_end = call.name.starts_with("strto")
                    && !call.arguments.get(1).is_some_and(|&end| is_null(unit, end));
                !stores_end && !unit.text(call.node).contains("%p")
            }
            (Resource::Descriptor { .. }, role) => role == ArgumentRole::Descriptor,
            (Resource::Stream { .. }, role) => {
                role == ArgumentRole::Stream || call.name == "fflush"
            }
            // What `readdir` returns lives in the directory's own memory.
            (Resource::Directory, ArgumentRole::Stream) => return Some(self.after_entry(call)),
            _ => false,
        };
        let step =
            if signature.returns_into(place) { Step::Pointer(call.node) } else { Step::Ends };
        is_borrowed.then_some(step)
    }

    /// An entry may only be tested, or be held by a variable through which nothing escapes.
    fn after_entry(&self, call: &Call<'t>) -> Step<'t> {
        let mut search = Search { resource: Resource::Memory, holders: Vec::new(), ..*self };
        let is_harmless = !search.escapes(call.node)
            && search.holders.iter().all(|&entry| {
                let inner = Escapes::of(self.unit, entry, Resource::Memory, self.depth);
                let scope = self.holders[0].declaration.parent();
                inner.is_some_and(|inner| inner.places.is_empty() && inner.aliases.is_empty())
                    && scope.is_some_and(|scope| contains(scope, entry.declaration))
            });
        if is_harmless { Step::Ends } else { Step::Escapes }
    }

    /// Records an alias, or returns `None` unless it is a pointer that ends with the call.
    fn add_alias(&mut self, alias: Variable<'t>) -> Option<()> {
        let is_pointer = Type::of_variable(self.unit, alias)?.is_pointer();
        if !self.holders.contains(&alias) {
            if !is_pointer || !alias.is_automatic(self.unit) {
                return None;
            }
            self.holders.push(alias);
        }
        Some(())
    }
}
