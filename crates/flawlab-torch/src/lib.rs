//! The PyTorch engine: a Python worker, and the batches in which it is given work.
//!
//! This crate knows token ids and numbers, and no text. `flawlab-nn` builds the model traits on it.
//! The worker's source is in `worker/`, and is compiled into the binary.
//!
//! - `protocol`: what is sent to a worker, and what comes back;
//! - `python` and `worker`: starting a worker, and speaking to it;
//! - `batching`: which rows run together, and which prefix they share;
//! - `engine`: the one worker of a command, and the model that it holds;
//! - `model` and `decoding`: asking that model, in batches that fit the device;
//! - `group` and `training`: the workers that train a model together.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod batching;
mod decoding;
mod engine;
mod error;
mod group;
mod model;
mod protocol;
mod python;
mod training;
mod worker;

pub use batching::Batch;
pub use decoding::{Decoder, GrowingRow, NextLogits};
pub use engine::Torch;
pub use error::TorchError;
pub use model::{LoadedModel, RowOutput};
pub use protocol::{
    Change, Contrast, Description, Environment, Head, Kind, Lora, ModelFiles, ModelToLoad, Pass,
    Probe, Row, TrainerSpec,
};
pub use training::{Evaluated, PassLimits, TrainingGroup};
