//! Sparse operations: gather, scatter-add and max pooling.

use std::ops::Range;
use std::rc::Rc;

use flawlab_kernels::Matrix;

use super::{Tape, Value};

/// One entry of a sparse matrix: row `from` of the input is added, times `scale`, to row `to` of
/// the output.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub from: usize,
    pub to: usize,
    pub scale: f32,
    /// The edge whose weight scales it too.
    pub edge: Option<usize>,
}

impl Link {
    pub(crate) fn new(from: usize, to: usize) -> Self {
        Self { from, to, scale: 1.0, edge: None }
    }
}

/// A sparse matrix. Rows that no link reaches are zero.
#[derive(Clone)]
pub(crate) struct Links {
    links: Rc<[Link]>,
    rows: usize,
}

impl Links {
    pub(crate) fn new(rows: usize, links: impl IntoIterator<Item = Link>) -> Self {
        Self { links: links.into_iter().collect(), rows }
    }

    /// A row for each item: the one that it names, or zeros.
    pub(crate) fn picking(rows: impl IntoIterator<Item = impl Into<Option<usize>>>) -> Self {
        let rows: Vec<_> = rows.into_iter().map(Into::into).collect();
        let links = rows.iter().enumerate().filter_map(|(to, &from)| Some(Link::new(from?, to)));
        Self::new(rows.len(), links)
    }

    /// A row for each range: the sum of its rows, times the `scale` of their number.
    pub(crate) fn summing(ranges: &[Range<usize>], scale: impl Fn(f32) -> f32) -> Self {
        let links = ranges.iter().enumerate().flat_map(|(to, range)| {
            let scale = scale(range.len() as f32);
            range.clone().map(move |from| Link { scale, ..Link::new(from, to) })
        });
        Self::new(ranges.len(), links)
    }
}

fn add_scaled(target: &mut Matrix, row: usize, terms: &[f32], factor: f32) {
    let values = target.values_mut()[row * terms.len()..].iter_mut();
    values.zip(terms).for_each(|(value, term)| *value += factor * term);
}

/// The dot product, in eight partial sums so that the compiler can vectorise it.
pub(crate) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        (0..8).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    sums.into_iter().chain(left_rest.iter().zip(right_rest).map(|(a, b)| a * b)).sum()
}

impl Tape<'_> {
    pub(crate) fn gather(&mut self, input: &Value, links: &Links) -> Value {
        self.scatter_add(input, links, None)
    }

    /// Adds each link's source to its target. `weights` has a row for each edge.
    pub(crate) fn scatter_add(
        &mut self,
        input: &Value,
        links: &Links,
        weights: Option<&Value>,
    ) -> Value {
        let mut output = Matrix::zeros(links.rows, input.columns());
        let links = links.links.clone();
        let slot = input.slot;
        let of_weights = weights.and_then(|weights| weights.slot);
        let weights = weights.map(|weights| weights.matrix.clone());
        let factor = move |link: &Link| {
            let weight =
                link.edge.zip(weights.as_ref()).map(|(edge, weights)| weights.values()[edge]);
            link.scale * weight.unwrap_or(1.0)
        };
        for link in &*links {
            add_scaled(&mut output, link.to, input.matrix.row(link.from), factor(link));
        }
        let kept = of_weights.map(|_| input.matrix.clone());
        self.record(output, slot.or(of_weights).is_some(), move |gradient, gradients| {
            if let Some(sum) = gradients.at(slot) {
                for link in &*links {
                    add_scaled(sum, link.from, gradient.row(link.to), factor(link));
                }
            }
            let Some((sum, input)) = gradients.at(of_weights).zip(kept) else { return };
            for (link, edge) in links.iter().filter_map(|link| Some((link, link.edge?))) {
                sum.values_mut()[edge] +=
                    link.scale * dot(input.row(link.from), gradient.row(link.to));
            }
        })
    }

    /// For each range of rows, which may not be empty, the highest value of each column.
    pub(crate) fn max_pool(&mut self, input: &Value, ranges: &[Range<usize>]) -> Value {
        let (columns, slot) = (input.columns(), input.slot);
        let mut output =
            input.matrix.select(&Vec::from_iter(ranges.iter().map(|range| range.start)));
        let mut winners = vec![0; ranges.len() * columns];
        let targets = output.values_mut().chunks_mut(columns).zip(winners.chunks_mut(columns));
        for (range, (highest, winners)) in ranges.iter().zip(targets) {
            winners.fill(range.start as u32);
            for row in range.clone().skip(1) {
                let rivals = highest.iter_mut().zip(&mut *winners).zip(input.matrix.row(row));
                for ((highest, winner), &value) in rivals {
                    *winner = if value > *highest { row as u32 } else { *winner };
                    *highest = if value > *highest { value } else { *highest };
                }
            }
        }
        self.record(output, slot.is_some(), move |gradient, gradients| {
            let Some(sum) = gradients.at(slot).map(Matrix::values_mut) else { return };
            for (grads, winners) in gradient.values().chunks(columns).zip(winners.chunks(columns)) {
                for (column, (grad, &row)) in grads.iter().zip(winners).enumerate() {
                    sum[row as usize * columns + column] += grad;
                }
            }
        })
    }
}
