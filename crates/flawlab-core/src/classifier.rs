//! Models that put a function into one of a few classes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Cancel, ModelError, percent};

/// With a larger share of its input unknown, a model's tokenizer was not made for code.
const MOST_UNKNOWN: f64 = 0.02;

/// A warning about a model, if too many of `all` its input's tokens were `unknown`.
pub fn unknown_warning(unknown: u64, all: u64) -> Option<String> {
    (unknown as f64 > MOST_UNKNOWN * all as f64).then(|| {
        format!(
            "over {} of the code's tokens are unknown to its tokenizer, so it saw only part of \
             the code.",
            percent(MOST_UNKNOWN)
        )
    })
}

/// What a classifier says of one function.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Classified {
    /// One for each class. A model with a single output has two classes, through a sigmoid.
    pub log_probs: Vec<f64>,
    /// How much of the code the model read: all of it, unless it was cut.
    pub bytes_read: usize,
    pub tokens: u32,
    /// Those of the tokens that stand for text outside the vocabulary.
    pub unknown_tokens: u32,
    pub seconds: f64,
}

/// Takes the index of a function and its classes.
pub type ClassSink<'a> = dyn Fn(usize, Classified) + Sync + 'a;

/// A model with a head for sequence classification.
pub trait Classifier: Send + Sync {
    /// All that decides the classes, apart from the code.
    fn identity(&self) -> BTreeMap<String, String>;

    /// The names that the checkpoint gives its classes, such as `LABEL_0`.
    fn classes(&self) -> &[String];

    /// Reads at most `max_tokens` of each function, and never more than fit its window. Passes each
    /// result to `sink` as soon as it is known, in any order. Once `cancel` is set it returns `Ok`
    /// promptly, leaving the rest unanswered.
    fn classify(
        &self,
        codes: &[&str],
        max_tokens: Option<u32>,
        cancel: &Cancel,
        sink: &ClassSink<'_>,
    ) -> Result<(), ModelError>;
}
