//! Training, around the steps that `flawlab-nn` and `flawlab-gnn` take: which samples are learnt
//! and in what order, which epoch is kept, and a folder that survives a kill.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod card;
mod classes;
mod contradictions;
mod curve;
mod error;
mod folder;
mod graphs;
mod pupil;
mod schedule;
mod settings;
mod splits;
mod texts;
mod training;
mod validation;

pub use error::TrainError;
pub use pupil::Session;
pub use settings::{Choices, default_base};
pub use training::{Outcome, Sources, Training};
