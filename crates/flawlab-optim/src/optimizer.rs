//! Adam with gradient clipping, and its state file.

use std::ops::Deref;
use std::path::Path;

use flawlab_kernels::{AdamStep, Kernels, Matrix, Moments};
use flawlab_store::StoreError;

use crate::step::StepSettings;
use crate::tensor_file::{TensorFile, write_tensors};

/// An L2 penalty draws unused weights into the subnormal numbers, whose products are slow. A weight
/// below this becomes zero.
const NEGLIGIBLE_WEIGHT: f32 = 1e-15;

/// How weights are drawn towards zero.
#[derive(Debug, Clone, Copy)]
pub enum WeightDecay {
    /// As in PyTorch's `AdamW`. Biases and norms are exempt.
    Decoupled(f64),
    /// As in PyTorch's `Adam`: an L2 penalty in the gradient of every parameter.
    L2(f64),
}

/// How a trainable parameter is stored in the state file. Interrupted runs depend on all of it.
pub struct ParameterSpec {
    /// Its moments are the tensors `NAME/means` and `NAME/squares`.
    pub name: String,
    /// The name of the tensor that holds its weights.
    pub weights_name: String,
    pub shape: Vec<usize>,
}

/// The Adam optimizer. It holds the moments, while the caller holds the weights and names each
/// parameter by its index.
pub struct Optimizer {
    kernels: Kernels,
    parameters: Vec<ParameterState>,
    weight_decay: WeightDecay,
    /// Gradients are clipped to this norm, unless it is 0.
    max_gradient_norm: f64,
    /// The term that Adam adds to its denominator.
    pub epsilon: f32,
}

struct ParameterState {
    spec: ParameterSpec,
    moments: Moments,
}

impl ParameterSpec {
    /// The names of its weights, its first moment and its second moment.
    fn tensor_names(&self) -> [String; 3] {
        let name = &self.name;
        [self.weights_name.clone(), format!("{name}/means"), format!("{name}/squares")]
    }
}

impl Optimizer {
    /// A `max_gradient_norm` of 0 turns clipping off.
    pub fn new(
        kernels: Kernels,
        parameters: impl IntoIterator<Item = ParameterSpec>,
        weight_decay: WeightDecay,
        max_gradient_norm: f64,
    ) -> Self {
        let with_moments = |spec: ParameterSpec| ParameterState {
            moments: Moments::zeros(spec.shape.iter().product()),
            spec,
        };
        let parameters = parameters.into_iter().map(with_moments).collect();
        Self { kernels, parameters, weight_decay, max_gradient_norm, epsilon: 1e-8 }
    }

    /// The L2 norm of all the `gradients` together.
    pub fn gradient_norm(
        &self,
        gradients: impl Iterator<Item = impl Deref<Target = Matrix>>,
    ) -> f64 {
        gradients.map(|gradient| self.kernels.sum_of_squares(gradient.values())).sum::<f64>().sqrt()
    }

    /// Updates the `weights` of the parameter at `index`, and sets its `gradient` back to zero.
    /// `gradient_norm` is that of all the parameters.
    pub fn update(
        &mut self,
        index: usize,
        weights: &mut Matrix,
        gradient: &mut Matrix,
        step: &StepSettings<'_>,
        gradient_norm: f64,
    ) {
        let clip_factor = self.clip_factor(gradient_norm);
        let mut adam = AdamStep {
            number: step.number,
            learning_rate: step.learning_rate as f32,
            weight_decay: 0.0,
            epsilon: self.epsilon,
            gradient_factor: 1.0,
        };
        let moments = &mut self.parameters[index].moments;
        match self.weight_decay {
            WeightDecay::Decoupled(decay) => {
                adam.gradient_factor = clip_factor;
                if weights.rows() > 1 {
                    adam.weight_decay = decay as f32;
                }
                self.kernels.adam(adam, weights.values_mut(), gradient.values_mut(), moments);
            }
            WeightDecay::L2(penalty) => {
                for (grad, weight) in gradient.values_mut().iter_mut().zip(weights.values()) {
                    *grad = clip_factor * *grad + penalty as f32 * weight;
                }
                self.kernels.adam(adam, weights.values_mut(), gradient.values_mut(), moments);
                for weight in weights.values_mut() {
                    *weight = if weight.abs() < NEGLIGIBLE_WEIGHT { 0.0 } else { *weight };
                }
            }
        }
    }

    /// What gradients are multiplied by, as in PyTorch's `clip_grad_norm_`.
    fn clip_factor(&self, gradient_norm: f64) -> f32 {
        if self.max_gradient_norm > 0.0 {
            (self.max_gradient_norm / (gradient_norm + 1e-6)).min(1.0) as f32
        } else {
            1.0
        }
    }

    /// Writes the state file: the moments, and the weights that `weights_of` gives for each index.
    pub fn save(
        &self,
        path: &Path,
        weights_of: impl Fn(usize) -> Vec<f32>,
    ) -> Result<(), StoreError> {
        let mut shapes = Vec::new();
        for ParameterState { spec, .. } in &self.parameters {
            shapes.extend(spec.tensor_names().map(|name| (name, spec.shape.clone())));
        }
        write_tensors(path, &shapes, |tensor| {
            let index = tensor / 3;
            match tensor % 3 {
                0 => weights_of(index),
                1 => self.parameters[index].moments.means.clone(),
                _ => self.parameters[index].moments.squares.clone(),
            }
        })
    }

    /// Reads a state file, and passes each parameter's index and weights to `set_weights`.
    pub fn restore(
        &mut self,
        path: &Path,
        mut set_weights: impl FnMut(usize, &[f32]),
    ) -> Result<(), StoreError> {
        let file = TensorFile::open(path)?;
        for (index, ParameterState { spec, moments }) in self.parameters.iter_mut().enumerate() {
            let [weights, means, squares] = spec.tensor_names();
            set_weights(index, &file.read(&weights, &spec.shape)?);
            moments.means = file.read(&means, &spec.shape)?;
            moments.squares = file.read(&squares, &spec.shape)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn optimizer(weight_decay: WeightDecay, shape: &[usize]) -> Optimizer {
        let spec =
            ParameterSpec { name: "w".into(), weights_name: "w".into(), shape: shape.into() };
        Optimizer::new(Kernels::fastest(), [spec], weight_decay, 1.0)
    }

    fn step(optimizer: &mut Optimizer, weights: &mut Matrix, number: usize) {
        let mut gradient = Matrix::new(weights.values().iter().map(|x| x.sin()).collect(), 2);
        let norm = optimizer.gradient_norm([&gradient].into_iter());
        let settings = StepSettings { number, learning_rate: 0.1, class_weights: &[] };
        optimizer.update(0, weights, &mut gradient, &settings, norm);
    }

    #[test]
    fn a_restored_optimizer_takes_the_same_next_step() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.safetensors");
        for decay in [WeightDecay::Decoupled(0.1), WeightDecay::L2(0.1)] {
            let mut original = optimizer(decay, &[2, 2]);
            let mut weights = Matrix::new(vec![1.0, -2.0, 3.0, 0.5], 2);
            step(&mut original, &mut weights, 1);
            original.save(&path, |_| weights.values().to_vec()).unwrap();
            step(&mut original, &mut weights, 2);

            let (mut resumed, mut restored) = (optimizer(decay, &[2, 2]), Matrix::zeros(2, 2));
            resumed
                .restore(&path, |_, saved| restored.values_mut().copy_from_slice(saved))
                .unwrap();
            step(&mut resumed, &mut restored, 2);
            assert_eq!(restored.values(), weights.values());

            let error = optimizer(decay, &[4]).restore(&path, |_, _| {}).unwrap_err();
            assert!(error.to_string().contains("of the shape [4]"), "{error}");
        }
    }
}
