//! Non-linear functions, and the gates of a GRU in one step.

use std::rc::Rc;

use flawlab_kernels::{Activation, Kernels, Matrix};

use super::{Tape, Value};

#[derive(Clone, Copy)]
pub(crate) enum Curve {
    Relu,
    Tanh,
    Sigmoid,
}

impl Curve {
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
    fn pass_back(self, gradient: &mut Matrix, output: &Matrix) {
        let pairs = gradient.values_mut().iter_mut().zip(output.values());
        match self {
            Self::Relu => pairs.for_each(|(own, &y)| *own = if y > 0.0 { *own } else { 0.0 }),
            Self::Tanh => pairs.for_each(|(own, y)| *own *= 1.0 - y * y),
            Self::Sigmoid => pairs.for_each(|(own, y)| *own *= y * (1.0 - y)),
        }
    }
}

fn rows_mut(matrix: &mut Matrix) -> impl Iterator<Item = &mut [f32]> {
    let columns = matrix.columns();
    matrix.values_mut().chunks_mut(columns)
}

impl Tape<'_> {
    pub(crate) fn bend(&mut self, input: &Value, curve: Curve) -> Value {
        let output = Rc::new(curve.apply(self.weights.kernels, (*input.matrix).clone()));
        let place = input.place;
        self.note(output.clone(), place.is_some(), move |mut gradient, all| {
            curve.pass_back(&mut gradient, &output);
            all.add(place, gradient);
        })
    }

    /// A GRU's next state. `of_input` and `of_state` are its two products, each with the columns of
    /// the reset gate, the update gate and the candidate.
    pub(crate) fn gate(&mut self, of_input: &Value, of_state: &Value, state: &Value) -> Value {
        let (kernels, rows, width) = (self.weights.kernels, state.rows(), state.columns());
        let [gates, last] = [0..2 * width, 2 * width..3 * width].map(|own| [0..rows, own]);
        let mut sums = of_input.matrix.part(&gates);
        kernels.add(&mut sums, &of_state.matrix.part(&gates));
        let gates = Curve::Sigmoid.apply(kernels, sums);
        let (mut sums, recalled) = (of_input.matrix.part(&last), of_state.matrix.part(&last));
        for (row, sums) in rows_mut(&mut sums).enumerate() {
            for ((sum, reset), recalled) in
                sums.iter_mut().zip(gates.row(row)).zip(recalled.row(row))
            {
                *sum += reset * recalled;
            }
        }
        let fresh = Curve::Tanh.apply(kernels, sums);
        let (old, mut next) = (state.matrix.clone(), fresh.clone());
        for (row, next) in rows_mut(&mut next).enumerate() {
            for ((next, update), old) in
                next.iter_mut().zip(&gates.row(row)[width..]).zip(old.row(row))
            {
                *next += update * (old - *next);
            }
        }

        let places = [of_input.place, of_state.place, state.place];
        self.note(next, places.iter().any(Option::is_some), move |mut gradient, all| {
            let [mut to_input, mut to_state] = [(); 2].map(|()| Matrix::zeros(rows, 3 * width));
            let targets = rows_mut(&mut to_input).zip(rows_mut(&mut to_state));
            for (row, ((to_input, to_state), slope)) in
                targets.zip(rows_mut(&mut gradient)).enumerate()
            {
                let (reset, update) = gates.row(row).split_at(width);
                let [update, fresh, recalled, old] =
                    [update, fresh.row(row), recalled.row(row), old.row(row)]
                        .map(|own| &own[..width]);
                let (to_reset, rest) = to_input.split_at_mut(width);
                let (to_update, to_fresh) = rest.split_at_mut(width);
                let (to_gates, to_recalled) = to_state.split_at_mut(2 * width);
                for at in 0..width {
                    let kept = 1.0 - update[at];
                    to_fresh[at] = slope[at] * kept * (1.0 - fresh[at] * fresh[at]);
                    to_update[at] = slope[at] * (old[at] - fresh[at]) * update[at] * kept;
                    to_reset[at] = to_fresh[at] * recalled[at] * reset[at] * (1.0 - reset[at]);
                    to_recalled[at] = to_fresh[at] * reset[at];
                    slope[at] *= update[at];
                }
                to_gates.copy_from_slice(&to_input[..2 * width]);
            }
            for (place, own) in places.into_iter().zip([to_input, to_state, gradient]) {
                all.add(place, own);
            }
        })
    }
}
