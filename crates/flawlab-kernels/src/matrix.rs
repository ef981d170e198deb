//! The matrix that holds activations, with one row for each token.

use std::mem;
use std::ops::Range;

use parking_lot::{Mutex, MutexGuard};
use rayon::prelude::*;

use crate::rowwise::VALUES_PER_TASK;
use crate::simd::CACHE_LINE;

/// How many buffers are kept for reuse. That is more than a layer has alive at once.
const MOST_SPARE: usize = 12;
/// The longest buffer that is kept. Only logits are longer, and they are made once in a pass.
const LONGEST_SPARE: usize = 4 << 20;

/// The buffers of dropped matrices, the shortest first. The allocator would return them to the
/// system, and a forward pass would spend much of its time faulting them in again.
fn spare_buffers() -> MutexGuard<'static, Vec<Vec<f32>>> {
    static SPARE: Mutex<Vec<Vec<f32>>> = Mutex::new(Vec::new());
    SPARE.lock()
}

/// A row-major matrix with at least one column.
#[derive(Debug)]
pub struct Matrix {
    /// It may be longer than the matrix.
    buffer: Vec<f32>,
    /// Where in the buffer the values begin.
    start: usize,
    rows: usize,
    columns: usize,
}

impl Matrix {
    pub fn new(values: Vec<f32>, columns: usize) -> Self {
        assert!(columns > 0 && values.len().is_multiple_of(columns));
        Self { rows: values.len() / columns, columns, buffer: values, start: 0 }
    }

    /// A matrix that still holds the values of an earlier one, for the caller to overwrite.
    pub(crate) fn reused(rows: usize, columns: usize) -> Self {
        let length = rows * columns + CACHE_LINE / size_of::<f32>();
        let spare = {
            let mut spare = spare_buffers();
            spare.iter().position(|buffer| buffer.len() >= length).map(|index| spare.remove(index))
        };
        let buffer = spare.unwrap_or_else(|| vec![0.0; length]);
        // A vector that straddles two lines of the processor's cache costs two accesses.
        let start = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f32>();
        Self { buffer, start, rows, columns }
    }

    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut zeros = Self::reused(rows, columns);
        zeros.values_mut().fill(0.0);
        zeros
    }

    /// Moves the matrix to a buffer of its size if it was given a far longer one. Call this before
    /// keeping it for long.
    pub fn shrunk_to_fit(self) -> Self {
        if self.buffer.len() <= self.values().len() / 4 * 5 + CACHE_LINE {
            return self;
        }
        let values = self.values().par_iter().with_min_len(VALUES_PER_TASK);
        Self::new(values.copied().collect(), self.columns)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn values(&self) -> &[f32] {
        &self.buffer[self.start..][..self.rows * self.columns]
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.columns..][..self.columns]
    }

    /// A matrix of these `rows`, in their order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::reused(rows.len(), self.columns);
        for (target, &row) in selected.values_mut().chunks_mut(self.columns).zip(rows) {
            target.copy_from_slice(self.row(row));
        }
        selected
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[self.start..][..self.rows * self.columns]
    }

    /// A copy of the rectangle of these rows and columns.
    pub fn part(&self, [rows, columns]: &[Range<usize>; 2]) -> Self {
        let mut part = Self::reused(rows.len(), columns.len());
        for (target, row) in part.values_mut().chunks_mut(columns.len()).zip(rows.clone()) {
            target.copy_from_slice(&self.row(row)[columns.clone()]);
        }
        part
    }

    /// Adds `terms` to a [part](Self::part).
    pub fn add_at(&mut self, [rows, columns]: &[Range<usize>; 2], terms: &Self) {
        assert_eq!((rows.len(), columns.len()), (terms.rows, terms.columns));
        for (row, terms) in rows.clone().zip(terms.values().chunks(terms.columns)) {
            self.add_from(row * self.columns + columns.start, terms);
        }
    }

    pub fn add_to_row(&mut self, row: usize, terms: &[f32]) {
        assert_eq!(terms.len(), self.columns);
        self.add_from(row * self.columns, terms);
    }

    fn add_from(&mut self, start: usize, terms: &[f32]) {
        let values = self.values_mut()[start..][..terms.len()].iter_mut();
        values.zip(terms).for_each(|(value, term)| *value += term);
    }

    pub fn column_sums(&self) -> Vec<f32> {
        let mut sums = Self::new(vec![0.0; self.columns], self.columns);
        self.values().chunks(self.columns).for_each(|row| sums.add_to_row(0, row));
        sums.values().to_vec()
    }

    /// The transpose. The matrix must have at least one row.
    pub fn transposed(&self) -> Self {
        /// A square of this side is whole lines of the processor's cache, read or written.
        const SIDE: usize = CACHE_LINE / size_of::<f32>();
        let (&Self { rows, columns, .. }, values) = (self, self.values());
        let mut transposed = Self::reused(columns, rows);
        let bands = transposed.values_mut().par_chunks_mut(SIDE * rows).enumerate();
        bands.with_min_len(4).for_each(|(band, targets)| {
            for (first, sources) in (0..).step_by(SIDE).zip(values.chunks(SIDE * columns)) {
                for (column, target) in (band * SIDE..).zip(targets.chunks_mut(rows)) {
                    for (slot, source) in target[first..].iter_mut().zip(sources.chunks(columns)) {
                        *slot = source[column];
                    }
                }
            }
        });
        transposed
    }
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        let mut copy = Self::reused(self.rows, self.columns);
        let parts = copy.values_mut().par_chunks_mut(VALUES_PER_TASK);
        parts
            .zip(self.values().par_chunks(VALUES_PER_TASK))
            .for_each(|(target, source)| target.copy_from_slice(source));
        copy
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        let buffer = mem::take(&mut self.buffer);
        if buffer.len() <= LONGEST_SPARE {
            let mut spare = spare_buffers();
            let place = spare.partition_point(|other| other.len() < buffer.len());
            spare.insert(place, buffer);
            if spare.len() > MOST_SPARE {
                spare.remove(0);
            }
        }
    }
}
