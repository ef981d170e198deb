//! Whether a NULL pointer is sure to be dereferenced. Only then does a check take nothing away:
//! every run in which it fires had undefined behaviour before.

use tree_sitter::Node;

use super::DEEPEST_CALL;
use super::stable::Stable;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::Resource;
use crate::fix::code::bounds::LowerBounds;
use crate::fix::code::conditions::is_endless;
use crate::fix::code::library::ArgumentRole;
use crate::fix::code::numbers::constant;
use crate::fix::code::types::Type;
use crate::fix::code::variables::{Variable, parameters};
use crate::syntax::{
    Call, above, contains, declarators, is_field, is_loop, operator, parts, user_of, within,
};

/// When a dereference is sure to happen.
pub(in crate::fix) enum Certainty {
    Always,
    /// It happens when this condition holds, since it is in a loop.
    If(String),
}

/// A pointer that is followed from a check to its dereference, or the limit of a loop on the way.
#[derive(Clone, Copy)]
pub(in crate::fix) struct Watched<'u, 't> {
    unit: &'u Unit<'t>,
    value: Stable<'u, 't>,
    /// Its allocation may be of 0 bytes, for which NULL is no failure.
    may_be_empty: bool,
    depth: u32,
}

/// A loop of the form `for (i = first; i < limit; …)`.
struct Counting<'t> {
    limit: Node<'t>,
    /// The body runs if the limit is above this.
    threshold: i32,
}

impl<'u, 't> Watched<'u, 't> {
    /// Watches `pointer`, which came from the call `source`.
    pub(in crate::fix) fn pointer(
        unit: &'u Unit<'t>,
        pointer: Node<'t>,
        source: &Call<'t>,
    ) -> Self {
        let sizes = match source.name {
            "strdup" | "strndup" => Some(&[][..]),
            "malloc" | "calloc" => Some(&source.arguments[..]),
            "realloc" | "aligned_alloc" => source.arguments.get(1..),
            _ => None,
        };
        let may_be_empty = !sizes.is_some_and(|sizes| {
            sizes.iter().all(|&size| LowerBounds::in_program(unit).is_positive(size))
        });
        Self { may_be_empty, ..Self::new(unit, pointer, 0) }
    }

    fn new(unit: &'u Unit<'t>, expression: Node<'t>, depth: u32) -> Self {
        Self { unit, value: Stable::new(unit, expression), may_be_empty: true, depth }
    }

    /// How sure it is that these statements, run from the first, dereference the pointer.
    pub(in crate::fix) fn certainty(&self, statements: &[Node<'t>]) -> Option<Certainty> {
        if self.is_certain_in_all(statements) {
            return Some(Certainty::Always);
        }
        let passed = statements.iter().take_while(|&&statement| self.passes(statement)).count();
        statements.iter().take(passed + 1).enumerate().find_map(|(at, &statement)| {
            let Counting { limit, threshold } = self.counting(statement)?;
            let watched = Self::new(self.unit, limit, self.depth);
            let start = statement.child_by_field_name("initializer")?;
            let is_known_at_check = Variable::at(self.unit, limit).is_some()
                && statements[..at].iter().chain([&start]).all(|&earlier| watched.passes(earlier));
            let is_certain =
                self.passes(start) && self.is_certain_in(statement.child_by_field_name("body")?);
            (threshold >= 0 && is_known_at_check && is_certain)
                .then(|| Certainty::If(format!("{} > {threshold}", self.unit.text(limit))))
        })
    }

    fn is_certain_in_all(&self, statements: &[Node<'t>]) -> bool {
        for &statement in statements {
            if self.is_certain_in(statement) {
                return true;
            }
            if !self.passes(statement) {
                return false;
            }
        }
        false
    }

    fn is_certain_in(&self, statement: Node<'t>) -> bool {
        let child = |name| statement.child_by_field_name(name);
        let is_certain = |name| child(name).is_some_and(|part| self.is_certain_in(part));
        let passes = |name| child(name).is_none_or(|part| self.passes(part));
        match statement.kind() {
            "compound_statement" | "else_clause" => self.is_certain_in_all(&parts(statement)),
            "if_statement" => {
                is_certain("condition")
                    || passes("condition") && is_certain("consequence") && is_certain("alternative")
            }
            "switch_statement" => is_certain("condition"),
            "do_statement" => is_certain("body"),
            "for_statement" | "while_statement" => {
                let is_entered = || {
                    is_endless(self.unit, statement)
                        || self.counting(statement).is_some_and(|counting| {
                            LowerBounds::in_program(self.unit)
                                .least(counting.limit)
                                .is_some_and(|least| least > counting.threshold)
                        })
                };
                is_certain("initializer")
                    || passes("initializer")
                        && (is_certain("condition")
                            || passes("condition") && is_entered() && is_certain("body"))
            }
            "labeled_statement" | "case_statement" => false,
            // What encloses the dereference happens after it, and the rest may happen before.
            _ => self.dereference_in(statement).is_some_and(|found| {
                within(statement)
                    .all(|node| contains(node, found) || self.is_harmless(node, statement))
            }),
        }
    }

    fn counting(&self, statement: Node<'t>) -> Option<Counting<'t>> {
        let unit = self.unit;
        let (start, test) = (
            statement.child_by_field_name("initializer")?,
            statement.child_by_field_name("condition")?,
        );
        let ([counter, limit], sign) = (<[_; 2]>::try_from(parts(test)).ok()?, operator(test));
        let variable = Variable::at(unit, counter)?;
        let first = match (start.kind(), operator(start)) {
            ("declaration", _) if variable.declaration == start => variable.initial_value()?,
            ("assignment_expression", "=")
                if unit.syntax.is_same(start.child_by_field_name("left")?, counter) =>
            {
                start.child_by_field_name("right")?
            }
            _ => return None,
        };
        // Every type of counter holds such a small number.
        let first = constant(unit, first).filter(|first| (0..128).contains(first))?;
        let is_set_once =
            within(start).filter(|&node| unit.text(node) == variable.name).count() == 1;
        let threshold = match sign {
            "<" if is_set_once => first,
            "<=" if is_set_once => first - 1,
            _ => return None,
        };
        Some(Counting { limit, threshold })
    }

    /// A use of the pointer that needs it to be valid, and that is sure to be evaluated.
    fn dereference_in(&self, node: Node<'t>) -> Option<Node<'t>> {
        let evaluated = match (node.kind(), operator(node)) {
            ("sizeof_expression", _) => return None,
            ("conditional_expression", _) | (_, "&&" | "||" | "and" | "or") => {
                parts(node).into_iter().take(1).collect()
            }
            // An unknown callee may be a macro that does not evaluate its arguments.
            ("call_expression", _) if !self.unit.calls_function(node) => return None,
            _ => parts(node),
        };
        if node.kind() == self.value.expression.kind()
            && self.unit.syntax.is_same(node, self.value.expression)
        {
            return self.needs_valid(node).then_some(node);
        }
        evaluated.into_iter().find_map(|part| self.dereference_in(part))
    }

    /// Whether the code around `pointer` needs it to be valid. It is the watched pointer, or a
    /// small offset from that.
    fn needs_valid(&self, pointer: Node<'t>) -> bool {
        let Some((user, operand)) = user_of(pointer) else { return false };
        match (user.kind(), operator(user)) {
            ("cast_expression", _) | ("binary_expression", "+") => self.needs_valid(user),
            ("pointer_expression", "*") | ("field_expression", "->") => self.is_accessed(user),
            ("subscript_expression", _) => {
                is_field(operand, user, "argument") && self.is_accessed(user)
            }
            ("argument_list", _) => user
                .parent()
                .and_then(|call| self.unit.syntax.call(call))
                .is_some_and(|call| self.call_needs_valid(&call, operand)),
            _ => false,
        }
    }

    /// Whether a part of the block, such as `p[1]`, is read or written, and not only pointed to.
    fn is_accessed(&self, part: Node<'t>) -> bool {
        let Some((user, operand)) = user_of(part) else { return false };
        match (user.kind(), operator(user)) {
            ("pointer_expression", "&") => self.needs_valid(user),
            ("field_expression", ".") => self.is_accessed(user),
            ("assignment_expression", _) if is_field(operand, user, "left") => true,
            ("update_expression", _) => true,
            ("expression_statement" | "cast_expression", _) if discards(self.unit, user) => false,
            _ => {
                Type::of(self.unit, part).is_some_and(|found| found.is_copied())
                    || self.needs_valid(part)
            }
        }
    }

    fn call_needs_valid(&self, call: &Call<'t>, argument: Node<'t>) -> bool {
        let unit = self.unit;
        let Some(place) = call.arguments.iter().position(|&other| other == argument) else {
            return false;
        };
        let Some(signature) = unit.signature(call) else {
            return self.callee_needs_valid(call, place).unwrap_or(false);
        };
        let has_length = || {
            let mut arguments = call.arguments.iter().enumerate();
            arguments.all(|(at, &length)| {
                signature.role(at) != ArgumentRole::Length
                    || LowerBounds::in_program(unit).is_positive(length)
            })
        };
        match signature.role(place) {
            ArgumentRole::Memory => true,
            ArgumentRole::Stream => has_length() || call.name == "fgets",
            // `snprintf(NULL, 0, …)` is valid, and `memcpy` of 0 bytes works wherever `malloc(0)` is NULL.
            ArgumentRole::SizedMemory => {
                has_length() || !self.may_be_empty && call.name != "snprintf"
            }
            _ => call.name == "fclose",
        }
    }

    fn callee_needs_valid(&self, call: &Call<'t>, place: usize) -> Option<bool> {
        let callee = self.unit.callee(call).filter(|_| self.depth < DEEPEST_CALL)?;
        let name = declarators(*parameters(callee).get(place)?).last()?;
        let inner =
            Self { may_be_empty: self.may_be_empty, ..Self::new(self.unit, name, self.depth + 1) };
        Some(inner.is_certain_in(callee.child_by_field_name("body")?))
    }

    /// Whether the statement is sure to end by going on to the next, and leaves the value alone.
    fn passes(&self, statement: Node<'t>) -> bool {
        within(statement).all(|node| self.is_harmless(node, statement))
    }

    /// Whether one node of `statement` goes on and leaves the value alone. The nodes under it are
    /// not looked at.
    fn is_harmless(&self, node: Node<'t>, statement: Node<'t>) -> bool {
        let unit = self.unit;
        let stays_inside = |is_target: &dyn Fn(Node<'_>) -> bool| {
            above(node)
                .find(|&outer| is_target(outer))
                .is_some_and(|target| contains(statement, target))
        };
        let goes_on = match node.kind() {
            "return_statement" | "goto_statement" => false,
            "break_statement" => {
                stays_inside(&|outer| is_loop(outer) || outer.kind() == "switch_statement")
            }
            "continue_statement" => stays_inside(&is_loop),
            "call_expression" => unit
                .syntax
                .call(node)
                .is_some_and(|call| is_sure_to_return(unit, &call, self.depth)),
            _ => !(is_loop(node) && is_endless(unit, node)),
        };
        goes_on && self.value.is_kept_by(node)
    }
}

/// Whether `user` throws its operand's value away, so that a compiler need not load it.
fn discards(unit: &Unit<'_>, user: Node<'_>) -> bool {
    user.kind() == "expression_statement" || unit.syntax.field(user, "type") == Some("void")
}

/// Whether a call comes back, and does not end the program or jump away.
fn is_sure_to_return<'t>(unit: &Unit<'t>, call: &Call<'t>, depth: u32) -> bool {
    if unit.signature(call).is_some() || Resource::of(unit, call).is_some() {
        return true;
    }
    unit.callee(call).filter(|_| depth < DEEPEST_CALL).is_some_and(|callee| {
        !within(callee)
            .any(|node| node.kind() == "goto_statement" || is_loop(node) && is_endless(unit, node))
            && unit.syntax.calls(callee).all(|inner| is_sure_to_return(unit, &inner, depth + 1))
    })
}
