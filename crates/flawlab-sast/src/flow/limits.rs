//! Untrusted numbers that are taken for an index, a size or a divisor, and texts that do not fit.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Room, Type};
use crate::flaw::FlawKind;
use crate::rules::Origin;
use crate::state::{Bound, Facts, Role, Taint, Text, Value};

impl Interpreter<'_> {
    /// A piece of input in the number whose giver is not trusted with its size, and which lacks a fact.
    fn unchecked<'v>(&self, value: &'v Value, fact: Facts) -> Option<&'v Taint> {
        let chosen = value.taints.iter().filter(|taint| {
            !matches!(taint.origin, Origin::WeakRandom | Origin::TemporaryName | Origin::Parameter)
        });
        chosen.min_by_key(|taint| self.state.facts(taint).has(fact))
    }

    pub fn check_index(&mut self, node: usize, array: &Operand, declared: Type, index: &Operand) {
        let Some(taint) = self.unchecked(&index.value, Facts::HAS_UPPER_BOUND) else { return };
        let (range, length) =
            (self.range_of(&index.value), array.value.room.map(|room| room.length));
        // Any other type may be a map. A loop over a buffer of unknown size is usually sound, and so is
        // what a program reads from its own files.
        let is_array = matches!(declared, Type::Array { .. } | Type::Pointer { .. });
        if length.is_none()
            && (!is_array || index.value.role == Role::Counter || taint.origin == Origin::File)
        {
            return;
        }
        let name = self.file.quote(array.node);
        let harm = match (range.high, length) {
            (Bound::Open, _) => format!("is an index into {name} with no upper bound"),
            (Bound::At(high), Some(length)) if high >= length => {
                format!("gives an index of up to {high} into {name}, which has {length} elements")
            }
            _ if range.low == Bound::Open
                || range.reaches_below_zero() && length.is_some() && !array.value.is_offset =>
            {
                format!("is an index into {name} that can be negative")
            }
            _ => return,
        };
        self.report_taint(node, FlawKind::Index, taint, &harm);
    }

    pub fn check_allocation(&mut self, node: usize, size: &Operand) {
        let value = &size.value;
        // Whoever runs a program may ask it for as much memory as they like.
        let is_own_choice = |taint: &&Taint| {
            matches!(taint.origin, Origin::Arguments | Origin::Environment | Origin::Preference)
        };
        let taint =
            self.unchecked(value, Facts::HAS_UPPER_BOUND).filter(|taint| !is_own_choice(taint));
        let range = self.range_of(value);
        let flaw = match (&value.role, range.high) {
            (Role::Counter, _) => None,
            (Role::Product, Bound::Open) => Some((
                FlawKind::WrappingSize,
                "is multiplied into the size of an allocation, with no upper bound",
            )),
            (_, Bound::Open) => {
                Some((FlawKind::Allocation, "is the size of an allocation, with no upper bound"))
            }
            _ if range.low == Bound::Open => Some((
                FlawKind::Allocation,
                "is the size of an allocation, and a negative one becomes huge",
            )),
            _ => None,
        };
        if let Some((taint, (kind, harm))) = taint.zip(flaw) {
            self.report_taint(node, kind, taint, harm);
        }
        // The buffer is made to fit this number, so using the two together is no further flaw.
        self.state.screen(&value.lessons(Facts::HAS_UPPER_BOUND | Facts::HAS_LOWER_BOUND));
    }

    pub fn check_length(&mut self, call: &Call<'_>, length: &Operand, buffer: Option<&Operand>) {
        let (value, room) = (&length.value, buffer.and_then(|buffer| buffer.value.room));
        if let (Role::Length { of, is_exact: true }, Some(buffer)) = (&value.role, buffer) {
            let is_destination = !call.name.contains("write")
                && call.at(1).is_some_and(|first| first.node == buffer.node);
            if is_destination {
                self.check_fit(call.node, buffer, &Value::bytes(of.clone()));
            }
        }
        let Some(taint) = self.unchecked(value, Facts::HAS_UPPER_BOUND) else { return };
        let (range, name) = (self.range_of(value), call.name);
        let harm = match (range.high, room.and_then(Room::bytes)) {
            _ if value.role == Role::Counter => return,
            (_, None) if taint.origin == Origin::File => return,
            (Bound::Open, _) => format!("is the length in `{name}`, with no upper bound"),
            (Bound::At(high), Some(bytes)) if high > bytes => {
                format!("gives `{name}` a length of up to {high} for a buffer of {bytes} bytes")
            }
            _ if range.reaches_below_zero() => {
                format!("is the length in `{name}`, and a negative one becomes huge")
            }
            _ => return,
        };
        self.report_taint(call.node, FlawKind::Length, taint, &harm);
    }

    pub fn check_divisor(&mut self, node: usize, divisor: &Operand) {
        let value = &divisor.value;
        let Some(taint) = self.unchecked(value, Facts::NOT_ZERO) else { return };
        let range = self.range_of(value);
        let is_known = range.low != Bound::Unknown && range.high != Bound::Unknown;
        let is_whole_number =
            matches!(self.static_type(divisor.node), Type::Integer(_)) && !self.has_fraction(node);
        let can_be_zero =
            is_known && range.allows(0) && !self.state.facts(taint).has(Facts::NOT_ZERO);
        if can_be_zero
            && is_whole_number
            && value.role != Role::Counter
            && taint.origin != Origin::File
        {
            self.report_taint(node, FlawKind::Divisor, taint, "is a divisor that can be 0");
        }
    }

    /// Whether the dividend may be a floating-point number, which a division by 0 does not trouble.
    fn has_fraction(&mut self, division: usize) -> bool {
        let tree = self.tree;
        let Some(dividend) = tree.field(division, "left") else { return false };
        let is_fraction = |this: &mut Self, node: usize| match tree.kind(node) {
            "number_literal" => tree.text(node).contains('.'),
            "primitive_type" => matches!(tree.text(node), "float" | "double"),
            "identifier" => this.static_type(node) == Type::Float,
            _ => false,
        };
        (dividend..tree.syntax[dividend].end).any(|node| is_fraction(self, node))
    }

    /// Reports an untrusted text that is copied, with no limit, to a buffer that it can outgrow.
    pub fn check_fit(&mut self, node: usize, buffer: &Operand, text: &Value) {
        let Some(room) = buffer.value.room else { return };
        let known = text.text.as_ref().map_or(0, Text::known_length);
        let too_long = text.taints.iter().find(|taint| {
            !matches!(taint.origin, Origin::WeakRandom | Origin::TemporaryName)
                && match self.state.longest(taint) {
                    Bound::Open => true,
                    Bound::At(longest) => longest.saturating_add(known) >= room.length,
                    Bound::Unknown => false,
                }
        });
        if let Some(taint) = too_long {
            let harm = format!(
                "can be too long for {}, which has {} elements",
                self.file.quote(buffer.node),
                room.length
            );
            self.report_taint(node, FlawKind::UnboundedCopy, taint, &harm);
        }
    }
}
