//! Does what `rules/library.toml` says that a function does.

use super::interpreter::{Call, Interpreter};
use crate::file::{Integer, Room, Type};
use crate::rules::{Action, Effect};
use crate::state::{Bound, Facts, Place, Range, Role, StepKind, Value};

impl Interpreter<'_> {
    /// Gives the result of the call, if anything is known of it.
    pub fn apply(&mut self, call: &Call<'_>, effect: &Effect) -> Option<Value> {
        let from = call.at(effect.from);
        match effect.does {
            Action::Copy
            | Action::Append
            | Action::Print
            | Action::PrintNew
            | Action::PrintList
            | Action::Resolve => self.copy(call, effect),
            Action::Clear => {
                let buffer = call.at(effect.to)?;
                let empty = self.literal("", 0);
                let contents = self.contents(&empty);
                let is_zero = call.at(2).is_none_or(|byte| {
                    call.arguments.len() < 3 || byte.value.range.constant() == Some(0)
                });
                self.fill(buffer, if is_zero { contents } else { Value::default() });
                None
            }
            Action::ScanStdin | Action::ScanStream | Action::ScanText => self.scan(call, effect),
            Action::Format => self.format(call),
            Action::Split => self.split(call),
            Action::Extend => self.extend(call),
            Action::ParseSigned => Some(self.parse(call, &from?.value, Range::OPEN)),
            Action::ParseUnsigned => {
                let range = Range { low: Bound::At(0), high: Bound::Open };
                Some(Value { is_unsigned: true, ..self.parse(call, &from?.value, range) })
            }
            Action::ParseShort => {
                let short = Type::Integer(Integer { bytes: 2, is_signed: false });
                Some(self.parse(call, &from?.value, Range::OPEN).converted(short))
            }
            Action::Absolute => {
                let value = from?.value.clone();
                let high =
                    if value.range.low == Bound::Open { Bound::Open } else { value.range.high };
                Some(Value { range: Range { low: Bound::At(0), high }, ..value })
                    .filter(Value::is_tainted)
            }
            Action::Measure => {
                let of = self.contents(&from?.value).taints;
                let role =
                    if of.is_empty() { Role::Plain } else { Role::Length { of, is_exact: true } };
                Some(Value { role, is_unsigned: true, ..Value::within(Range::NOT_NEGATIVE) })
            }
            Action::Pass => Some(from?.value.clone()),
            Action::Allocate => {
                let count = from.map_or(Some(1), |count| count.value.range.constant());
                let bytes = call.at(effect.size)?.value.range.constant().zip(count);
                let bytes = bytes.and_then(|(size, count)| size.checked_mul(count));
                Some(
                    self.allocation(call.node, bytes.map(|length| Room { length, width: Some(1) })),
                )
            }
            Action::Connect => Some(Value { role: Role::Socket, ..Value::default() }),
            Action::Compare
            | Action::CompareStart
            | Action::Search
            | Action::SearchLast
            | Action::SearchAny
            | Action::Find
            | Action::FindAny
            | Action::Validate
            | Action::Classify => self.check_text(call, effect.does, effect.from?),
            Action::CheckFile | Action::OpenFile | Action::ChangeFile => {
                self.touch_file(call, effect.does, from?);
                None
            }
            Action::Nothing => None,
        }
    }

    /// The number that a text holds, or that some bytes stand for.
    fn parse(&mut self, call: &Call<'_>, text: &Value, range: Range) -> Value {
        // The call can also store where the number ends.
        if let Some(end) = call.at(2).filter(|_| call.name.contains("to")) {
            end.value.targets.iter().for_each(|&cell| self.write(cell, Value::default()));
            // That is asked for in order to test that the text is only a number.
            if !end.value.targets.is_empty() {
                let text = self.contents(text);
                self.state.screen(&text.lessons(Facts::HARMLESS));
            }
        }
        let mut taints = self.contents(text).taints;
        if taints.is_empty() {
            return Value::default();
        }
        for taint in &mut taints {
            // A text that equals a known one gives no surprising number.
            let is_known = self.state.facts(taint).has(Facts::ALL - Facts::SHORT);
            taint.id = taint.id.part(self.tree.text(call.node));
            taint.facts = if is_known { Facts::ALL } else { Facts::HARMLESS };
            self.state.checks(taint.id);
        }
        Value { taints, range, ..Value::default() }.with_step(call.node, StepKind::Stored)
    }

    /// `strtok` gives the next word of the text that it was last given.
    fn split(&mut self, call: &Call<'_>) -> Option<Value> {
        let (text, rest) = (call.at(1)?, self.cells.cell(Place::Global("strtok")));
        if text.value.range.constant() != Some(0) {
            let contents = self.contents(&text.value);
            self.write(rest, Value::bytes(contents.taints));
        }
        let separators = self.contents(&call.at(2)?.value);
        let word = self.read(rest);
        let mut word = self.state.settled(word);
        for taint in &mut word.taints {
            taint.id = taint.id.part(call.node);
            taint.facts |= Facts::without(separators.constant_text().unwrap_or_default());
            *self.state.checks(taint.id) = Default::default();
        }
        Some(self.new_buffer(call.node, word))
    }
}
