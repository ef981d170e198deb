//! Operations on matrices that note how to pass a gradient back.
//!
//! A tape serves one pass on one thread. What no gradient flows through is not noted, so answering
//! keeps no intermediate values.

mod dense;
mod gates;
mod sparse;

use std::rc::Rc;

use flawlab_kernels::{Dropout, Kernels, Matrix};

pub(crate) use self::gates::Curve;
pub(crate) use self::sparse::{Link, Links, dot};
use crate::weights::Ready;

#[derive(Clone)]
pub(crate) struct Value {
    pub matrix: Rc<Matrix>,
    /// `None` if no gradient is wanted for it.
    place: Option<Place>,
}

/// Where a value's gradient goes. Holding one does not keep the value alive.
#[derive(Clone, Copy)]
struct Place {
    index: usize,
    rows: usize,
    columns: usize,
}

impl Value {
    pub(crate) fn constant(matrix: Matrix) -> Self {
        Self { matrix: Rc::new(matrix), place: None }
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

pub(crate) struct Tape<'a> {
    weights: &'a Ready<'a>,
    /// Set while the weights learn, and only then is anything dropped out.
    dropout_seed: Option<u64>,
    /// `None` for a variable.
    steps: Vec<Option<Backward<'a>>>,
}

pub(crate) struct Gradients {
    kernels: Kernels,
    of_values: Vec<Option<Matrix>>,
    /// `None` for those that the pass did not use.
    pub of_weights: Vec<Option<Matrix>>,
}

impl<'a> Tape<'a> {
    pub(crate) fn frozen(weights: &'a Ready<'a>) -> Self {
        Self { weights, dropout_seed: None, steps: Vec::new() }
    }

    pub(crate) fn learning(weights: &'a Ready<'a>, dropout_seed: u64) -> Self {
        Self { dropout_seed: Some(dropout_seed), ..Self::frozen(weights) }
    }

    /// An input whose gradient is wanted.
    pub(crate) fn variable(&mut self, matrix: Matrix) -> Value {
        self.push(Rc::new(matrix), None)
    }

    fn push(&mut self, matrix: Rc<Matrix>, backward: Option<Backward<'a>>) -> Value {
        let place =
            Place { index: self.steps.len(), rows: matrix.rows(), columns: matrix.columns() };
        self.steps.push(backward);
        Value { matrix, place: Some(place) }
    }

    fn note(
        &mut self,
        output: impl Into<Rc<Matrix>>,
        is_needed: bool,
        backward: impl FnOnce(Matrix, &mut Gradients) + 'a,
    ) -> Value {
        let matrix = output.into();
        match is_needed && matrix.rows() > 0 {
            true => self.push(matrix, Some(Box::new(backward))),
            false => Value { matrix, place: None },
        }
    }

    pub(crate) fn drop_out(&mut self, input: &Value, rate: f32) -> Value {
        let Some(seed) = self.dropout_seed else { return input.clone() };
        let dropout = Dropout { rate, seed }.of_part(self.steps.len());
        let (kernels, place) = (self.weights.kernels, input.place);
        let mut output = (*input.matrix).clone();
        kernels.drop_out(&mut output, dropout);
        self.note(output, place.is_some(), move |mut gradient, all| {
            kernels.drop_out(&mut gradient, dropout);
            all.add(place, gradient);
        })
    }

    /// Takes the gradients of some outputs.
    pub(crate) fn backward<const N: usize>(self, outputs: [(&Value, Matrix); N]) -> Gradients {
        let mut all = Gradients {
            kernels: self.weights.kernels,
            of_values: self.steps.iter().map(|_| None).collect(),
            of_weights: self.weights.plain.iter().map(|_| None).collect(),
        };
        outputs.into_iter().for_each(|(value, gradient)| all.add(value.place, gradient));
        for (index, step) in self.steps.into_iter().enumerate().rev() {
            if let Some(backward) = step
                && let Some(gradient) = all.of_values[index].take()
            {
                backward(gradient, &mut all);
            }
        }
        all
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
        let found = variable.place.and_then(|place| self.of_values[place.index].take());
        found.unwrap_or_else(|| Matrix::zeros(variable.rows(), variable.columns()))
    }

    fn add(&mut self, place: Option<Place>, gradient: Matrix) {
        if let Some(place) = place {
            accumulate(self.kernels, &mut self.of_values[place.index], gradient);
        }
    }

    /// The sum so far, to add to in part.
    fn at(&mut self, place: Option<Place>) -> Option<&mut Matrix> {
        let Place { index, rows, columns } = place?;
        Some(self.of_values[index].get_or_insert_with(|| Matrix::zeros(rows, columns)))
    }
}
