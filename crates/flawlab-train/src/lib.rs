//! Fine-tuning, around the steps that `flawlab-nn` takes: which samples are learnt and in what
//! order, which epoch is kept, and a folder that survives a kill.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod card;
mod course;
mod curve;
mod error;
mod folder;
mod schedule;
mod settings;
mod splits;
mod training;
mod validation;

pub use error::TrainError;
pub use settings::{Choices, default_base};
pub use training::{Outcome, Session, Sources, Training};
