//! Loading a model's weights into the engine that trains it.

use flawlab_core::{Cancel, ModelError};

use super::native::{NativeSetup, NativeTrainer};
use super::setup::Design;
use super::torch::TorchTrainer;
use super::{FineTuningSetup, MemoryOptions, Trainer, TrainingExample};

impl FineTuningSetup {
    /// Checks that the base has every tensor that the native engine will need. Transformers finds
    /// that out as it loads them.
    pub fn check_tensors(&self) -> Result<(), ModelError> {
        if let Design::Native(config) = &self.design {
            NativeSetup { setup: self, config }.weight_bytes()?;
        }
        Ok(())
    }

    /// Loads the weights, unless memory cannot hold them with the longest of `examples`.
    pub fn load(
        self,
        examples: &[&TrainingExample],
        memory: MemoryOptions,
        cancel: &Cancel,
    ) -> Result<Box<dyn Trainer>, ModelError> {
        Ok(match self.design.clone() {
            Design::Native(config) => Box::new(NativeTrainer::load(
                self,
                *config,
                examples,
                memory.checkpoints_activations,
            )?),
            Design::Torch(torch) => {
                Box::new(TorchTrainer::load(self, &torch, examples, memory, cancel)?)
            }
        })
    }
}
