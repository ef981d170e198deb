//! What each engine offers to the training loop.

use std::path::Path;

use flawlab_core::{Cancel, ModelError};
use flawlab_optim::{StepResult, StepSettings};

use super::{FineTuningSetup, TrainingExample};

/// Ways to train in less memory. An engine also takes them by itself where it must.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct MemoryOptions {
    /// Whether activations are computed again in the backward pass.
    pub checkpoints_activations: bool,
    /// Whether each process holds only a part of the weights, with FSDP.
    pub shards_weights: bool,
}

/// A model that is being fine-tuned, with its weights and its optimizer.
pub trait Trainer {
    fn setup(&self) -> &FineTuningSetup;

    /// The ways to save memory that are in use.
    fn memory_options(&self) -> MemoryOptions;

    /// The number of weights that training changes.
    fn trainable_parameters(&self) -> usize;

    /// Takes one optimizer step on the mean loss of `batches`. If the step is cancelled, fails or
    /// is not finite, the weights stay as they were: they can be saved, but no further step can be
    /// taken.
    fn step(
        &mut self,
        batches: &[Vec<&TrainingExample>],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<StepResult, ModelError>;

    /// Runs the model without dropout. For each example in turn, `sink` gets the sum of its
    /// targets' losses and, if the task has classes, each target's class probabilities.
    fn evaluate(
        &self,
        examples: &[&TrainingExample],
        cancel: &Cancel,
        sink: &mut dyn FnMut(f64, Vec<Vec<f64>>),
    ) -> Result<(), ModelError>;

    /// Writes the trainable weights and the optimizer's moments.
    fn save_state(&self, path: &Path) -> Result<(), ModelError>;

    /// Reads what [`Self::save_state`] wrote.
    fn restore_state(&mut self, path: &Path) -> Result<(), ModelError>;

    /// Writes the model to `folder`. Each file is replaced atomically, and the weights come last.
    fn export(&self, folder: &Path) -> Result<(), ModelError>;
}
