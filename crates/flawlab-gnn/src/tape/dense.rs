//! Products, sums, and matrices put together or taken apart.

use std::ops::Range;

use flawlab_kernels::{Matrix, PackedWeights};

use super::{Tape, Value, accumulate};
use crate::weights::Linear;

/// Multiplies element-wise by `factors`, which are repeated if there are fewer of them.
pub(super) fn times(mut matrix: Matrix, factors: &Matrix) -> Matrix {
    let factors = factors.values();
    for part in matrix.values_mut().chunks_mut(factors.len().max(1)) {
        part.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    }
    matrix
}

impl Tape<'_> {
    pub(crate) fn linear(&mut self, input: &Value, layer: Linear) -> Value {
        let weights = self.weights;
        let slot = input.slot;
        let is_training = self.dropout_seed.is_some();
        let kernels = weights.kernels;
        let bias = layer.bias.map(|at| weights.plain[at].values());
        let output = kernels.linear(&input.matrix, &weights.forwards[layer.weight], bias);
        let kept = is_training.then(|| input.matrix.clone());
        self.record(output, is_training || slot.is_some(), move |gradient, gradients| {
            if let Some(input) = kept {
                let sum = gradients.of_weights[layer.weight]
                    .get_or_insert_with(|| Matrix::zeros(gradient.columns(), input.columns()));
                kernels.add_product(
                    sum,
                    &gradient.transposed(),
                    &PackedWeights::from_columns(&input),
                );
                if let Some(bias) = layer.bias {
                    let sums = Matrix::new(gradient.column_sums(), gradient.columns());
                    accumulate(kernels, &mut gradients.of_weights[bias], sums);
                }
            }
            if slot.is_some() {
                gradients
                    .add(slot, kernels.linear(&gradient, &weights.backwards[layer.weight], None));
            }
        })
    }

    pub(crate) fn add(&mut self, left: &Value, right: &Value) -> Value {
        let mut sum = (*left.matrix).clone();
        let slots = [left.slot, right.slot];
        self.weights.kernels.add(&mut sum, &right.matrix);
        self.record(sum, slots.iter().any(Option::is_some), move |gradient, gradients| {
            gradients.add(slots[0], gradient.clone());
            gradients.add(slots[1], gradient);
        })
    }

    /// Multiplies element-wise. `right` may also be one row, which is broadcast over `left`.
    pub(crate) fn multiply(&mut self, left: &Value, right: &Value) -> Value {
        let (left, right) = (left.clone(), right.clone());
        let product = times((*left.matrix).clone(), &right.matrix);
        self.record(product, left.slot.or(right.slot).is_some(), move |gradient, gradients| {
            if right.slot.is_some() {
                let mut of_right = times(gradient.clone(), &left.matrix);
                if right.rows() < left.rows() {
                    of_right = Matrix::new(of_right.column_sums(), of_right.columns());
                }
                gradients.add(right.slot, of_right);
            }
            gradients.add(left.slot, times(gradient, &right.matrix));
        })
    }

    pub(crate) fn columns(&mut self, input: &Value, columns: Range<usize>) -> Value {
        let (part, slot) = ([0..input.rows(), columns], input.slot);
        self.record(input.matrix.part(&part), slot.is_some(), move |gradient, gradients| {
            if let Some(sum) = gradients.at(slot) {
                sum.add_at(&part, &gradient);
            }
        })
    }

    /// Joins matrices side by side. There must be at least one.
    pub(crate) fn concat_columns(&mut self, parts: &[Value]) -> Value {
        self.join(parts, 1)
    }

    /// Joins matrices one under the other. There must be at least one.
    pub(crate) fn concat_rows(&mut self, parts: &[Value]) -> Value {
        self.join(parts, 0)
    }

    fn join(&mut self, parts: &[Value], axis: usize) -> Value {
        let (mut end, mut areas) = ([0, 0], Vec::new());
        for part in parts {
            let mut area = [0..part.rows(), 0..part.columns()];
            area[axis] = end[axis]..end[axis] + area[axis].end;
            end = [area[0].end, area[1].end];
            areas.push((area, part.slot));
        }
        let mut whole = Matrix::zeros(end[0], end[1]);
        parts.iter().zip(&areas).for_each(|(part, (area, _))| whole.add_at(area, &part.matrix));
        areas.retain(|(_, slot)| slot.is_some());
        self.record(whole, !areas.is_empty(), move |gradient, gradients| {
            areas.iter().for_each(|(area, slot)| gradients.add(*slot, gradient.part(area)));
        })
    }
}
