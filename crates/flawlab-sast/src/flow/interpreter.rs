//! The state of the analysis of one file.

use std::collections::HashMap;
use std::rc::Rc;

use flawlab_core::Cancel;
use flawlab_graph::Tree;

use crate::file::{File, Function, Type};
use crate::flaw::{Flaw, FlawKind, data_from};
use crate::rules::RuleIndex;
use crate::state::{Cell, Cells, State, Taint, Value};

pub(super) struct Interpreter<'a> {
    pub file: &'a File<'a>,
    pub tree: &'a Tree<'a>,
    pub rules: &'a RuleIndex,
    pub cancel: &'a Cancel,
    pub cells: Cells<'a>,
    /// The types of the local variables that have been declared so far.
    pub types: HashMap<Cell, Type>,
    /// The variable that each local reference of C++ is another name for.
    pub references: HashMap<Cell, Cell>,
    /// Where each literal was first seen.
    pub literals: HashMap<Cell, usize>,
    /// For each function, what it did from each state in which it was entered.
    pub summaries: Vec<Vec<(State, Rc<Summary>)>>,
    /// How much more work may go into following calls. See [`super::FUEL_PER_STEP`].
    pub fuel: usize,
    /// The functions that are being analysed, from the outermost.
    pub stack: Vec<usize>,
    pub state: State,
    /// The flaws of the current step.
    pub flaws: Vec<Flaw>,
    /// It is set when the current step calls a function that never returns.
    pub has_ended: bool,
}

/// What one function does from one state.
pub(super) struct Summary {
    /// There is none if the function never returns.
    pub exit: Option<State>,
    pub flaws: Vec<Flaw>,
}

/// An expression, with its value.
#[derive(Clone)]
pub(super) struct Operand {
    pub node: usize,
    pub value: Value,
}

/// A call whose arguments have been evaluated.
pub(super) struct Call<'a> {
    pub node: usize,
    /// The node that names the function.
    pub callee: usize,
    /// The name as rules have it: without a namespace, and after a dot for a method.
    pub name: &'a str,
    pub object: Option<Operand>,
    pub arguments: Vec<Operand>,
}

impl Call<'_> {
    /// An argument by its number in a rule, which counts from 1 and has 0 for the object.
    pub fn at(&self, position: impl Into<Option<usize>>) -> Option<&Operand> {
        match position.into()?.checked_sub(1) {
            Some(index) => self.arguments.get(index),
            None => self.object.as_ref(),
        }
    }

    /// The arguments that follow the one with this number.
    pub fn after(&self, position: usize) -> &[Operand] {
        self.arguments.get(position..).unwrap_or_default()
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(file: &'a File<'a>, rules: &'a RuleIndex, cancel: &'a Cancel) -> Self {
        Self {
            file,
            tree: &file.tree,
            rules,
            cancel,
            cells: Cells::default(),
            types: HashMap::new(),
            references: HashMap::new(),
            literals: HashMap::new(),
            summaries: vec![Vec::new(); file.functions.len()],
            fuel: super::FIRST_FUEL,
            stack: Vec::new(),
            state: State::default(),
            flaws: Vec::new(),
            has_ended: false,
        }
    }

    /// The function that is being analysed.
    pub fn function(&self) -> &'a Function<'a> {
        &self.file.functions[self.stack.last().copied().unwrap_or(0)]
    }

    pub fn report(&mut self, node: usize, kind: FlawKind, message: String) {
        self.flaws.push(Flaw { start: self.file.start(node), kind, message, taint: None });
    }

    /// Reports what untrusted data does. The message starts with words for that data.
    pub fn report_taint(&mut self, node: usize, kind: FlawKind, taint: &Taint, harm: &str) {
        let message = format!("{} {harm}", data_from(taint.origin));
        let (start, taint) = (self.file.start(node), Some(taint.clone()));
        self.flaws.push(Flaw { start, kind, message, taint });
    }
}
