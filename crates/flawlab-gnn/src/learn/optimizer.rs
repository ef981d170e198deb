//! Adam with an L2 penalty in the gradient, as the papers have it.

use std::path::Path;

use flawlab_kernels::{AdamStep, Kernels, Matrix, Moments};

use crate::error::Result;
use crate::weights::{Layout, TensorFile};

const MOMENTS: [&str; 2] = ["means", "squares"];

pub(crate) struct Optimizer {
    moments: Vec<Moments>,
    penalty: f32,
    /// The longest gradient; 0 for no limit.
    clip: f64,
}

impl Optimizer {
    pub(crate) fn new(weights: &[Matrix], penalty: f64, clip: f64) -> Self {
        let zeros = |own: &Matrix| [(); 2].map(|()| vec![0.0; own.values().len()]);
        Self { moments: weights.iter().map(zeros).collect(), penalty: penalty as f32, clip }
    }

    /// Returns the gradients' length before clipping, and changes nothing if that is not finite.
    pub(crate) fn update(
        &mut self,
        weights: &mut [Matrix],
        gradients: Vec<Option<Matrix>>,
        number: usize,
        rate: f64,
    ) -> f64 {
        let kernels = Kernels::fastest();
        let squares = gradients.iter().flatten().map(|own| kernels.sum_of_squares(own.values()));
        let length = squares.sum::<f64>().sqrt();
        if !length.is_finite() {
            return length;
        }
        let factor =
            if self.clip > 0.0 { (self.clip / (length + 1e-6)).min(1.0) as f32 } else { 1.0 };
        let step = AdamStep {
            number,
            rate: rate as f32,
            weight_decay: 0.0,
            epsilon: 1e-8,
            gradient_factor: 1.0,
        };
        for ((weight, gradient), moments) in
            weights.iter_mut().zip(gradients).zip(&mut self.moments)
        {
            let Some(mut gradient) = gradient else { continue };
            for (slope, value) in gradient.values_mut().iter_mut().zip(weight.values()) {
                *slope = factor * *slope + self.penalty * value;
            }
            kernels.adam(step, weight.values_mut(), gradient.values_mut(), moments);
            // The penalty draws unused weights into the subnormal numbers, whose products are slow.
            let values = weight.values_mut().iter_mut();
            values.for_each(|value| *value = if value.abs() < 1e-15 { 0.0 } else { *value });
        }
        length
    }

    pub(super) fn save(&self, path: &Path, layout: &Layout, weights: &[Matrix]) -> Result<()> {
        let moments = layout.tensors.iter().zip(&self.moments).flat_map(|(tensor, moments)| {
            MOMENTS.iter().zip(moments).map(|(kind, values)| {
                (format!("{}/{kind}", tensor.name), Matrix::new(values.clone(), tensor.shape[1]))
            })
        });
        let moments: Vec<_> = moments.collect();
        let moments = moments.iter().map(|(name, values)| (name.clone(), values));
        TensorFile::write(path, layout.named(weights).chain(moments))
    }

    /// Returns the weights.
    pub(super) fn restore(&mut self, path: &Path, layout: &Layout) -> Result<Vec<Matrix>> {
        let file = TensorFile::open(path)?;
        for (tensor, moments) in layout.tensors.iter().zip(&mut self.moments) {
            for (kind, values) in MOMENTS.iter().zip(moments) {
                let stored = file.read(&format!("{}/{kind}", tensor.name), tensor.shape)?;
                values.copy_from_slice(stored.values());
            }
        }
        layout.read(&file)
    }
}
