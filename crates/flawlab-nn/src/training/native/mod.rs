//! Fine-tuning with the native engine.

mod contrast;
mod dropout;
mod export;
mod loss;
mod parameters;
mod trainer;

#[cfg(test)]
pub(crate) use contrast::ContrastiveLoss;
pub(super) use parameters::NativeSetup;
pub(crate) use trainer::NativeTrainer;
