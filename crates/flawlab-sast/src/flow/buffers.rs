//! Making buffers, and copying text into them.

use super::formats::{Piece, pieces};
use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Room, Syntax};
use crate::rules::{Action, Effect, Origin, SinkKind};
use crate::state::{Bound, Facts, Place, StepKind, Text, Value, concatenate};

impl Interpreter<'_> {
    /// A pointer to a buffer that `node` makes, with these contents.
    pub fn new_buffer(&mut self, node: usize, contents: Value) -> Value {
        let cell = self.cells.cell(Place::Made(node));
        self.write(cell, contents);
        Value::pointer(cell)
    }

    pub fn allocation(&mut self, node: usize, room: Option<Room>) -> Value {
        let cell = self.cells.cell(Place::Made(node));
        self.write(cell, Value::default());
        self.state.forget(cell);
        Value { room, ..Value::pointer(cell) }
    }

    /// The value of `new T[length]`.
    pub fn allocate_array(&mut self, node: usize) -> Option<Value> {
        let tree = self.tree;
        let Some(declarator) = tree.field(node, "declarator") else {
            tree.arguments(node).into_iter().for_each(|argument| _ = self.evaluate(argument));
            return Some(self.allocation(node, None));
        };
        let length = self.operand(tree.field(declarator, "length")?);
        self.check_allocation(node, &length);
        let width = self.described_type(tree.field(node, "type")?).bytes();
        Some(
            self.allocation(
                node,
                length.value.range.constant().map(|length| Room { length, width }),
            ),
        )
    }

    /// Writes a text to a buffer. A pointer past the buffer's start adds to what is there.
    pub fn fill(&mut self, buffer: &Operand, contents: Value) {
        let contents = self.state.settled(contents).with_step(buffer.node, StepKind::Stored);
        self.check_stored_secret(buffer.node, &contents, true);
        for &cell in &buffer.value.targets {
            if buffer.value.is_offset {
                let whole = concatenate(vec![self.read(cell), contents.clone()]);
                self.state.set(cell, whole.cut_to(Bound::Unknown));
            } else if buffer.value.targets.len() == 1 {
                self.write(cell, contents.clone());
            } else {
                self.write_part(cell, &contents);
            }
        }
    }

    /// Does what `strcpy`, `strcat`, `sprintf` and their like do.
    pub fn copy(&mut self, call: &Call<'_>, effect: &Effect) -> Option<Value> {
        let (to, from) = (call.at(effect.to), call.at(effect.from)?);
        let mut text = match effect.does {
            Action::Print | Action::PrintNew => self.print(from, call.after(effect.from?)),
            Action::PrintList => {
                let printed = self.cells.cell(Place::Printed(self.function().node));
                self.read(printed)
            }
            _ => self.contents(&from.value),
        };
        if let Some(size) = call.at(effect.size) {
            let size = self
                .range_of(&size.value)
                .high
                .value()
                .map_or(Bound::Unknown, |size| Bound::At(size.saturating_sub(1)));
            let known = Bound::At(text.text.as_ref().map_or(0, Text::known_length));
            text = text.cut_to(size.with(known, i64::checked_sub));
        }
        if effect.does == Action::Append {
            text = concatenate(vec![self.contents(&to?.value).cut_to(Bound::Unknown), text]);
        }
        if effect.does == Action::Resolve {
            text = self
                .state
                .settled(Value { text: None, ..text })
                .with_facts(Facts::RESOLVED)
                .cut_to(Bound::Unknown);
        }
        let Some(to) = to.filter(|to| to.value.range.constant() != Some(0)) else {
            let text = self.state.settled(text);
            return Some(self.new_buffer(call.node, text.with_step(call.node, StepKind::Stored)));
        };
        if effect.does == Action::PrintNew {
            let pointer = self.new_buffer(call.node, text.with_step(to.node, StepKind::Stored));
            to.value.targets.iter().for_each(|&cell| self.write(cell, pointer.clone()));
            return None;
        }
        if effect.size.is_none() {
            self.check_fit(call.node, to, &text);
        }
        self.fill(to, text);
        (!matches!(effect.does, Action::Print | Action::PrintList)).then(|| to.value.clone())
    }

    /// The text that a format gives with these arguments.
    pub fn print(&mut self, format: &Operand, arguments: &[Operand]) -> Value {
        let format = self.contents(&format.value);
        let Some(Text { pattern, start }) =
            format.text.clone().filter(|text| text.constant().is_some())
        else {
            // Any argument may be printed as a text, in a place that is not known.
            let texts = arguments
                .iter()
                .map(|argument| &argument.value)
                .filter(|value| !value.targets.is_empty());
            let texts =
                Vec::from_iter(texts.map(|text| self.contents(text).cut_to(Bound::Unknown)));
            return Value {
                text: None,
                ..concatenate([vec![Value::bytes(format.taints)], texts].concat())
            };
        };
        let (mut printed, mut arguments) = (Vec::new(), arguments.iter());
        for piece in pieces(&pattern) {
            let conversion = match piece {
                Piece::Literal(text) => {
                    printed.push(Value {
                        text: Some(Text { pattern: text.into(), start }),
                        ..Value::default()
                    });
                    continue;
                }
                Piece::Conversion(conversion) => conversion,
            };
            let value = arguments
                .nth(conversion.stars)
                .map(|argument| argument.value.clone())
                .unwrap_or_default();
            printed.push(match conversion.letter {
                's' | 'S' | 'q' | 'Q' | 'w' => {
                    let mut text = self.contents(&value);
                    if let Some(precision) = conversion.precision {
                        text = text.cut_to(precision);
                    }
                    // The last three are SQLite's, which quote the text.
                    let is_quoted = !conversion.letter.eq_ignore_ascii_case(&'s');
                    text.with_facts(if is_quoted {
                        Facts::safe_for(SinkKind::Sql)
                    } else {
                        Facts::NONE
                    })
                }
                // Digits do no harm, but they are as easy to guess as their number.
                _ => Value::bytes(
                    value
                        .taints
                        .into_iter()
                        .filter(|taint| taint.origin == Origin::WeakRandom)
                        .collect(),
                ),
            });
        }
        concatenate(printed)
    }
}
