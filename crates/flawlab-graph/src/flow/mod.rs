//! One function as steps that follow each other, and that read and write variables.

mod expressions;
mod facts;
mod statements;
mod variables;

use std::collections::HashMap;
use std::mem::take;
use std::ops::Range;

pub use self::facts::Facts;
use self::variables::Variables;
use crate::tree::Tree;

/// The first step is the function's entry, which touches no variable, and the last is its exit.
#[derive(Default)]
pub struct Flow {
    pub steps: Vec<Step>,
    /// In the order of evaluation within each step.
    pub accesses: Vec<Access>,
    pub variables: usize,
    /// The leaf of an assigned variable, and that of a variable in its value.
    pub computed_from: Vec<(usize, usize)>,
}

pub struct Step {
    pub node: usize,
    pub successors: Vec<usize>,
    pub accesses: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub variable: usize,
    pub leaf: usize,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Read,
    Write,
    /// Of one element, through a pointer, or perhaps by a callee: earlier writes still count.
    PartialWrite,
}

impl Flow {
    pub fn of(tree: &Tree<'_>, function: usize) -> Self {
        Self::knowing(tree, function, None)
    }

    /// Without the edges that `facts` rule out.
    pub fn knowing(tree: &Tree<'_>, function: usize, facts: Option<&Facts<'_>>) -> Self {
        let mut walk = Walk {
            tree,
            facts,
            flow: Self::default(),
            variables: Variables::default(),
            open: Vec::new(),
            jumps: Jumps::default(),
            operands: Vec::new(),
        };
        walk.function(function);
        Self { variables: walk.variables.count(), ..walk.flow }
    }

    pub fn successors(&self) -> Vec<Vec<usize>> {
        self.steps.iter().map(|step| step.successors.clone()).collect()
    }
}

struct Walk<'a> {
    tree: &'a Tree<'a>,
    facts: Option<&'a Facts<'a>>,
    flow: Flow,
    variables: Variables<'a>,
    /// The steps that the next one follows.
    open: Vec<usize>,
    jumps: Jumps<'a>,
    /// The leaves that were read since the enclosing assignment began.
    operands: Vec<usize>,
}

/// Steps whose successor is not made yet. The stacks have one entry for each enclosing statement.
#[derive(Default)]
struct Jumps<'a> {
    breaks: Vec<Vec<usize>>,
    continues: Vec<Vec<usize>>,
    throws: Vec<Vec<usize>>,
    /// A `switch`'s own step, and whether it has a `default`.
    switches: Vec<(usize, bool)>,
    returns: Vec<usize>,
    gotos: Vec<(usize, &'a str)>,
    labels: HashMap<&'a str, usize>,
}

impl Walk<'_> {
    /// Makes `node` the next step, with the accesses since the last one.
    fn step(&mut self, node: usize) -> usize {
        let (step, steps) = (self.next_step(), &mut self.flow.steps);
        let accesses = steps.last().map_or(0, |last| last.accesses.end)..self.flow.accesses.len();
        steps.push(Step { node, successors: Vec::new(), accesses });
        self.jump_to(step);
        self.open.push(step);
        if let Some(throws) = self.jumps.throws.last_mut() {
            throws.push(step);
        }
        step
    }

    fn constant(&self, node: usize) -> Option<i64> {
        self.facts?.value(self.tree, node)
    }

    fn next_step(&self) -> usize {
        self.flow.steps.len()
    }

    fn jump_to(&mut self, target: usize) {
        for from in take(&mut self.open) {
            self.flow.steps[from].successors.push(target);
        }
    }

    /// Lets the next step follow these too.
    fn join(&mut self, others: Vec<usize>) {
        self.open = union(take(&mut self.open), others);
    }
}

/// The shorter list is the one that moves, or a chain of `else if` would take quadratic time.
fn union(one: Vec<usize>, other: Vec<usize>) -> Vec<usize> {
    let (mut longer, shorter) = if one.len() < other.len() { (other, one) } else { (one, other) };
    longer.extend(shorter);
    longer
}

/// Runs one level of a recursion over the syntax, which may be thousands of levels deep.
fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}
