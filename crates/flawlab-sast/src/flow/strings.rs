//! The strings and streams of C++.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Syntax, Type};
use crate::state::{Bound, Facts, Text, Value, concatenate};

impl Interpreter<'_> {
    /// The value of `a + b`, `a / b`, `a << b` or `a >> b`, unless its operands are numbers.
    pub fn string_operator(&mut self, node: usize) -> Option<Value> {
        let (tree, operator) = (self.tree, self.tree.operator(node));
        // A chain is looked at once, from its top.
        let is_inner = tree.is(node, "left") && tree.operator(tree.parent(node)) == operator;
        if is_inner || !matches!(operator, "+" | "/" | "<<" | ">>") {
            return None;
        }
        let (mut first, mut operands) = (node, Vec::new());
        while tree.kind(first) == "binary_expression" && tree.operator(first) == operator {
            operands.push(tree.field(first, "right")?);
            first = tree.field(first, "left")?;
        }
        operands.push(first);
        operands.reverse();
        let is_stdin = matches!(tree.last_name(first), Some("cin" | "wcin"));
        let is_stream = self.static_type(first) == Type::String;
        match operator {
            ">>" if is_stdin || is_stream || self.static_type(first) == Type::FileStream => {
                let stream = self.operand(first);
                operands[1..].iter().for_each(|&target| self.extract(&stream, target));
                Some(Value::default())
            }
            "<<" if is_stream => {
                let operands =
                    Vec::from_iter(operands.into_iter().map(|operand| self.operand(operand)));
                let (location, whole) = (
                    self.locate(first),
                    self.joined_strings(node, &Vec::from_iter(&operands), "+"),
                );
                Some(self.store(first, &location, whole))
            }
            "+" | "/" if operands.iter().any(|&operand| self.is_string(operand)) => {
                let operands =
                    Vec::from_iter(operands.into_iter().map(|operand| self.operand(operand)));
                Some(self.joined_strings(node, &Vec::from_iter(&operands), operator))
            }
            _ => None,
        }
    }

    fn is_string(&mut self, node: usize) -> bool {
        let tree = self.tree;
        let called = tree.field(node, "function").and_then(|callee| tree.last_name(callee));
        self.static_type(node) == Type::String
            || matches!(called, Some("string" | "to_string" | "path" | "str" | "substr"))
            // No pointer is added to a literal, so the other operand is a string.
            || tree.kind(node) == "string_literal" && tree.is(node, "right")
    }

    /// A new string of these, which `/` joins as the parts of a path.
    pub fn joined_strings(&mut self, node: usize, operands: &[&Operand], operator: &str) -> Value {
        let mut pieces = Vec::new();
        for operand in operands {
            if operator == "/" && !pieces.is_empty() {
                pieces.push(self.constant('/', node));
            }
            let is_character = self.tree.kind(operand.node) == "char_literal";
            let code = operand.value.range.constant().filter(|_| is_character);
            pieces.push(match code.and_then(|code| char::from_u32(code.try_into().ok()?)) {
                Some(character) => self.constant(character, operand.node),
                None => self.contents(&operand.value),
            });
        }
        let whole = self.state.settled(concatenate(pieces));
        self.new_buffer(node, whole)
    }

    /// Does what `std::format` does.
    pub fn format(&mut self, call: &Call<'_>) -> Option<Value> {
        let format = self.contents(&call.at(1)?.value);
        let mut parts = format.constant_text()?.split('{');
        let mut pieces = vec![self.constant(parts.next()?, call.node)];
        for (part, argument) in parts.zip(call.after(1)) {
            pieces.push(self.contents(&argument.value));
            pieces.push(self.constant(part.split_once('}')?.1, call.node));
        }
        let whole = self.state.settled(concatenate(pieces));
        Some(self.new_buffer(call.node, whole))
    }

    fn constant(&self, text: impl ToString, node: usize) -> Value {
        let text = Text { pattern: text.to_string().into(), start: self.file.start(node) };
        Value { text: Some(text), ..Value::default() }
    }

    /// Does what `append` and `push_back` do.
    pub fn extend(&mut self, call: &Call<'_>) -> Option<Value> {
        let (object, added) = (call.object.as_ref()?, call.at(1)?);
        if self.static_type(object.node) != Type::String {
            object.value.targets.iter().for_each(|&cell| self.write_part(cell, &added.value));
            return None;
        }
        let whole = self.joined_strings(call.node, &[object, added], "+");
        let location = self.plain_location(object.node)?;
        Some(self.store(object.node, &location, whole))
    }

    /// Reads from a stream into the variable at `target`.
    pub fn extract(&mut self, stream: &Operand, target: usize) {
        let input = match self.static_type(stream.node) {
            Type::String => Value::bytes(self.contents(&stream.value).taints),
            _ => self.new_input(self.origin_of_stream(stream), target, Bound::Open),
        };
        let location = self.locate(target);
        match location.declared {
            Type::Array { .. } | Type::Pointer { .. } => {
                let buffer = Operand { node: target, value: self.load(&location) };
                self.check_fit(target, &buffer, &input);
                self.fill(&buffer, input);
            }
            Type::Integer(integer) if integer.bytes > 1 => {
                _ = self.store(target, &location, input.with_facts(Facts::HARMLESS))
            }
            Type::String => _ = self.store(target, &location, input),
            Type::Integer(_) | Type::Float | Type::FileStream | Type::Unknown => {
                _ = self.store(target, &location, Value::default())
            }
        }
    }
}
