//! Graph networks for C and C++: Devign, ReVeal and IVDetect, and GNNExplainer to rank their lines.
//!
//! Each module uses only those above it:
//!
//! - `input_graph`: the part of a code graph that an architecture reads;
//! - `lexicon`: the words and node kinds of the training split, and the word vectors;
//! - `weights` and `tape`: matrix operations with automatic differentiation;
//! - `layers` and `networks`: the architectures;
//! - `model`: a network with its weights and lexicon, and their files;
//! - `explain` and `fine_tuned`: what a trained model answers;
//! - `training`: the steps of training. The caller decides which examples come when.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod error;
mod explain;
mod fine_tuned;
mod input_graph;
mod layers;
mod lexicon;
mod model;
mod networks;
mod tape;
#[cfg(test)]
mod tests;
mod training;
mod weights;

pub use error::GnnError;
pub use fine_tuned::{GraphModel, builder};
pub use input_graph::Architecture;
pub use training::{
    Evaluation, GraphExample, GraphTrainer, GraphTrainingSetup, SecondStage, check_language,
};
