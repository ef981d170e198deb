//! What ReVeal's second stage adds to the cross-entropy.

use flawlab_kernels::Matrix;

use crate::tape::dot;

const CONTRAST: f32 = 0.5;
const MARGIN: f32 = 0.5;
const LENGTH_COST: f32 = 0.001;

/// `hidden` has the anchors, then a row of the same class for each, then one of the other. Returns
/// the mean loss and its gradient. As in the authors' code, it is an absolute value and no hinge.
pub(crate) fn triplet_loss(hidden: &Matrix) -> (f64, Matrix) {
    let (count, size) = (hidden.rows() / 3, hidden.columns());
    let (mut loss, mut gradient) = (0.0, Matrix::zeros(hidden.rows(), size));
    for anchor in 0..count {
        let rows = [anchor, count + anchor, 2 * count + anchor];
        let [own, same, other] = rows.map(|row| hidden.row(row));
        // ReLU can leave a row of zeros, which has no direction.
        let lengths = [own, same, other].map(|row| dot(row, row).sqrt().max(1e-8));
        let [near, far] =
            [(same, 1), (other, 2)].map(|(row, at)| dot(own, row) / lengths[0] / lengths[at]);
        let gap = far - near + MARGIN;
        loss += f64::from(CONTRAST * gap.abs() + LENGTH_COST * lengths.iter().sum::<f32>());

        // Each row's gradient is a mix of the three unit vectors.
        let pull = CONTRAST * gap.signum();
        let mixes = [[near - far, -1.0, 1.0], [-1.0, near, 0.0], [1.0, 0.0, -far]];
        for (at, mix) in mixes.into_iter().enumerate() {
            let mut shares = mix.map(|share| pull * share / lengths[at]);
            shares[at] += LENGTH_COST;
            let [a, b, c] = [0, 1, 2].map(|of| shares[of] / lengths[of] / count as f32);
            let slopes =
                (0..size).map(|column| a * own[column] + b * same[column] + c * other[column]);
            gradient.add_to_row(rows[at], &Vec::from_iter(slopes));
        }
    }
    (loss / count as f64, gradient)
}
