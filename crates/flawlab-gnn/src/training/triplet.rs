//! The triplet loss that ReVeal's second stage adds to the cross-entropy.

use flawlab_kernels::Matrix;

use crate::tape::dot;

const CONTRAST: f32 = 0.5;
const MARGIN: f32 = 0.5;
const NORM_COST: f32 = 0.001;

/// Returns the mean loss and its gradient. `hidden` has the anchors, then a positive for each, and
/// then a negative for each. As in the authors' code, the loss is an absolute value and not a
/// hinge.
pub(crate) fn triplet_loss(hidden: &Matrix) -> (f64, Matrix) {
    let (count, size) = (hidden.rows() / 3, hidden.columns());
    let mut loss = 0.0;
    let mut gradient = Matrix::zeros(hidden.rows(), size);
    for anchor in 0..count {
        let rows = [anchor, count + anchor, 2 * count + anchor];
        let vectors @ [query, same, other] = rows.map(|row| hidden.row(row));
        // ReLU can leave a row of zeros, which has no direction.
        let norms = vectors.map(|row| dot(row, row).sqrt().max(1e-8));
        let near = dot(query, same) / norms[0] / norms[1];
        let far = dot(query, other) / norms[0] / norms[2];
        let gap = far - near + MARGIN;
        loss += f64::from(CONTRAST * gap.abs() + NORM_COST * norms.iter().sum::<f32>());

        // Each row's gradient is a mix of the three unit vectors.
        let pull = CONTRAST * gap.signum();
        let mixes = [[near - far, -1.0, 1.0], [-1.0, near, 0.0], [1.0, 0.0, -far]];
        for (at, mix) in mixes.into_iter().enumerate() {
            let mut shares = mix.map(|share| pull * share / norms[at]);
            shares[at] += NORM_COST;
            let [a, b, c] = [0, 1, 2].map(|of| shares[of] / norms[of] / count as f32);
            let grads =
                (0..size).map(|column| a * query[column] + b * same[column] + c * other[column]);
            gradient.add_to_row(rows[at], &Vec::from_iter(grads));
        }
    }
    (loss / count as f64, gradient)
}
