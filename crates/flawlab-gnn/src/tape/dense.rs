//! Products, sums, and matrices put together or taken apart.

use std::ops::Range;

use flawlab_kernels::{Matrix, Packed};

use super::{Tape, Value, accumulate};
use crate::weights::Linear;

/// Multiplies by `factors`, over and over if there are fewer of them.
pub(super) fn times(mut matrix: Matrix, factors: &Matrix) -> Matrix {
    let factors = factors.values();
    for part in matrix.values_mut().chunks_mut(factors.len().max(1)) {
        part.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    }
    matrix
}

impl Tape<'_> {
    pub(crate) fn linear(&mut self, input: &Value, layer: Linear) -> Value {
        let (weights, place, learns) = (self.weights, input.place, self.dropout_seed.is_some());
        let (kernels, bias) = (weights.kernels, layer.bias.map(|at| weights.plain[at].values()));
        let output = kernels.linear(&input.matrix, &weights.forwards[layer.weight], bias);
        let kept = learns.then(|| input.matrix.clone());
        self.note(output, learns || place.is_some(), move |gradient, all| {
            if let Some(input) = kept {
                let sum = all.of_weights[layer.weight]
                    .get_or_insert_with(|| Matrix::zeros(gradient.columns(), input.columns()));
                kernels.add_product(sum, &gradient.transposed(), &Packed::from_columns(&input));
                if let Some(bias) = layer.bias {
                    let sums = Matrix::new(gradient.column_sums(), gradient.columns());
                    accumulate(kernels, &mut all.of_weights[bias], sums);
                }
            }
            if place.is_some() {
                all.add(place, kernels.linear(&gradient, &weights.backwards[layer.weight], None));
            }
        })
    }

    pub(crate) fn add(&mut self, left: &Value, right: &Value) -> Value {
        let (mut sum, places) = ((*left.matrix).clone(), [left.place, right.place]);
        self.weights.kernels.add(&mut sum, &right.matrix);
        self.note(sum, places.iter().any(Option::is_some), move |gradient, all| {
            all.add(places[0], gradient.clone());
            all.add(places[1], gradient);
        })
    }

    /// Value by value. `right` may also be one row, which multiplies each of `left`.
    pub(crate) fn multiply(&mut self, left: &Value, right: &Value) -> Value {
        let (left, right) = (left.clone(), right.clone());
        let product = times((*left.matrix).clone(), &right.matrix);
        self.note(product, left.place.or(right.place).is_some(), move |gradient, all| {
            if right.place.is_some() {
                let mut own = times(gradient.clone(), &left.matrix);
                if right.rows() < left.rows() {
                    own = Matrix::new(own.column_sums(), own.columns());
                }
                all.add(right.place, own);
            }
            all.add(left.place, times(gradient, &right.matrix));
        })
    }

    pub(crate) fn columns(&mut self, input: &Value, columns: Range<usize>) -> Value {
        let (part, place) = ([0..input.rows(), columns], input.place);
        self.note(input.matrix.part(&part), place.is_some(), move |gradient, all| {
            all.at(place).into_iter().for_each(|sum| sum.add_at(&part, &gradient));
        })
    }

    /// Side by side. There must be one part at least.
    pub(crate) fn beside(&mut self, parts: &[Value]) -> Value {
        self.join(parts, 1)
    }

    /// One under the other. There must be one part at least.
    pub(crate) fn stack(&mut self, parts: &[Value]) -> Value {
        self.join(parts, 0)
    }

    fn join(&mut self, parts: &[Value], axis: usize) -> Value {
        let (mut end, mut areas) = ([0, 0], Vec::new());
        for part in parts {
            let mut area = [0..part.rows(), 0..part.columns()];
            area[axis] = end[axis]..end[axis] + area[axis].end;
            end = [area[0].end, area[1].end];
            areas.push((area, part.place));
        }
        let mut whole = Matrix::zeros(end[0], end[1]);
        parts.iter().zip(&areas).for_each(|(part, (area, _))| whole.add_at(area, &part.matrix));
        areas.retain(|(_, place)| place.is_some());
        self.note(whole, !areas.is_empty(), move |gradient, all| {
            areas.iter().for_each(|(area, place)| all.add(*place, gradient.part(area)));
        })
    }
}
