//! What a local variable holds at each statement, over all the paths that lead there.

use std::collections::HashMap;

use tree_sitter::Node;

use super::DEEPEST_CALL;
use super::escapes::Escapes;
use super::state::State;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::Resource;
use crate::fix::code::conditions::{FailureTest, is_endless, is_null};
use crate::fix::code::library::EXITS;
use crate::fix::code::numbers::constant;
use crate::fix::code::readable::has_no_jumps;
use crate::fix::code::types::Type;
use crate::fix::code::variables::Variable;
use crate::fix::code::writes::Write;
use crate::fix::refusal::Refusal;
use crate::syntax::{Call, bare, operator, parts, unbracketed, within};

/// What one local variable holds throughout its function.
pub(in crate::fix) struct Ownership<'t> {
    pub variable: Variable<'t>,
    pub resource: Resource,
    /// The other local variables that may point into the resource.
    pub aliases: Vec<Variable<'t>>,
    /// The state before each statement, by the id of its node.
    before: HashMap<usize, State>,
    /// The state once a `return` has computed its value, or at the closing brace of a block, by the
    /// id of that node.
    leaving: HashMap<usize, State>,
}

impl<'t> Ownership<'t> {
    pub(in crate::fix) fn of(
        unit: &Unit<'t>,
        variable: Variable<'t>,
        resource: Resource,
    ) -> Result<Self, Refusal> {
        Self::at_depth(unit, variable, resource, 0)
    }

    fn at_depth(
        unit: &Unit<'t>,
        variable: Variable<'t>,
        resource: Resource,
        depth: u32,
    ) -> Result<Self, Refusal> {
        // Releasing through a pointer to `const` would draw a warning.
        let has_fit_type = Type::of_variable(unit, variable).is_some_and(|found| {
            let is_const = |part: &Node<'_>| part.kind() == "type_qualifier";
            let is_qualified = variable.is_declared_with(unit, "const")
                || found.base.parent().is_some_and(|typedef| parts(typedef).iter().any(is_const));
            let is_int = found.is_number() && unit.text(found.base) == "int";
            !is_qualified && if resource.is_descriptor() { is_int } else { found.is_pointer() }
        });
        let function = variable.function.filter(|_| has_fit_type && !variable.is_parameter());
        let function = function.ok_or(Refusal::NotOwned)?;
        has_no_jumps(function)?;
        // A `case` can be entered past the declaration.
        if variable.declaration.parent().is_some_and(|scope| scope.kind() == "case_statement") {
            return Err(Refusal::UnknownShape);
        }
        let escapes = Escapes::of(unit, variable, resource, depth).ok_or(Refusal::NotOwned)?;
        let aliases = escapes.aliases.clone();
        let found =
            Self { variable, resource, aliases, before: HashMap::new(), leaving: HashMap::new() };
        let mut walk = Walk {
            unit,
            found,
            escapes,
            depth,
            loop_starts: HashMap::new(),
            jumps: Jumps::default(),
        };
        walk.optional_statement(function.child_by_field_name("body"), State::INVALID);
        Ok(walk.found)
    }

    pub(in crate::fix) fn before(&self, statement: Node<'_>) -> State {
        self.before.get(&statement.id()).copied().unwrap_or_default()
    }

    /// The state with which `exit` is left. It is a `return` or a block.
    pub(in crate::fix) fn leaving(&self, exit: Node<'_>) -> State {
        self.leaving.get(&exit.id()).copied().unwrap_or_default()
    }
}

/// What a call gives its caller to own: it is to the C library, or to a function of this file that
/// returns only NULL or memory that nothing else can reach.
pub(in crate::fix) fn acquired<'t>(unit: &Unit<'t>, call: &Call<'t>) -> Option<Resource> {
    acquired_at_depth(unit, call, 0)
}

fn acquired_at_depth<'t>(unit: &Unit<'t>, call: &Call<'t>, depth: u32) -> Option<Resource> {
    if let Some(resource) = Resource::of(unit, call) {
        return Some(resource);
    }
    let callee = unit.callee(call).filter(|_| depth < DEEPEST_CALL)?;
    let returns = Vec::from_iter(within(callee).filter(|node| node.kind() == "return_statement"));
    let is_fresh = |exit: &Node<'t>| {
        let Some(value) = parts(*exit).pop().map(bare) else { return false };
        match (unit.syntax.call(value), Variable::at(unit, value)) {
            (Some(call), _) => {
                call.name != "realloc"
                    && acquired_at_depth(unit, &call, depth + 1) == Some(Resource::Memory)
            }
            (_, Some(variable)) => Ownership::at_depth(unit, variable, Resource::Memory, depth + 1)
                .is_ok_and(|found| !found.before(*exit).has(State::INVALID | State::UNKNOWN)),
            _ => false,
        }
    };
    let mut values = returns
        .iter()
        .filter(|&&exit| !parts(exit).iter().any(|&value| is_null(unit, value)))
        .peekable();
    (values.peek().is_some() && values.all(is_fresh)).then_some(Resource::Memory)
}

/// The states with which the innermost loop or `switch` is left or continued.
#[derive(Default, Clone, Copy)]
struct Jumps {
    breaking: State,
    continuing: State,
}

/// The data-flow analysis that fills in an [`Ownership`].
struct Walk<'u, 't> {
    unit: &'u Unit<'t>,
    found: Ownership<'t>,
    escapes: Escapes<'t>,
    depth: u32,
    /// The state at the top of each loop so far. Starting from it keeps nested loops quick.
    loop_starts: HashMap<usize, State>,
    jumps: Jumps,
}

impl<'t> Walk<'_, 't> {
    fn optional_statement(&mut self, statement: Option<Node<'t>>, state: State) -> State {
        statement.map_or(state, |statement| self.statement(statement, state))
    }

    /// Returns the state with which the next statement is reached.
    fn statement(&mut self, node: Node<'t>, state: State) -> State {
        *self.found.before.entry(node.id()).or_default() |= state;
        let child = |name| node.child_by_field_name(name);
        match node.kind() {
            "compound_statement" | "else_clause" | "case_statement" => {
                let end =
                    parts(node).into_iter().fold(state, |state, part| self.statement(part, state));
                *self.found.leaving.entry(node.id()).or_default() |= end;
                end
            }
            "if_statement" => {
                let (yes, no) = self.branches(child("condition"), state);
                self.optional_statement(child("consequence"), yes)
                    | self.optional_statement(child("alternative"), no)
            }
            "while_statement" | "for_statement" | "do_statement" => self.repeat(node, state),
            "switch_statement" => self.switch(node, state),
            "return_statement" => {
                let end = self.expression(node, state);
                *self.found.leaving.entry(node.id()).or_default() |= end;
                State::UNREACHED
            }
            "break_statement" => {
                self.jumps.breaking |= state;
                State::UNREACHED
            }
            "continue_statement" => {
                self.jumps.continuing |= state;
                State::UNREACHED
            }
            _ => self.expression(node, state),
        }
    }

    fn repeat(&mut self, node: Node<'t>, state: State) -> State {
        let child = |name| node.child_by_field_name(name);
        let outer = std::mem::take(&mut self.jumps);
        let mut start = self.optional_statement(child("initializer"), state)
            | self.loop_starts.get(&node.id()).copied().unwrap_or_default();
        let tests_first = node.kind() != "do_statement";
        let finished = loop {
            let (entered, skipped) = if tests_first {
                self.branches(child("condition"), start)
            } else {
                (start, State::UNREACHED)
            };
            let end = self.optional_statement(child("body"), entered) | self.jumps.continuing;
            let (again, finished) = if tests_first {
                (self.optional_statement(child("update"), end), skipped)
            } else {
                self.branches(child("condition"), end)
            };
            if start | again == start {
                break finished;
            }
            start |= again;
        };
        self.loop_starts.insert(node.id(), start);
        let broken = std::mem::replace(&mut self.jumps, outer).breaking;
        if is_endless(self.unit, node) { broken } else { broken | finished }
    }

    fn switch(&mut self, node: Node<'t>, state: State) -> State {
        let entered = self.optional_statement(node.child_by_field_name("condition"), state);
        let outer = std::mem::take(&mut self.jumps.breaking);
        let cases = node.child_by_field_name("body").map(parts).unwrap_or_default();
        let has_default = cases.iter().any(|case| {
            case.kind() == "case_statement" && case.child_by_field_name("value").is_none()
        });
        let end = cases
            .into_iter()
            .fold(State::UNREACHED, |state, case| self.statement(case, state | entered));
        let unmatched = if has_default { State::UNREACHED } else { entered };
        end | unmatched | std::mem::replace(&mut self.jumps.breaking, outer)
    }

    /// The states in which a condition is true, and in which it is false.
    fn branches(&mut self, condition: Option<Node<'t>>, state: State) -> (State, State) {
        let Some(node) = condition.map(unbracketed) else { return (state, state) };
        let child = |name| node.child_by_field_name(name);
        match operator(node) {
            "!" => {
                let (yes, no) = self.branches(child("argument"), state);
                return (no, yes);
            }
            "&&" | "and" => {
                let (first, failed) = self.branches(child("left"), state);
                let (yes, no) = self.branches(child("right"), first);
                return (yes, failed | no);
            }
            "||" | "or" => {
                let (passed, first) = self.branches(child("left"), state);
                let (yes, no) = self.branches(child("right"), first);
                return (passed | yes, no);
            }
            _ => {}
        }
        let state = self.expression(node, state);
        let test = if self.found.resource.is_descriptor() {
            FailureTest::of_descriptor(self.unit, node)
        } else {
            FailureTest::of_pointer(self.unit, node)
        };
        let (failed, succeeded) = (state.without(State::OWNED), state.without(State::NULL));
        match test.filter(|test| self.is_variable(test.subject)) {
            Some(test) if test.is_true_on_failure => (failed, succeeded),
            Some(_) => (succeeded, failed),
            None => (state, state),
        }
    }

    fn is_variable(&self, node: Node<'t>) -> bool {
        self.unit.text(unbracketed(node)) == self.found.variable.name
            && Variable::at(self.unit, node) == Some(self.found.variable)
    }

    fn expression(&mut self, node: Node<'t>, state: State) -> State {
        let (unit, child) = (self.unit, |name| node.child_by_field_name(name));
        if state == State::UNREACHED {
            return state;
        }
        if node == self.found.variable.declarator {
            return child("value")
                .map_or(State::INVALID, |value| self.assigned(value, State::INVALID));
        }
        match (node.kind(), operator(node)) {
            ("sizeof_expression", _) => state,
            ("identifier", _) if self.is_variable(node) && Write::at(unit, node).is_some() => {
                State::UNKNOWN
            }
            ("identifier", _) => self.after_use(node, state),
            ("binary_expression", "&&" | "||" | "and" | "or") => {
                let (yes, no) = self.branches(Some(node), state);
                yes | no
            }
            ("conditional_expression", _) => {
                let (yes, no) = self.branches(child("condition"), state);
                self.optional_statement(child("consequence"), yes)
                    | self.optional_statement(child("alternative"), no)
            }
            ("assignment_expression", "=")
                if let (Some(left), Some(right)) = (child("left"), child("right"))
                    && self.is_variable(left) =>
            {
                let assigned = self.assigned(right, state);
                self.after_use(unbracketed(left), assigned)
            }
            ("call_expression", _) if self.is_release(node) => {
                state.replacing(State::OWNED, State::INVALID)
            }
            ("call_expression", _) if unit.call_to(&EXITS, node).is_some() => State::UNREACHED,
            (kind, _) => {
                let after =
                    parts(node).into_iter().fold(state, |state, part| self.expression(part, state));
                // A macro such as `assert` may leave its arguments out.
                if kind == "call_expression" && !unit.calls_function(node) {
                    after | state
                } else {
                    after
                }
            }
        }
    }

    fn after_use(&self, name: Node<'t>, state: State) -> State {
        if self.escapes.places.contains(&name.id()) {
            state.replacing(State::OWNED, State::UNKNOWN)
        } else {
            state
        }
    }

    fn is_release(&self, node: Node<'t>) -> bool {
        let call = self.unit.call_to(self.found.resource.releaser().as_slice(), node);
        call.is_some_and(
            |call| matches!(call.arguments[..], [only] if self.is_variable(bare(only))),
        )
    }

    /// The state after `value` is stored in the variable.
    fn assigned(&self, value: Node<'t>, state: State) -> State {
        let (unit, resource) = (self.unit, self.found.resource);
        let is_nothing = if resource.is_descriptor() {
            constant(unit, value) == Some(-1)
        } else {
            is_null(unit, value)
        };
        let is_new = |call: Call<'t>| {
            // What `realloc` returns is only as private as the block that it was given.
            let keeps_private = |&old: &Node<'t>| {
                is_null(unit, old)
                    || self.is_variable(bare(old)) && !state.has(State::INVALID | State::UNKNOWN)
            };
            acquired_at_depth(unit, &call, self.depth) == Some(resource)
                && (call.name != "realloc" || call.arguments.first().is_some_and(keeps_private))
        };
        if unit.syntax.call(bare(value)).is_some_and(is_new) {
            State::OWNED | State::NULL
        } else if is_nothing {
            State::NULL
        } else {
            State::UNKNOWN
        }
    }
}
