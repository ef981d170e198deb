//! Training. A [`GraphTrainingSetup`] holds the lexicon of the training split, and turns functions
//! into examples. With word vectors and a network it becomes a [`GraphTrainer`].

mod example;
mod optimizer;
mod second_stage;
mod setup;
mod smote;
mod trainer;
mod triplet;

pub use self::example::{Evaluation, GraphExample};
pub use self::second_stage::SecondStage;
pub use self::setup::{GraphTrainingSetup, check_language};
pub use self::trainer::GraphTrainer;
#[cfg(test)]
pub(crate) use self::triplet::triplet_loss;
