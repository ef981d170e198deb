//! Fine-tuning with PyTorch, in one process or several.

mod plan;
mod trainer;

pub(super) use trainer::TorchTrainer;
