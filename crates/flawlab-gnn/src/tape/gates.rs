//! Non-linear functions, and the gates of a GRU in one step.

use std::rc::Rc;

use flawlab_kernels::{Activation, Kernels, Matrix};

use super::{Tape, Value};

/// An activation function.
#[derive(Clone, Copy)]
pub(crate) enum Nonlinearity {
    Relu,
    Tanh,
    Sigmoid,
}

impl Nonlinearity {
    fn apply(self, kernels: Kernels, mut matrix: Matrix) -> Matrix {
        match self {
            Self::Relu => kernels.activate(&mut matrix, Activation::Relu, None),
            Self::Tanh => kernels.activate(&mut matrix, Activation::Tanh, None),
            Self::Sigmoid => {
                kernels.scale(&mut matrix, 0.5);
                kernels.activate(&mut matrix, Activation::Tanh, None);
                matrix.values_mut().iter_mut().for_each(|value| *value = 0.5 + 0.5 * *value);
            }
        }
        matrix
    }

    /// Turns the gradient of the `output` into that of the input.
    fn backward(self, gradient: &mut Matrix, output: &Matrix) {
        let pairs = gradient.values_mut().iter_mut().zip(output.values());
        match self {
            Self::Relu => pairs.for_each(|(grad, &y)| *grad = if y > 0.0 { *grad } else { 0.0 }),
            Self::Tanh => pairs.for_each(|(grad, y)| *grad *= 1.0 - y * y),
            Self::Sigmoid => pairs.for_each(|(grad, y)| *grad *= y * (1.0 - y)),
        }
    }
}

fn rows_mut(matrix: &mut Matrix) -> impl Iterator<Item = &mut [f32]> {
    let columns = matrix.columns();
    matrix.values_mut().chunks_mut(columns)
}

impl Tape<'_> {
    pub(crate) fn activate(&mut self, input: &Value, nonlinearity: Nonlinearity) -> Value {
        let output = Rc::new(nonlinearity.apply(self.weights.kernels, (*input.matrix).clone()));
        let slot = input.slot;
        self.record(output.clone(), slot.is_some(), move |mut gradient, gradients| {
            nonlinearity.backward(&mut gradient, &output);
            gradients.add(slot, gradient);
        })
    }

    /// Computes a GRU's next state. `of_input` and `of_state` are its two products, each with the
    /// columns of the reset gate, the update gate and the candidate.
    pub(crate) fn gate(&mut self, of_input: &Value, of_state: &Value, state: &Value) -> Value {
        let kernels = self.weights.kernels;
        let rows = state.rows();
        let width = state.columns();
        let gates = [0..rows, 0..2 * width];
        let last = [0..rows, 2 * width..3 * width];
        let mut sums = of_input.matrix.part(&gates);
        kernels.add(&mut sums, &of_state.matrix.part(&gates));
        let gates = Nonlinearity::Sigmoid.apply(kernels, sums);
        let mut sums = of_input.matrix.part(&last);
        let recalled = of_state.matrix.part(&last);
        for (row, sums) in rows_mut(&mut sums).enumerate() {
            for ((sum, reset), recalled) in
                sums.iter_mut().zip(gates.row(row)).zip(recalled.row(row))
            {
                *sum += reset * recalled;
            }
        }
        let candidate = Nonlinearity::Tanh.apply(kernels, sums);
        let (old, mut next) = (state.matrix.clone(), candidate.clone());
        for (row, next) in rows_mut(&mut next).enumerate() {
            for ((next, update), old) in
                next.iter_mut().zip(&gates.row(row)[width..]).zip(old.row(row))
            {
                *next += update * (old - *next);
            }
        }

        let slots = [of_input.slot, of_state.slot, state.slot];
        self.record(next, slots.iter().any(Option::is_some), move |mut gradient, gradients| {
            let mut to_input = Matrix::zeros(rows, 3 * width);
            let mut to_state = Matrix::zeros(rows, 3 * width);
            let targets = rows_mut(&mut to_input).zip(rows_mut(&mut to_state));
            for (row, ((to_input, to_state), grad)) in
                targets.zip(rows_mut(&mut gradient)).enumerate()
            {
                let (reset, update) = gates.row(row).split_at(width);
                // Slices of one kngrad length let the loop below run without bounds checks.
                let [update, candidate, recalled, old] =
                    [update, candidate.row(row), recalled.row(row), old.row(row)]
                        .map(|values| &values[..width]);
                let (to_reset, rest) = to_input.split_at_mut(width);
                let (to_update, to_candidate) = rest.split_at_mut(width);
                let (to_gates, to_recalled) = to_state.split_at_mut(2 * width);
                for at in 0..width {
                    let kept = 1.0 - update[at];
                    to_candidate[at] = grad[at] * kept * (1.0 - candidate[at] * candidate[at]);
                    to_update[at] = grad[at] * (old[at] - candidate[at]) * update[at] * kept;
                    to_reset[at] = to_candidate[at] * recalled[at] * reset[at] * (1.0 - reset[at]);
                    to_recalled[at] = to_candidate[at] * reset[at];
                    grad[at] *= update[at];
                }
                to_gates.copy_from_slice(&to_input[..2 * width]);
            }
            for (slot, grad) in slots.into_iter().zip([to_input, to_state, gradient]) {
                gradients.add(slot, grad);
            }
        })
    }
}
