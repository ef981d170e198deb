//! AdamW with clipping, and the file from which it goes on.

use std::path::Path;
use std::sync::Arc;

use flawlab_core::trained::Pace;
use flawlab_kernels::{AdamStep, Kernels, Moments};

use crate::backend::tape::Parameter;
use crate::checkpoint::{Weights, write_safetensors};
use crate::error::{Error, Result};

/// What a state file holds of each parameter.
const KINDS: [&str; 3] = ["weights", "means", "squares"];

pub(crate) struct Optimizer {
    kernels: Kernels,
    slots: Vec<Slot>,
    weight_decay: f32,
    /// The longest gradient; 0 for no limit.
    clip: f64,
    pub epsilon: f32,
}

struct Slot {
    name: String,
    parameter: Arc<Parameter>,
    moments: Moments,
}

impl Optimizer {
    pub(super) fn new(
        kernels: Kernels,
        trained: impl Iterator<Item = (String, Arc<Parameter>)>,
        weight_decay: f64,
        clip: f64,
    ) -> Self {
        let mut slots: Vec<Slot> = Vec::new();
        for (name, parameter) in trained {
            // The parts of a fused tensor have one name.
            let part =
                slots.iter().filter(|slot| slot.name.starts_with(&format!("{name}#"))).count();
            let moments = [(); 2].map(|()| vec![0.0; parameter.values().values().len()]);
            slots.push(Slot { name: format!("{name}#{part}"), parameter, moments });
        }
        Self { kernels, slots, weight_decay: weight_decay as f32, clip, epsilon: 1e-8 }
    }

    pub(super) fn gradient_length(&self) -> f64 {
        let gradients = self.slots.iter().filter_map(|slot| slot.parameter.gradient());
        gradients.map(|gradient| self.kernels.sum_of_squares(gradient.values())).sum::<f64>().sqrt()
    }

    /// Follows the gradients, of this `length` in all, and sets them back to zero.
    pub(super) fn update(&mut self, pace: &Pace<'_>, length: f64) {
        let factor = if self.clip > 0.0 { (self.clip / (length + 1e-6)).min(1.0) } else { 1.0 };
        for Slot { parameter, moments, .. } in &mut self.slots {
            let (mut values, Some(mut gradient)) = (parameter.values_mut(), parameter.gradient())
            else {
                continue;
            };
            let step = AdamStep {
                number: pace.number,
                rate: pace.rate as f32,
                // Biases and norms are not drawn towards zero.
                weight_decay: if values.rows() > 1 { self.weight_decay } else { 0.0 },
                epsilon: self.epsilon,
                gradient_factor: factor as f32,
            };
            self.kernels.adam(step, values.values_mut(), gradient.values_mut(), moments);
        }
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let shapes = self.slots.iter().flat_map(|slot| {
            KINDS.map(|kind| (format!("{}/{kind}", slot.name), vec![slot.moments[0].len()]))
        });
        write_safetensors(path, &shapes.collect::<Vec<_>>(), |index| {
            let slot = &self.slots[index / KINDS.len()];
            match (index % KINDS.len()).checked_sub(1) {
                Some(moment) => slot.moments[moment].clone(),
                None => slot.parameter.values().values().to_vec(),
            }
        })
    }

    pub(super) fn restore(&mut self, path: &Path) -> Result<()> {
        let file = Weights::of_file(path)?;
        for Slot { name, parameter, moments: [means, squares] } in &mut self.slots {
            for (kind, target) in
                KINDS.iter().zip([parameter.values_mut().values_mut(), means, squares])
            {
                let numbers: Vec<f32> = file.read(&format!("{name}/{kind}"))?.to_vec1()?;
                if numbers.len() != target.len() {
                    return Err(Error::damaged(path, format!("{name} has another size")));
                }
                target.copy_from_slice(&numbers);
            }
        }
        Ok(())
    }
}
