//! Language models that run and learn in this process.
//!
//! Each module uses only those above it:
//!
//! - `backend`: tensor operations, as fast kernels, as plain candle and with a backward pass;
//! - `model`: architectures, written once over any backend;
//! - `checkpoint`: the files, from a folder or the hub;
//! - `text`: chat templates and tokens;
//! - `reply`: what each kind of request reads from the logits;
//! - `engine`: batching, and sharing the prompts' prefixes;
//! - `opened`: a checked checkpoint, whose weights load on first use;
//! - `local` and `classifier`: all of it as a `Generator` or a `Classifier`;
//! - `embed`: a model's activations, as an `Embedder`;
//! - `tuned`: what a fine-tuned model reads and answers, as a `Specialist`;
//! - `learn`: from a base model and examples to such a model.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod backend;
mod checkpoint;
mod classifier;
mod embed;
mod engine;
mod error;
mod learn;
mod local;
mod model;
mod opened;
mod options;
mod reply;
#[cfg(test)]
mod tests;
mod text;
mod tuned;

use flawlab_core::ModelError;

pub use classifier::LocalClassifier;
pub use embed::LocalEmbedder;
pub use learn::{Base, Kind, Learner, Lesson, Student, Truth};
pub use local::LocalModel;
pub use options::{Dtype, LocalOptions, Notify, Source};
pub use tuned::{LocalSpecialist, class_names};

/// A checkpoint, as what its head makes it.
pub enum Local {
    Generator(LocalModel),
    Classifier(LocalClassifier),
    Specialist(Box<LocalSpecialist>),
}

/// Only downloads what is missing.
pub fn download(source: &Source, options: &LocalOptions) -> Result<(), ModelError> {
    Ok(checkpoint::fetch_base(source, options).map(drop)?)
}

/// Downloads what is missing, and checks every file. No weights are loaded yet.
pub fn open(source: &Source, options: &LocalOptions) -> Result<Local, ModelError> {
    let folder = checkpoint::fetch(source, options)?;
    let record = folder.record()?;
    let opened = opened::Opened::read(&folder, options.dtype)?;
    if let Some(record) = record {
        return Ok(Local::Specialist(Box::new(LocalSpecialist::new(&folder, opened, record)?)));
    }
    Ok(match opened.config.head.clone() {
        model::Head::Tokens(_) => Local::Generator(LocalModel::new(&folder, opened)?),
        model::Head::Classes(head) => {
            Local::Classifier(LocalClassifier::new(&folder, opened, head)?)
        }
    })
}
