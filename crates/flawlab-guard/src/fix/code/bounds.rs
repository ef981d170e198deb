//! Lower bounds of sizes and counts.

use flawlab_lang::c::tokens;
use tree_sitter::Node;

use super::Unit;
use super::numbers::{MOST_STEPS, constant, is_wide};
use super::variables::{Variable, parameters};
use super::writes::Write;
use crate::syntax::{Call, above, operator, parts, unbracketed};

/// Lower bounds of the values that expressions can have.
#[derive(Clone, Copy)]
pub(in crate::fix) struct LowerBounds<'u, 't> {
    unit: &'u Unit<'t>,
    is_strict: bool,
    steps: u32,
}

impl<'u, 't> LowerBounds<'u, 't> {
    /// Bounds that always hold. Nothing is known of a parameter unless its function is `static`,
    /// since even `n + 1` can be 0. Nor is anything known of a size that is doubled, which can wrap
    /// to 0.
    pub(in crate::fix) fn strict(unit: &'u Unit<'t>) -> Self {
        Self { unit, is_strict: true, steps: MOST_STEPS }
    }

    /// Bounds for where a wrong one would do little harm. A parameter of a function that no header
    /// declares is also bounded by its program's calls, and doubling is taken not to wrap.
    pub(in crate::fix) fn in_program(unit: &'u Unit<'t>) -> Self {
        Self { is_strict: false, ..Self::strict(unit) }
    }

    pub(in crate::fix) fn is_positive(self, expression: Node<'t>) -> bool {
        self.least(expression).is_some_and(|least| least > 0)
    }

    /// A number, 0 or more, that the expression is never below.
    pub(in crate::fix) fn least(self, expression: Node<'t>) -> Option<i32> {
        let (unit, node) = (self.unit, unbracketed(expression));
        let side = |name| self.least(node.child_by_field_name(name)?);
        // A macro without brackets could bind to its neighbours otherwise than the tree shows.
        let is_one_operand = || {
            let body = unit.definitions.fixed(unit.text(node));
            body.is_none_or(|body| {
                body.len() == 1
                    || body.first().is_some_and(|word| word == "(")
                        && !body.iter().any(|word| word == "-")
            })
        };
        match (node.kind(), operator(node)) {
            ("sizeof_expression", _) => Some(1),
            ("call_expression", _) => unit.call_to(&["strlen"], node).map(|_| 0),
            ("binary_expression", "+") => side("left")?.checked_add(side("right")?),
            ("binary_expression", "*") => side("left")?.checked_mul(side("right")?),
            ("cast_expression", _) if unit.syntax.field(node, "type") == Some("size_t") => {
                side("value")
            }
            _ => match constant(unit, node).filter(|_| is_one_operand()) {
                Some(value) => (value >= 0).then_some(value),
                None => Self { steps: self.steps.checked_sub(1)?, ..self }
                    .of_variable(Variable::at(unit, node)?),
            },
        }
    }

    /// The least value that it is ever given, if nothing else lowers it.
    fn of_variable(self, variable: Variable<'t>) -> Option<i32> {
        let unit = self.unit;
        if !variable.is_private(unit) || !is_wide(unit, variable) {
            return None;
        }
        let mut values =
            if variable.is_parameter() { self.arguments(variable)? } else { Vec::new() };
        for write in variable.writes(unit) {
            match write {
                Write::Assigned(value) if self.raises(variable, unbracketed(value)) => {}
                Write::Assigned(value) => values.push(value),
                Write::Updated(update) if self.raises(variable, update) => {}
                _ => return None,
            }
        }
        let bounds =
            values.into_iter().map(|value| self.least(value)).collect::<Option<Vec<_>>>()?;
        bounds.into_iter().min()
    }

    /// Whether it is of a form such as `n++`, `n *= 2` or `n + 8`.
    fn raises(self, variable: Variable<'t>, change: Node<'t>) -> bool {
        let is_variable = |node| Variable::at(self.unit, node) == Some(variable);
        match (operator(change), &parts(change)[..]) {
            ("++", &[operand]) => is_variable(operand),
            ("+" | "+=", &[left, right]) => is_variable(left) && self.least(right).is_some(),
            ("*" | "*=", &[left, right]) => {
                !self.is_strict && is_variable(left) && self.is_positive(right)
            }
            _ => false,
        }
    }

    /// What the calls of its function pass for a parameter, if all of them can be seen.
    fn arguments(self, parameter: Variable<'t>) -> Option<Vec<Node<'t>>> {
        let (unit, function) = (self.unit, parameter.function?);
        let name = unit.syntax.declared_name(function)?;
        let is_static = parts(function).iter().any(|&part| unit.text(part) == "static");
        let is_internal = is_static || !self.is_strict && unit.main().is_some();
        let place =
            parameters(function).iter().position(|&other| other == parameter.declaration)?;
        let calls =
            Vec::from_iter(unit.syntax.calls(unit.syntax.root()).filter(|call| call.name == name));
        let prototypes = unit.globals.get(name).map_or(0, Vec::len);
        let mentions = tokens(unit.syntax.text).filter(|word| *word == name).count();
        let is_seen =
            is_internal && !unit.is_in_headers(name) && mentions == 1 + prototypes + calls.len();
        let argument = |call: Call<'t>| {
            let caller = above(call.node).find(|outer| outer.kind() == "function_definition")?;
            let is_plain =
                is_seen && unit.callee(&call) == Some(function) && unit.readable(caller).is_ok();
            call.arguments.get(place).copied().filter(|_| is_plain)
        };
        calls.into_iter().map(argument).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    }
}
