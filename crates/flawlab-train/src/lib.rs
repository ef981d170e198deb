//! Training, around the steps that `flawlab-nn` and `flawlab-gnn` take: which samples are learnt
//! and in what order, which epoch is kept, and a folder that survives a kill.
//!
//! [`RequestedSettings::resolve`] fills in a method's defaults, [`Training::plan`] checks the data,
//! and [`Training::run`] trains. An engine joins by implementing the trait in `trainable.rs`.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod augmentation;
mod card;
mod classes;
mod contradictions;
mod curve;
mod defaults;
mod error;
mod folder;
mod graph_network;
mod language_model;
mod schedule;
mod settings;
mod splits;
mod trainable;
mod training;
mod validation;

pub use classes::cwes_to_learn;
pub use defaults::default_base;
pub use error::{Contradictions, SamplesError, SettingsError, Split, TrainError};
pub use settings::RequestedSettings;
pub use trainable::TrainingSession;
pub use training::{Provenance, Training, TrainingOutcome};
