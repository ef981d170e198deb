//! Cross-entropy.

use flawlab_kernels::{Kernels, Matrix};
use rayon::prelude::*;

/// Takes a target and its weight for each row of `logits`. Returns the weighted sum of the rows'
/// losses, and leaves its gradient in their place.
pub(super) fn cross_entropy(kernels: Kernels, logits: &mut Matrix, targets: &[(u32, f32)]) -> f64 {
    let columns = logits.columns();
    let rows = logits.values_mut().par_chunks_mut(columns).zip(targets);
    let losses = rows.map(|(row, &(target, weight))| {
        let loss = kernels.log_sum_exp(row) - f64::from(row[target as usize]);
        kernels.softmax(row);
        row[target as usize] -= 1.0;
        row.iter_mut().for_each(|value| *value *= weight);
        loss * f64::from(weight)
    });
    // The losses are summed in order, so that threads do not change the rounding.
    losses.collect::<Vec<_>>().into_iter().sum()
}
