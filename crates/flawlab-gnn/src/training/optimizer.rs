//! Adam with an L2 penalty in the gradient, as the papers have it.

use flawlab_kernels::{Kernels, Matrix};
use flawlab_optim::{Optimizer, ParameterSpec, StepSettings, WeightDecay};

use crate::weights::Layout;

/// An optimizer for all the weights of `layout`. A `clip` of 0 turns clipping off.
pub(super) fn new_optimizer(layout: &Layout, penalty: f64, clip: f64) -> Optimizer {
    let parameters = layout.tensors.iter().map(|tensor| ParameterSpec {
        name: tensor.name.clone(),
        weights_name: tensor.name.clone(),
        shape: tensor.shape.to_vec(),
    });
    Optimizer::new(Kernels::fastest(), parameters, WeightDecay::L2(penalty), clip)
}

/// Updates each of `weights` that has a gradient, and returns the gradient norm before clipping.
/// If that is not finite, nothing changes.
pub(super) fn update(
    optimizer: &mut Optimizer,
    weights: &mut [Matrix],
    gradients: Vec<Option<Matrix>>,
    step: &StepSettings<'_>,
) -> f64 {
    let gradient_norm = optimizer.gradient_norm(gradients.iter().flatten());
    if gradient_norm.is_finite() {
        for (index, gradient) in gradients.into_iter().enumerate() {
            let Some(mut gradient) = gradient else { continue };
            optimizer.update(index, &mut weights[index], &mut gradient, step, gradient_norm);
        }
    }
    gradient_norm
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weights::write_weights;

    #[test]
    fn a_state_file_with_matrices_under_their_bare_names_is_restored() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("state.safetensors");
        let weights = Matrix::new(vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3);
        let moment = Matrix::zeros(2, 3);
        let tensors = [
            ("layer.weight".to_owned(), &weights),
            ("layer.weight/means".to_owned(), &moment),
            ("layer.weight/squares".to_owned(), &moment),
        ];
        write_weights(&path, tensors.into_iter()).unwrap();

        let mut layout = Layout::default();
        layout.unbiased("layer", 3, 2);
        let mut restored = Vec::new();
        let mut optimizer = new_optimizer(&layout, 0.0, 0.0);
        optimizer.restore(&path, |_, saved| restored.extend_from_slice(saved)).unwrap();
        assert_eq!(restored, weights.values());
    }
}
