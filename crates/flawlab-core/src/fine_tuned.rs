//! Models that were fine-tuned to answer from the code alone, with no prompt.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Answer, Cancel, ModelError, Task};

/// How GNNExplainer learns its mask.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Explainer {
    /// With no random start, one step size for all edges, and towards the verdict "vulnerable".
    #[default]
    Steady,
    Published,
}

/// What a fine-tuned model is asked of each function. It is part of the cache key.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Query {
    pub task: Task,
    /// These two replace the lengths that the model was trained with.
    pub max_input: Option<u32>,
    pub max_output: Option<u32>,
    pub beams: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explainer: Option<Explainer>,
}

/// What a fine-tuned model says of one function.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prediction {
    /// Its lines are one-based in the code that was given.
    pub answer: Answer,
    /// How many of the input's tokens stand for text outside the vocabulary.
    pub unknown_tokens: u32,
}

/// A model that was fine-tuned to answer from the code alone.
pub trait FineTunedModel: Send + Sync {
    /// All that decides the answers, apart from the code and the query.
    fn identity(&self) -> BTreeMap<String, String>;

    /// Passes the index of each function and its prediction to `sink` as soon as that is known, in
    /// any order. Once `cancel` is set it returns `Ok` promptly, leaving the rest unanswered.
    fn predict(
        &self,
        codes: &[&str],
        query: Query,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Prediction) + Sync),
    ) -> Result<(), ModelError>;
}
