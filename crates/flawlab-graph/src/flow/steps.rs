//! The steps of a function, and their accesses to variables.

use std::ops::Range;

/// The control flow of one function. The first step is its entry, which touches no variable, and
/// the last is its exit.
#[derive(Default)]
pub struct Flow {
    pub steps: Vec<Step>,
    /// The accesses of each step are in the order of evaluation.
    pub accesses: Vec<Access>,
    /// How many variables there are.
    pub variables: usize,
    /// Each pair is the leaf of an assigned variable, and that of a variable in its value.
    pub computed_from: Vec<(usize, usize)>,
}

/// A statement or a condition through which control passes.
pub struct Step {
    pub node: usize,
    pub successors: Vec<usize>,
    pub accesses: Range<usize>,
    /// It is set on a step that stands for one outcome of the condition at `node`.
    pub outcome: Option<bool>,
}

/// One read or write of a variable, at a leaf of the syntax tree.
#[derive(Clone, Copy)]
pub struct Access {
    pub variable: usize,
    pub leaf: usize,
    pub effect: Effect,
}

/// What an access does to its variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Read,
    Write,
    /// A write to one element, through a pointer, or perhaps by a callee. Earlier writes still
    /// count.
    PartialWrite,
}

impl Flow {
    /// The successors of each step.
    pub fn successors(&self) -> Vec<Vec<usize>> {
        self.steps.iter().map(|step| step.successors.clone()).collect()
    }
}
