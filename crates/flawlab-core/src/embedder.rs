//! Models whose activations can be read and changed.
//!
//! Layer `n` is the residual stream after block `n`, counted from 0, of the stack that reads the
//! code: a decoder's only one, or else the encoder.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::generator::{Generator, Message};
use crate::{Cancel, ModelError};

/// How many of a text's last tokens are kept one by one, for an activation oracle.
pub const SEGMENT_TOKENS: usize = 10;

/// What stands for a whole text in one layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Pooling {
    /// The text's last token.
    Last,
    /// The mean over the tokens of the code.
    Mean,
}

/// One of the vectors that a text leaves in a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub layer: usize,
    pub pooling: Pooling,
}

/// How many layers a model has, and how wide its residual stream is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub layers: usize,
    pub width: usize,
}

impl Shape {
    /// Every site, in the order of [`Activations::pooled`].
    pub fn sites(self) -> impl Iterator<Item = Site> {
        (0..self.layers)
            .flat_map(|layer| Pooling::VARIANTS.iter().map(move |&pooling| Site { layer, pooling }))
    }

    /// Where a site's numbers are in [`Activations::pooled`].
    pub fn place(self, Site { layer, pooling }: Site) -> Range<usize> {
        let start = (2 * layer + pooling as usize) * self.width;
        start..start + self.width
    }

    /// The layer of [`Activations::segment`].
    pub fn middle(self) -> usize {
        self.layers / 2
    }
}

/// What is added to the residual stream of one layer.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Intervention {
    /// One vector, at every token from the first marked one on.
    Steer { layer: usize, vector: Vec<f32> },
    /// One vector for each marked token, scaled to the length of what is already there.
    Inject { layer: usize, vectors: Vec<f32> },
}

/// A text to run. All of it is part of the cache key.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct EmbedRequest {
    /// A model that takes no prompts reads the last one's content alone.
    pub messages: Vec<Message>,
    /// The bytes of the last message that are the code, or an oracle's placeholders.
    pub marked: Range<usize>,
    /// Replies whose log-probabilities are wanted, of a model that takes prompts.
    pub choices: Vec<String>,
    pub change: Option<Intervention>,
}

/// What one text leaves in a model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activations {
    /// There is one vector for each [site](Shape::sites).
    pub pooled: Vec<f32>,
    /// There is one for each of the [last tokens](SEGMENT_TOKENS), in the [middle layer](Shape::middle).
    pub segment: Vec<f32>,
    /// There is one for each choice.
    pub log_probs: Vec<f64>,
    pub tokens: u32,
    pub unknown_tokens: u32,
}

/// A model whose activations can be read and changed.
pub trait Embedder: Send + Sync {
    /// All that decides the activations, apart from the request.
    fn identity(&self) -> BTreeMap<String, String>;

    fn shape(&self) -> Shape;

    /// The same model, if it takes prompts. Any other reads bare code.
    fn generator(&self) -> Option<&dyn Generator>;

    /// How much of bare `code` fits in `max_tokens`, and in the window.
    fn bytes_that_fit(&self, code: &str, max_tokens: Option<u32>) -> Result<usize, ModelError>;

    /// Passes the index of each request and its activations to `sink` as soon as they are known,
    /// in any order. Once `cancel` is set it returns `Ok` promptly, leaving the rest out.
    fn embed(
        &self,
        requests: &[EmbedRequest],
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<(), ModelError>;
}
