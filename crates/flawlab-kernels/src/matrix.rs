//! Activations: one row for each token.

use std::cell::RefCell;
use std::mem;

/// More than a layer has alive at once.
const MOST_SPARE: usize = 12;

thread_local! {
    /// The buffers of dropped matrices. The allocator would return them to the system, and a
    /// forward pass would spend much of its time faulting them in again.
    static SPARE: RefCell<Vec<Vec<f32>>> = const { RefCell::new(Vec::new()) };
}

/// A row-major matrix with at least one column.
#[derive(Debug)]
pub struct Matrix {
    /// May be longer than the matrix.
    buffer: Vec<f32>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    pub fn new(values: Vec<f32>, columns: usize) -> Self {
        assert!(columns > 0 && values.len().is_multiple_of(columns));
        Self { rows: values.len() / columns, columns, buffer: values }
    }

    /// A matrix of leftover values, for the caller to overwrite.
    pub(crate) fn stale(rows: usize, columns: usize) -> Self {
        let length = rows * columns;
        let spare = SPARE.with_borrow_mut(|spare| {
            let fitting = spare.iter().position(|buffer| buffer.len() >= length);
            fitting.map(|index| spare.remove(index))
        });
        Self { buffer: spare.unwrap_or_else(|| vec![0.0; length]), rows, columns }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn values(&self) -> &[f32] {
        &self.buffer[..self.rows * self.columns]
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.columns..][..self.columns]
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::stale(rows.len(), self.columns);
        for (target, &row) in selected.values_mut().chunks_mut(self.columns).zip(rows) {
            target.copy_from_slice(self.row(row));
        }
        selected
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[..self.rows * self.columns]
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        let buffer = mem::take(&mut self.buffer);
        // Fails only while the thread ends, when there is nothing to keep the buffer for.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            let place = spare.partition_point(|other| other.len() < buffer.len());
            spare.insert(place, buffer);
            if spare.len() > MOST_SPARE {
                spare.remove(0);
            }
        });
    }
}
