//! Arithmetic on numbers and on pointers.

use super::interpreter::{Interpreter, Operand};
use crate::file::{Room, Syntax, Type};
use crate::state::{Bound, Facts, Range, Role, Value};

impl Interpreter<'_> {
    pub fn arithmetic(
        &mut self,
        node: usize,
        left: &Operand,
        operator: &str,
        right: &Operand,
    ) -> Value {
        if matches!(operator, "+" | "-") && self.is_pointer(left) {
            if self.is_pointer(right) {
                let of = self.contents(&right.value).taints;
                let role =
                    if of.is_empty() { Role::Plain } else { Role::Length { of, is_exact: false } };
                return Value { role, ..Value::default() };
            }
            return moved(&left.value, operator, right.value.range);
        }
        if matches!(operator, "/" | "%") {
            self.check_divisor(node, right);
        }
        let (one, other) = (&left.value, &right.value);
        let (own_range, other_range) = (self.range_of(one), self.range_of(other));
        let mut range = own_range.arithmetic(operator, other_range);
        // A difference of two numbers that were compared with each other is often what is safe.
        if operator == "-" && one.is_tainted() && other.is_tainted() {
            range.low = Bound::Unknown;
        }
        let role = match (&one.role, &other.role) {
            (Role::Length { of, .. }, Role::Length { of: more, .. }) => {
                Role::Length { of: [of.clone(), more.clone()].concat(), is_exact: false }
            }
            (Role::Length { of, .. }, _) | (_, Role::Length { of, .. }) => {
                Role::Length { of: of.clone(), is_exact: false }
            }
            (Role::Counter, _) | (_, Role::Counter) => Role::Counter,
            (Role::Product, _) | (_, Role::Product) => Role::Product,
            _ if operator == "*"
                && range.high == Bound::Open
                && other_range.constant() != Some(1) =>
            {
                Role::Product
            }
            _ => Role::Plain,
        };
        // A loop that looks ahead has a test of its own for that.
        if role == Role::Counter && range.high != Bound::Open {
            range = Range::default();
        }
        let mut result = Value {
            range,
            role,
            // The range holds all that was known, and a bound that was not tested exactly is unknown.
            tested_bounds: one.tested_bounds | other.tested_bounds,
            is_unsigned: one.is_unsigned || other.is_unsigned,
            ..Value::default()
        };
        for taint in one.taints.iter().chain(&other.taints) {
            result.add_taint(taint.clone());
        }
        // The result is a number, and no longer a character of the input.
        let mut facts = Facts::HARMLESS;
        if !matches!(operator, "*" | "-" | "/" | "%") {
            facts |= Facts::NOT_ZERO;
        }
        result.with_facts(facts)
    }

    /// The range of a number, with what checks of its copies have shown.
    pub fn range_of(&self, value: &Value) -> Range {
        let is_settled = |fact| {
            value.is_tainted()
                && !value.tested_bounds.has(fact)
                && value.taints.iter().all(|taint| self.state.facts(taint).has(fact))
        };
        let is_open_but_checked = |bound, fact| {
            bound == Bound::Open
                && value.taints.iter().all(|taint| self.state.facts(taint).has(fact))
        };
        let Range { mut low, mut high } = value.range;
        if is_settled(Facts::HAS_LOWER_BOUND) || is_open_but_checked(low, Facts::HAS_LOWER_BOUND) {
            low = Bound::Unknown;
        }
        if is_settled(Facts::HAS_UPPER_BOUND) || is_open_but_checked(high, Facts::HAS_UPPER_BOUND) {
            high = Bound::Unknown;
        }
        Range { low, high }
    }

    /// A variable whose type is not known has a target, in case it is a pointer. It is taken for a
    /// number if anything is known of its value as one.
    fn is_pointer(&mut self, operand: &Operand) -> bool {
        match self.static_type(self.tree.bare(operand.node)) {
            Type::Pointer { .. } | Type::Array { .. } => true,
            Type::Integer(_) | Type::Float | Type::FileStream => false,
            Type::String | Type::Unknown => {
                let value = &operand.value;
                !value.targets.is_empty()
                    && value.range == Range::default()
                    && (value.is_offset
                        || value.room.is_some()
                        || self.contents(value).is_tainted())
            }
        }
    }
}

fn moved(pointer: &Value, operator: &str, distance: Range) -> Value {
    let forward = distance.constant().filter(|_| operator == "+");
    let room = pointer.room.zip(forward).and_then(|(room, forward)| {
        Some(Room { length: room.length.checked_sub(forward).filter(|&left| left > 0)?, ..room })
    });
    let role = if pointer.role == Role::Arguments { Role::Arguments } else { Role::Plain };
    Value {
        taints: pointer.taints.clone(),
        targets: pointer.targets.clone(),
        is_offset: true,
        room,
        role,
        ..Value::default()
    }
}
