//! Fine-tuning: the arithmetic of a step, and the files of its result. The caller decides which
//! examples come when.
//!
//! A [`BaseModel`] is a checkpoint as it was published, on the engine that will train it. With
//! settings it becomes a [`FineTuningSetup`], which knows the model's architecture and turns
//! functions into training examples. Loading its weights makes a [`Trainer`].

mod base;
mod design;
mod files;
mod load;
mod native;
mod pass;
mod setup;
mod torch;
mod trainer;

pub use base::BaseModel;
pub use design::ModelKind;
#[cfg(test)]
pub(crate) use native::{ContrastiveLoss, NativeTrainer};
#[cfg(test)]
pub(crate) use setup::Design;
pub use setup::{FineTuningSetup, Target, TrainingExample};
pub use trainer::{MemoryOptions, Trainer};
