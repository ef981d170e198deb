//! Local language models, which flawlab's own engine or PyTorch runs and fine-tunes.
//!
//! Each module uses only those above it:
//!
//! - `backend`: tensor operations, as fast kernels, as plain candle, and with a backward pass;
//! - `model`: the architectures, written once over any backend;
//! - `checkpoint`: a model's files, from a folder or the hub;
//! - `text`: tokenizers and chat templates;
//! - `decoding`: sampling, beam search and constrained decoding;
//! - `torch`: a checkpoint that PyTorch runs;
//! - `engine`: generation, with continuous batching in the native engine;
//! - `native`: a checkpoint that the native engine runs;
//! - `opened`: a checked checkpoint on either engine, whose weights load on first use;
//! - `local` and `classifier`: a checkpoint as a `Generator` or a `Classifier`;
//! - `embed`: a model's activations, as an `Embedder`;
//! - `tuned`: the output of `flawlab train`, as a `FineTunedModel`;
//! - `open`: opening a checkpoint as whichever of these it is;
//! - `training`: the steps of fine-tuning, and the export of its result.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod backend;
mod checkpoint;
mod classifier;
mod decoding;
mod embed;
mod engine;
mod engine_choice;
mod error;
mod lazy;
mod local;
mod model;
mod native;
mod open;
mod opened;
mod options;
mod outline;
#[cfg(test)]
mod tests;
mod text;
mod torch;
mod training;
mod tuned;

pub use classifier::LocalClassifier;
pub use embed::LocalEmbedder;
pub use local::LocalModel;
pub use open::{OpenedModel, download, open};
pub use options::{Dtype, EngineChoice, LocalOptions, ModelSource, Notify};
pub use training::{
    BaseModel, FineTuningSetup, MemoryOptions, ModelKind, Target, Trainer, TrainingExample,
};
pub use tuned::LocalFineTuned;
