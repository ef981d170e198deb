//! The state of a walk over one function. `statements` and `expressions` hold the walk itself.

use std::collections::HashMap;
use std::mem::take;

use super::constants::Constants;
use super::steps::{Flow, Step};
use super::variables::Variables;
use crate::tree::Tree;

/// Walks one function's syntax, and adds its steps and accesses to a flow.
pub(super) struct FlowBuilder<'a> {
    pub tree: &'a Tree<'a>,
    pub constants: Option<&'a Constants<'a>>,
    pub flow: Flow,
    pub variables: Variables<'a>,
    /// The steps that the next one follows.
    pub open: Vec<usize>,
    pub jumps: Jumps<'a>,
    /// The leaves that were read since the enclosing assignment began.
    pub operands: Vec<usize>,
    /// Whether each condition is followed by a step for either of its outcomes.
    pub has_outcomes: bool,
}

/// Steps whose successor is not made yet. The stacks have one entry for each enclosing statement.
#[derive(Default)]
pub(super) struct Jumps<'a> {
    pub breaks: Vec<Vec<usize>>,
    pub continues: Vec<Vec<usize>>,
    pub throws: Vec<Vec<usize>>,
    /// Each entry is the step of a `switch`, and whether it has a `default`.
    pub switches: Vec<(usize, bool)>,
    pub returns: Vec<usize>,
    pub gotos: Vec<(usize, &'a str)>,
    pub labels: HashMap<&'a str, usize>,
}

impl<'a> FlowBuilder<'a> {
    pub fn new(tree: &'a Tree<'a>, constants: Option<&'a Constants<'a>>) -> Self {
        Self {
            tree,
            constants,
            flow: Flow::default(),
            variables: Variables::default(),
            open: Vec::new(),
            jumps: Jumps::default(),
            operands: Vec::new(),
            has_outcomes: false,
        }
    }

    pub fn finish(self) -> Flow {
        Flow { variables: self.variables.count(), ..self.flow }
    }

    /// Makes `node` the next step, with the accesses since the last one.
    pub fn step(&mut self, node: usize) -> usize {
        let (step, steps) = (self.next_step(), &mut self.flow.steps);
        let accesses = steps.last().map_or(0, |last| last.accesses.end)..self.flow.accesses.len();
        steps.push(Step { node, successors: Vec::new(), accesses, outcome: None });
        self.jump_to(step);
        self.open.push(step);
        if let Some(throws) = self.jumps.throws.last_mut() {
            throws.push(step);
        }
        step
    }

    /// The steps that are left when the condition at `node`, which follows `from`, has this outcome.
    pub fn outcome(&mut self, from: &[usize], node: usize, outcome: bool) -> Vec<usize> {
        if self.constant(node).is_some_and(|value| (value != 0) != outcome) {
            return Vec::new();
        }
        self.open = from.to_vec();
        if self.has_outcomes {
            let step = self.step(node);
            self.flow.steps[step].outcome = Some(outcome);
        }
        self.open.clone()
    }

    pub fn constant(&self, node: usize) -> Option<i64> {
        self.constants?.value(self.tree, node)
    }

    pub fn next_step(&self) -> usize {
        self.flow.steps.len()
    }

    pub fn jump_to(&mut self, target: usize) {
        for from in take(&mut self.open) {
            self.flow.steps[from].successors.push(target);
        }
    }

    /// Lets the next step follow these too.
    pub fn join(&mut self, others: Vec<usize>) {
        self.open = union(take(&mut self.open), others);
    }
}

/// The shorter list is the one that moves, or a chain of `else if` would take quadratic time.
pub(super) fn union(one: Vec<usize>, other: Vec<usize>) -> Vec<usize> {
    let (mut longer, shorter) = if one.len() < other.len() { (other, one) } else { (one, other) };
    longer.extend(shorter);
    longer
}
