//! How a function says that it has failed.
//!
//! A value such as 0 or NULL can as well mean "allowed" or "not on the list". It counts as a failure
//! only if the function returns it when it has failed to get a resource, and never as a result.

use tree_sitter::Node;

use super::counts::is_count;
use super::handlers::{Ending, Handler, alternatives, reports_error};
use super::ownership::acquired;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::{Assignment, Resource};
use crate::fix::code::conditions::{FailureTest, is_null};
use crate::fix::code::library::PRINTERS;
use crate::fix::code::numbers::constant;
use crate::fix::code::types::{Layer, Type};
use crate::fix::code::variables::Variable;
use crate::fix::code::writes::Write;
use crate::fix::refusal::Refusal;
use crate::syntax::{above, bare, is_field, operator, parts, unbracketed, user_of, within};

/// What a function does when it has failed.
pub(in crate::fix) enum Convention<'t> {
    /// End the program with this status. The null pointer would have ended it too.
    Exit(&'t str),
    /// Return this value, after writing to the standard error if `reports` is set.
    Return { value: &'t str, reports: bool },
}

/// A returned value, as far as it matters here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Value<'t> {
    Null,
    Number(i32),
    /// A negated error number, such as `-ENOMEM`.
    Error(&'t str),
    Computed,
}

impl Value<'_> {
    fn is_negative(self) -> bool {
        matches!(self, Self::Number(..0) | Self::Error(_))
    }
}

struct Function<'u, 't> {
    unit: &'u Unit<'t>,
    node: Node<'t>,
    handlers: Vec<Handler<'t>>,
}

/// How `function` is to give up when it cannot get `resource`.
pub(in crate::fix) fn convention<'t>(
    unit: &Unit<'t>,
    function: Node<'t>,
    resource: Resource,
) -> Result<Convention<'t>, Refusal> {
    let function = Function::new(unit, function);
    if function.handlers.iter().any(|handler| handler.ending.is_none()) {
        return Err(Refusal::UnknownConvention);
    }
    let returns = |handler: &Handler<'_>| matches!(handler.ending, Some(Ending::Returns(_)));
    let found = if Some(function.node) != unit.main() && function.handlers.iter().any(returns) {
        function.failure_value(resource)
    } else {
        function.exit_status().map(Convention::Exit)
    };
    found.ok_or(Refusal::UnknownConvention)
}

impl<'u, 't> Function<'u, 't> {
    fn new(unit: &'u Unit<'t>, node: Node<'t>) -> Self {
        Self { unit, node, handlers: Handler::all_in(unit, node) }
    }

    fn returns(&self) -> impl Iterator<Item = Node<'t>> + use<'t> {
        within(self.node).filter(|node| node.kind() == "return_statement").flat_map(parts)
    }

    fn returns_pointer(&self) -> bool {
        Type::declared(self.unit, self.node, self.node.child_by_field_name("declarator"))
            .is_some_and(|found| found.layers.get(1) == Some(&Layer::Pointer))
    }

    fn value(&self, returned: Node<'t>) -> Value<'t> {
        let (unit, node) = (self.unit, unbracketed(returned));
        if is_null(unit, node) && (self.returns_pointer() || unit.text(bare(node)) != "0") {
            return Value::Null;
        }
        if within(node).any(|part| Variable::at(unit, part).is_some()) {
            return Value::Computed;
        }
        let error = unit
            .text(node)
            .strip_prefix("-E")
            .filter(|name| name.chars().all(|letter| letter.is_ascii_uppercase()));
        constant(unit, node)
            .map(Value::Number)
            .or(error.map(Value::Error))
            .unwrap_or(Value::Computed)
    }

    /// The status to end the program with. There is none unless the file is a program, and the
    /// function has no better way.
    fn exit_status(&self) -> Option<&'t str> {
        let unit = self.unit;
        // What a header declares may also be built into a library.
        let is_public =
            unit.syntax.declared_name(self.node).is_none_or(|name| unit.is_in_headers(name));
        // In a child process, `exit` would write the parent's buffers once more.
        let main = unit
            .main()
            .filter(|_| !unit.mentions_any(&["fork", "vfork"]))
            .filter(|&main| !unit.has_exit_handlers() && (self.node == main || !is_public))?;
        if let Some(status) = self.status_of_handlers() {
            return Some(status);
        }
        // A constant among several returns may be its way to fail, or a verdict.
        let may_report_failure = self.returns().count() > 1
            && self.returns().any(|returned| self.value(returned) != Value::Computed);
        if self.node != main && (may_report_failure || self.is_tested_for_null()) {
            return None;
        }
        unit.readable(main).ok()?;
        let main = Self::new(unit, main);
        main.status_of_handlers().or_else(|| main.fails_with_nonzero().then_some("EXIT_FAILURE"))
    }

    /// Whether a caller expects it to return NULL when it fails.
    fn is_tested_for_null(&self) -> bool {
        let (unit, name) = (self.unit, self.unit.syntax.declared_name(self.node));
        let is_tested = |caller: Node<'t>| {
            let mut stored = Assignment::all_in(unit, caller);
            stored.retain(|stored| Some(stored.call.name) == name);
            let branches = within(caller).filter(|node| node.kind() == "if_statement");
            let terms = branches
                .filter_map(|node| node.child_by_field_name("condition"))
                .flat_map(alternatives);
            terms.filter_map(|term| FailureTest::of_pointer(unit, term)).any(|test| {
                unit.syntax.call(test.subject).is_some_and(|call| Some(call.name) == name)
                    || stored.iter().any(|stored| unit.syntax.is_same(stored.target, test.subject))
            })
        };
        self.returns_pointer()
            && unit.functions().filter(|&caller| caller != self.node).any(is_tested)
    }

    /// The status that its first handler ends the program with, other than 0.
    fn status_of_handlers(&self) -> Option<&'t str> {
        let is_main = Some(self.node) == self.unit.main();
        self.handlers.iter().find_map(|handler| {
            let status = match handler.ending? {
                Ending::Exits(status) => status?,
                Ending::Returns(status) if is_main => status?,
                _ => return None,
            };
            matches!(self.value(status), Value::Number(status) if status % 256 != 0)
                .then(|| self.unit.text(unbracketed(status)))
        })
    }

    /// Whether a status other than 0 from this `main` means a failure, and is never the program's
    /// answer.
    fn fails_with_nonzero(&self) -> bool {
        let unit = self.unit;
        let exits =
            within(self.node).filter_map(|node| unit.call_to(&["exit"], node)?.arguments.pop());
        self.returns().chain(exits).all(|status| match self.value(status) {
            Value::Number(0) => true,
            Value::Number(_) => enclosing_if(status).is_some_and(|(condition, branch)| {
                let compares = unit
                    .syntax
                    .calls(condition)
                    .any(|call| call.name.contains("cmp") || unit.signature(&call).is_none());
                let prints = within(branch).any(|node| unit.call_to(&PRINTERS, node).is_some());
                let tests_input = unit.syntax.mentions(condition, "argc")
                    || unit.syntax.calls(condition).next().is_some();
                reports_error(unit, branch) || !compares && (prints || tests_input)
            }),
            _ => false,
        })
    }

    fn failure_value(&self, resource: Resource) -> Option<Convention<'t>> {
        let (unit, is_memory) = (self.unit, resource == Resource::Memory);
        let has_same_kind = self.handlers.iter().any(|handler| handler.is_for_memory == is_memory);
        let precedents = Vec::from_iter(
            self.handlers
                .iter()
                .filter(|handler| !has_same_kind || handler.is_for_memory == is_memory),
        );
        // A `void` function cannot tell its caller, who would go on as if it had done its work.
        let returned = |handler: &&Handler<'t>| match handler.ending {
            Some(Ending::Returns(value)) => value,
            _ => None,
        };
        let values = precedents.iter().map(returned).collect::<Option<Vec<_>>>()?;
        let (spelt, value) = (unit.text(unbracketed(*values.first()?)), self.value(values[0]));
        let reports = precedents.iter().any(|handler| reports_error(unit, handler.branch));
        // A missing file is often no failure at all, unless it is reported as one.
        let is_failure = matches!(value, Value::Error(_))
            || reports && (value == Value::Null || value.is_negative())
            || precedents.iter().any(|handler| handler.is_for_memory);
        // A name such as `ERROR_MEMORY` fits only its own kind of failure.
        let is_general =
            value == Value::Null || !spelt.contains(char::is_alphabetic) || spelt == "false";
        let is_certain = value != Value::Computed
            && values.iter().all(|&other| self.value(other) == value)
            && is_failure
            && (has_same_kind || is_general)
            && self.returns().all(|returned| self.cannot_be_mistaken(returned, value))
            && !self.is_taken_for_true(value);
        is_certain.then_some(Convention::Return { value: spelt, reports })
    }

    /// Whether this return either differs from `failure`, or is a failure too.
    fn cannot_be_mistaken(&self, returned: Node<'t>, failure: Value<'t>) -> bool {
        let unit = self.unit;
        match self.value(returned) {
            Value::Computed if failure == Value::Null => self.is_new_block(returned),
            Value::Computed => failure.is_negative() && is_count(unit, returned, 0),
            value if value != failure => true,
            _ if self.handlers.iter().any(|handler| handler.handles(returned)) => true,
            _ => enclosing_if(returned).is_some_and(|(condition, branch)| {
                let lacks_argument = |term| {
                    FailureTest::of_pointer(unit, term).is_some_and(|test| {
                        test.is_true_on_failure
                            && Variable::at(unit, test.subject)
                                .is_some_and(|found| found.is_parameter())
                    })
                };
                let is_error_value = failure == Value::Null || failure.is_negative();
                reports_error(unit, branch)
                    || is_error_value && alternatives(condition).into_iter().all(lacks_argument)
            }),
        }
    }

    /// Whether it is a variable that is only ever given what the function allocates or opens.
    fn is_new_block(&self, returned: Node<'t>) -> bool {
        let unit = self.unit;
        let variable = Variable::at(unit, bare(returned));
        variable.filter(|found| found.is_private(unit) && !found.is_parameter()).is_some_and(
            |found| {
                found.writes(unit).into_iter().all(|write| match write {
                    Write::Assigned(value) => unit
                        .syntax
                        .call(bare(value))
                        .is_some_and(|call| acquired(unit, &call).is_some()),
                    _ => false,
                })
            },
        )
    }

    /// Whether a caller in this file cannot tell `failure` from a result that means yes.
    fn is_taken_for_true(&self, failure: Value<'t>) -> bool {
        let syntax = self.unit.syntax;
        let means_yes = |returned| {
            let value = self.value(returned);
            matches!(value, Value::Number(1..) | Value::Computed) && value != failure
        };
        let is_condition = |call: Node<'_>| {
            user_of(call).is_some_and(|(user, operand)| {
                is_field(operand, user, "condition") || matches!(operator(user), "!" | "&&" | "||")
            })
        };
        let name = syntax.declared_name(self.node);
        let is_boolean = matches!(syntax.field(self.node, "type"), Some("bool" | "_Bool"));
        !matches!(failure, Value::Null | Value::Number(0))
            && (is_boolean
                || self.returns().any(means_yes)
                    && syntax
                        .calls(syntax.root())
                        .any(|call| Some(call.name) == name && is_condition(call.node)))
    }
}

/// The condition of the nearest `if` around `node`, and the branch of it that holds `node`.
fn enclosing_if(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let is_branch =
        |outer: &Node<'_>| outer.parent().is_some_and(|parent| parent.kind() == "if_statement");
    let branch = above(node).find(is_branch)?;
    Some((branch.parent()?.child_by_field_name("condition")?, branch))
}
