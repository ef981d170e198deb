//! Decides what a call means: a rule, a function of the file, or something unknown.

use std::num::NonZeroUsize;

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Forwarded, Syntax, Wrapper};
use crate::state::{Facts, Role, StepKind, Value};

impl Interpreter<'_> {
    pub fn call(&mut self, node: usize) -> Option<Value> {
        let (tree, callee) = (self.tree, self.tree.bare(self.tree.field(node, "function")?));
        let mut name = tree.last_name(callee).unwrap_or_default().to_owned();
        let mut object = None;
        if tree.kind(callee) == "field_expression" {
            object = Some(self.operand(tree.field(callee, "argument")?));
            name.insert(0, '.');
        } else if let Some(cell) = self.plain_location(callee).map(|location| location.cells[0])
            && let Role::Function(function) = self.read(cell).role
        {
            name = tree.text(function).to_owned();
        } else if let Some(written) = tree.last_name(callee) {
            name = self.file.macros.alias(written).to_owned();
        }
        let mut arguments =
            Vec::from_iter(tree.arguments(node).into_iter().map(|argument| self.operand(argument)));
        if let Some(wrapper) = self.file.macros.wrapper(&name) {
            (name, arguments) =
                (wrapper.function.to_owned(), self.forwarded(wrapper, callee, &arguments));
        }
        Some(self.run_call(&Call { node, callee, name: &name, object, arguments }))
    }

    /// The arguments of the call that a macro wraps.
    fn forwarded(&mut self, wrapper: &Wrapper<'_>, name: usize, given: &[Operand]) -> Vec<Operand> {
        let mut arguments = Vec::new();
        for argument in &wrapper.arguments {
            match argument {
                Forwarded::Argument(index) => arguments.extend(given.get(*index).cloned()),
                Forwarded::Rest(index) => arguments.extend(given.iter().skip(*index).cloned()),
                Forwarded::Other(tokens) => {
                    let text = self.file.macros.string(tokens);
                    let value = text.map(|text| self.literal(&text, self.file.start(name)));
                    arguments.push(Operand { node: name, value: value.unwrap_or_default() });
                }
            }
        }
        arguments
    }

    pub fn run_call(&mut self, call: &Call<'_>) -> Value {
        let (rules, name) = (self.rules, call.name);
        // A user's rule names a method as it names a function.
        let plain_name = name.trim_start_matches('.');
        if name != plain_name && rules.is_added(plain_name) {
            return self.run_call(&Call {
                name: plain_name,
                object: None,
                arguments: call.arguments.clone(),
                ..*call
            });
        }
        let is_foreign = self.tree.text(call.callee).starts_with("std::")
            || rules.knows(name) && name != plain_name;
        let own =
            self.file.function_named(plain_name, call.arguments.len()).filter(|_| !is_foreign);
        if let Some(function) = own.filter(|_| !rules.is_added(name)) {
            let result = self.call_local(call, function);
            for argument in call.arguments.iter().filter(|argument| argument.value.room.is_some()) {
                let contents = self.contents(&argument.value);
                self.check_stored_secret(argument.node, &contents, true);
            }
            return result;
        }
        if !rules.knows(name) || matches!(name, "printf" | "puts") {
            self.check_statements(call);
        }
        if !rules.knows(name) {
            let result = self.call_unknown(call);
            return self.with_result_role(call, result);
        }
        for sink in rules.sinks.all(name) {
            self.check_sink(call, sink);
        }
        self.check_written_password(call);
        let mut result = rules.effects.first(name).and_then(|effect| self.apply(call, effect));
        for source in rules.sources.all(name) {
            result = self.read_source(call, source).or(result);
        }
        for sanitizer in rules.sanitizers.all(name) {
            let kinds = sanitizer.kinds.iter().map(|&kind| Facts::safe_for(kind));
            let facts = kinds.reduce(|one, other| one | other).unwrap_or(Facts::ALL);
            result =
                self.sanitize(call, sanitizer.argument.map(NonZeroUsize::get), facts).or(result);
        }
        self.with_result_role(call, result.unwrap_or_default())
    }

    fn with_result_role(&self, call: &Call<'_>, mut result: Value) -> Value {
        let can_fail = self.rules.results.all(call.name).any(|rule| rule.fails_with.is_some());
        if can_fail && result.role == Role::Plain {
            result.role = Role::Result(call.callee);
        }
        result
    }

    /// Makes an argument safe, or else gives a result that is a safe copy of the arguments. The data
    /// stays untrusted for the other kinds of sink.
    fn sanitize(
        &mut self,
        call: &Call<'_>,
        argument: Option<usize>,
        facts: Facts,
    ) -> Option<Value> {
        if let Some(safe) = call.at(argument) {
            let lessons = [safe.value.lessons(facts), self.contents(&safe.value).lessons(facts)];
            self.state.learn(&lessons.concat());
            self.forget_text(safe);
            return None;
        }
        let mut copy = Value::bytes(Vec::new());
        for operand in call.object.iter().chain(&call.arguments) {
            self.contents(&operand.value)
                .taints
                .into_iter()
                .for_each(|taint| copy.add_taint(taint));
        }
        Some(self.new_buffer(
            call.node,
            copy.with_facts(facts).with_step(call.callee, StepKind::Returned),
        ))
    }
}
