//! Runs the steps of one function until what is known at each has stopped changing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::{replace, take};

use flawlab_graph::{LOOP_MACRO, OPAQUE, Step, with_stack};

use super::interpreter::{Interpreter, Summary};
use crate::file::Syntax;
use crate::state::{Place, State, StepKind, Value};

/// How often the head of a loop is passed before its bounds are given up, and before it is left.
const VISITS_BEFORE_WIDENING: u32 = 2;
const MOST_VISITS: u32 = 10;

impl Interpreter<'_> {
    pub fn run(&mut self, function: usize, entry: State) -> Summary {
        self.stack.push(function);
        let outer = (take(&mut self.state), take(&mut self.flaws), take(&mut self.has_ended));
        let summary = with_stack(|| self.run_steps(entry));
        (self.state, self.flaws, self.has_ended) = outer;
        self.stack.pop();
        summary
    }

    fn run_steps(&mut self, entry: State) -> Summary {
        let steps = &self.function().flow.steps;
        let (mut predecessors, mut is_loop_head) = (vec![0; steps.len()], vec![false; steps.len()]);
        for (from, step) in steps.iter().enumerate() {
            for &to in &step.successors {
                predecessors[to] += 1;
                is_loop_head[to] |= to <= from;
            }
        }
        // Steps are numbered in the order of the source, so taking the first finishes a loop before
        // what follows it.
        let mut pending = BTreeMap::from([(0, entry)]);
        let mut joined = HashMap::<usize, (State, u32)>::new();
        let (mut flaws, mut exit) = (BTreeMap::new(), None);
        while let Some((number, state)) =
            pending.pop_first().filter(|_| !self.cancel.is_cancelled())
        {
            self.fuel = self.fuel.saturating_sub(1 + state.size());
            self.state = state;
            let is_condition = steps
                .get(number + 1)
                .is_some_and(|next| next.outcome.is_some() && next.node == steps[number].node);
            // A condition is evaluated by the steps of its outcomes.
            let goes_on =
                is_condition && steps[number].outcome.is_none() || self.step(&steps[number]);
            // Only the last visit counts, since a check later in a loop can clear what came before.
            flaws.insert(number, take(&mut self.flaws));
            if take(&mut self.has_ended) || !goes_on {
                continue;
            }
            if number == steps.len() - 1 {
                exit = Some(take(&mut self.state));
            }
            let mut successors = steps[number].successors.iter().peekable();
            while let Some(&next) = successors.next() {
                let is_last = successors.peek().is_none();
                let mut state = if is_last { take(&mut self.state) } else { self.state.clone() };
                if predecessors[next] > 1 {
                    let mut visits = 0;
                    if let Some((earlier, earlier_visits)) = joined.get(&next) {
                        visits = earlier_visits
                            + u32::from(next <= number && !pending.contains_key(&next));
                        state = earlier.join(&state);
                        if is_loop_head[next] && visits >= VISITS_BEFORE_WIDENING {
                            state.widen(earlier);
                        }
                        if state == *earlier || visits > MOST_VISITS {
                            continue;
                        }
                    }
                    joined.insert(next, (state.clone(), visits));
                }
                pending.insert(next, state);
            }
        }
        let mut flaws = Vec::from_iter(flaws.into_values().flatten());
        let mut seen = HashSet::new();
        flaws.retain(|flaw| {
            seen.insert((flaw.start, flaw.kind, flaw.taint.as_ref().map(|taint| taint.id.root)))
        });
        Summary { exit, flaws }
    }

    /// Does what one step does, and says whether control can pass it.
    fn step(&mut self, step: &Step) -> bool {
        let (tree, node) = (self.tree, step.node);
        if let Some(outcome) = step.outcome {
            self.note_operand(node, outcome);
            return self.assume(node, outcome);
        }
        match tree.kind(node) {
            "declaration" => self.declare(node),
            "for_range_loop" => self.next_element(node),
            "expression_statement" => {
                tree.children(node).for_each(|child| _ = self.evaluate(child))
            }
            "return_statement" => self.return_from(node),
            "field_initializer" => self.initialise_member(node),
            LOOP_MACRO | OPAQUE => {
                self.forget_variables_in(tree.field(node, "condition").unwrap_or(node))
            }
            kind if kind.ends_with("_expression") || tree.syntax[node].is_token => {
                let value = self.evaluate(node);
                let around = tree.ancestors(node).find(|&around| tree.bare(around) == around);
                match around.map(|around| (around, tree.kind(around))) {
                    Some((choice, "conditional_expression")) => self.set_result(choice, value),
                    Some((switch, "switch_statement")) => self.switch_on(switch, node, &value),
                    _ => {}
                }
            }
            _ => {}
        }
        true
    }

    fn return_from(&mut self, statement: usize) {
        let Some(returned) = self.tree.children(statement).next() else { return };
        let value = self.evaluate(returned);
        self.check_returned_secret(statement, &value);
        self.set_result(self.function().node, value);
    }

    /// The operand of `&&` or `||` that is evaluated last decides the value of the whole.
    fn note_operand(&mut self, operand: usize, mut outcome: bool) {
        let tree = self.tree;
        let mut whole = None;
        for around in tree.ancestors(operand) {
            match (tree.kind(around), tree.operator(around)) {
                ("parenthesized_expression" | "condition_clause", _) => {}
                (_, "!" | "not") => outcome = !outcome,
                (_, "&&" | "||" | "and" | "or") => whole = Some((around, outcome)),
                // Nothing reads the value of a statement's condition.
                ("if_statement" | "while_statement" | "for_statement" | "do_statement", _) => {
                    return;
                }
                _ => break,
            }
        }
        if let Some((whole, outcome)) = whole {
            self.set_result(whole, Value::number(i64::from(outcome)));
        }
    }

    /// Keeps the value of a node whose parts are steps of their own, for the step that uses it.
    fn set_result(&mut self, node: usize, value: Value) {
        let cell = self.cells.cell(Place::Made(node));
        self.state.set(cell, value);
    }

    fn next_element(&mut self, range_loop: usize) {
        let tree = self.tree;
        let name = tree.field(range_loop, "declarator").and_then(|node| tree.declared_name(node));
        if let Some((name, container)) = name.zip(tree.field(range_loop, "right")) {
            let container = self.evaluate(container);
            let element = self.contents(&container).with_step(name, StepKind::Stored);
            let cell = self.variable(name);
            self.write(cell, Value { text: None, ..element });
        }
    }

    /// Runs `work` on another state.
    pub fn within<T>(&mut self, state: &mut State, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = replace(&mut self.state, take(state));
        let result = work(self);
        *state = replace(&mut self.state, outer);
        result
    }
}
