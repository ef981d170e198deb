//! Matrix operations with reverse-mode automatic differentiation.
//!
//! A tape serves one pass on one thread. An operation that no gradient flows through is not
//! recorded, so inference keeps no intermediate values.

mod dense;
mod gates;
mod sparse;

use std::rc::Rc;

use flawlab_kernels::{Dropout, Kernels, Matrix};

pub(crate) use self::gates::Nonlinearity;
pub(crate) use self::sparse::{Link, Links, dot};
use crate::weights::PreparedWeights;

/// A matrix, with its slot on the tape.
#[derive(Clone)]
pub(crate) struct Value {
    pub matrix: Rc<Matrix>,
    /// `None` if no gradient is wanted for it.
    slot: Option<GradientSlot>,
}

/// Where a value's gradient goes. Holding one does not keep the value alive.
#[derive(Clone, Copy)]
struct GradientSlot {
    index: usize,
    rows: usize,
    columns: usize,
}

impl Value {
    pub(crate) fn constant(matrix: Matrix) -> Self {
        Self { matrix: Rc::new(matrix), slot: None }
    }

    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self::constant(Matrix::zeros(rows, columns))
    }

    pub(crate) fn rows(&self) -> usize {
        self.matrix.rows()
    }

    pub(crate) fn columns(&self) -> usize {
        self.matrix.columns()
    }
}

type Backward<'a> = Box<dyn FnOnce(Matrix, &mut Gradients) + 'a>;

/// The operations of one forward pass, as the functions that pass their gradients back.
pub(crate) struct Tape<'a> {
    weights: &'a PreparedWeights<'a>,
    /// It is set only in training, which is when dropout applies and the weights get gradients.
    dropout_seed: Option<u64>,
    /// The backward function of each value. A variable has none.
    steps: Vec<Option<Backward<'a>>>,
}

/// The gradients that a backward pass has found.
pub(crate) struct Gradients {
    kernels: Kernels,
    of_values: Vec<Option<Matrix>>,
    /// The gradient of each weight, or `None` for one that the pass did not use.
    pub of_weights: Vec<Option<Matrix>>,
}

impl<'a> Tape<'a> {
    pub(crate) fn frozen(weights: &'a PreparedWeights<'a>) -> Self {
        Self { weights, dropout_seed: None, steps: Vec::new() }
    }

    pub(crate) fn training(weights: &'a PreparedWeights<'a>, dropout_seed: u64) -> Self {
        Self { dropout_seed: Some(dropout_seed), ..Self::frozen(weights) }
    }

    /// An input whose gradient is wanted.
    pub(crate) fn variable(&mut self, matrix: Matrix) -> Value {
        self.push(Rc::new(matrix), None)
    }

    fn push(&mut self, matrix: Rc<Matrix>, backward: Option<Backward<'a>>) -> Value {
        let slot = GradientSlot {
            index: self.steps.len(),
            rows: matrix.rows(),
            columns: matrix.columns(),
        };
        self.steps.push(backward);
        Value { matrix, slot: Some(slot) }
    }

    /// Records an operation with its `backward` function, if a gradient `is_needed`.
    fn record(
        &mut self,
        output: impl Into<Rc<Matrix>>,
        is_needed: bool,
        backward: impl FnOnce(Matrix, &mut Gradients) + 'a,
    ) -> Value {
        let matrix = output.into();
        if is_needed && matrix.rows() > 0 {
            self.push(matrix, Some(Box::new(backward)))
        } else {
            Value { matrix, slot: None }
        }
    }

    pub(crate) fn dropout(&mut self, input: &Value, rate: f32) -> Value {
        let Some(seed) = self.dropout_seed else { return input.clone() };
        let dropout = Dropout { rate, seed }.of_part(self.steps.len());
        let (kernels, slot) = (self.weights.kernels, input.slot);
        let mut output = (*input.matrix).clone();
        kernels.dropout(&mut output, dropout);
        self.record(output, slot.is_some(), move |mut gradient, gradients| {
            kernels.dropout(&mut gradient, dropout);
            gradients.add(slot, gradient);
        })
    }

    /// Runs the backward pass, from the gradients of some outputs.
    pub(crate) fn backward<const N: usize>(self, outputs: [(&Value, Matrix); N]) -> Gradients {
        let mut gradients = Gradients {
            kernels: self.weights.kernels,
            of_values: self.steps.iter().map(|_| None).collect(),
            of_weights: self.weights.plain.iter().map(|_| None).collect(),
        };
        outputs.into_iter().for_each(|(value, gradient)| gradients.add(value.slot, gradient));
        for (index, step) in self.steps.into_iter().enumerate().rev() {
            if let Some(backward) = step
                && let Some(gradient) = gradients.of_values[index].take()
            {
                backward(gradient, &mut gradients);
            }
        }
        gradients
    }
}

/// Adds `terms` to a sum that may not have begun.
pub(crate) fn accumulate(kernels: Kernels, sum: &mut Option<Matrix>, terms: Matrix) {
    match sum {
        Some(sum) => kernels.add(sum, &terms),
        None => *sum = Some(terms),
    }
}

impl Gradients {
    pub(crate) fn of(&mut self, variable: &Value) -> Matrix {
        let found = variable.slot.and_then(|slot| self.of_values[slot.index].take());
        found.unwrap_or_else(|| Matrix::zeros(variable.rows(), variable.columns()))
    }

    fn add(&mut self, slot: Option<GradientSlot>, gradient: Matrix) {
        if let Some(slot) = slot {
            accumulate(self.kernels, &mut self.of_values[slot.index], gradient);
        }
    }

    /// The sum so far, to add to in part.
    fn at(&mut self, slot: Option<GradientSlot>) -> Option<&mut Matrix> {
        let GradientSlot { index, rows, columns } = slot?;
        Some(self.of_values[index].get_or_insert_with(|| Matrix::zeros(rows, columns)))
    }
}
