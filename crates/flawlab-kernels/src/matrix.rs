//! Activations: one row for each token.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::simd::CACHE_LINE;

/// More than a layer has alive at once.
const MOST_SPARE: usize = 12;
/// Only logits are longer, and they are made once in a pass.
const LONGEST_SPARE: usize = 4 << 20;

/// The buffers of dropped matrices, the shortest first. The allocator would return them to the
/// system, and a forward pass would spend much of its time faulting them in again.
fn spare_buffers() -> MutexGuard<'static, Vec<Vec<f32>>> {
    static SPARE: Mutex<Vec<Vec<f32>>> = Mutex::new(Vec::new());
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A row-major matrix with at least one column.
#[derive(Debug)]
pub struct Matrix {
    /// May be longer than the matrix.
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

    /// A matrix of leftover values, for the caller to overwrite.
    pub(crate) fn stale(rows: usize, columns: usize) -> Self {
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

    pub fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::stale(rows.len(), self.columns);
        for (target, &row) in selected.values_mut().chunks_mut(self.columns).zip(rows) {
            target.copy_from_slice(self.row(row));
        }
        selected
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[self.start..][..self.rows * self.columns]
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
