//! Devign, ReVeal and IVDetect, and GNNExplainer for their lines.
//!
//! Each module uses only those above it:
//!
//! - `outline`: the part of a code graph that a method reads;
//! - `lexicon`: the words and kinds of the training split, and the words' vectors;
//! - `weights` and `tape`: arithmetic that can be run backwards;
//! - `layers` and `networks`: the architectures;
//! - `model`: a network with its weights and lexicon, and their files;
//! - `explain` and `specialist`: what a model answers;
//! - `learn`: the steps of training. Which lessons come when is the caller's business.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod error;
mod explain;
mod layers;
mod learn;
mod lexicon;
mod model;
mod networks;
mod outline;
mod specialist;
mod tape;
#[cfg(test)]
mod tests;
mod weights;

pub use error::GnnError;
pub use learn::{Learner, Lesson, SecondStage, Student};
pub use outline::Architecture;
pub use specialist::{GraphSpecialist, builder};
