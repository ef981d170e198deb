//! The operations that architectures are written in.

mod choice;
mod fast;
mod plain;
pub(crate) mod tape;

use candle_core::Tensor;
use flawlab_kernels::{Activation, AttentionMask, AttentionScoring, Matrix};

pub(crate) use choice::ChosenBackend;
pub(crate) use fast::Fast;
pub(crate) use plain::Plain;

use crate::error::Result;

/// Consecutive rows of a batch that belong to one sequence, with that sequence's KV cache.
pub(crate) struct CachedSequence<'a, B: Backend> {
    pub cache: &'a mut B::Cache,
    /// The rows' keys and values go to the cache from this slot on.
    pub first_slot: usize,
    /// The attention mask of each row.
    pub masks: Vec<AttentionMask>,
}

/// The places where an architecture may apply dropout in training.
#[derive(Debug, Clone, Copy)]
pub(crate) enum DropoutSite {
    Embeddings,
    Attention,
    /// The output of an attention or an MLP.
    Block,
    InsideMlp,
    AfterStack,
    BeforeHead,
    InsideHead,
}

/// The tensor operations that a forward pass needs.
pub(crate) trait Backend: Sized + Send + Sync + 'static {
    /// Activations in `f32`: one row for each token of a batch, with no padding.
    type Rows: Send;
    /// A weight matrix, with one row for each output.
    type Weights: Send + Sync;
    /// A bias, or the gain of a norm.
    type Vector: Send + Sync;
    /// The KV cache of one sequence, for every layer. It is cheap to clone.
    type Cache: Clone + Send;

    /// Converts a checkpoint's tensor to the backend's form.
    fn weights(&self, tensor: Tensor) -> Result<Self::Weights>;
    fn vector(&self, tensor: Tensor) -> Result<Self::Vector>;
    /// Moves activations from main memory to the backend.
    fn rows(&self, matrix: Matrix) -> Result<Self::Rows>;
    /// Moves activations from the backend to main memory.
    fn matrix(&self, rows: Self::Rows) -> Result<Matrix>;
    /// An empty KV cache.
    fn cache(&self, layers: usize, heads: usize, head_size: usize) -> Self::Cache;
    /// Frees what the cache holds past its first `slots`.
    fn truncate(&self, cache: &mut Self::Cache, slots: usize);

    /// Looks up each token's row of an embedding table.
    fn embed(&self, table: &Self::Weights, tokens: &[u32]) -> Result<Self::Rows>;
    fn select(&self, input: &Self::Rows, rows: &[usize]) -> Result<Self::Rows>;
    fn add(&self, target: Self::Rows, other: &Self::Rows) -> Result<Self::Rows>;
    fn scale(&self, target: Self::Rows, factor: f32) -> Result<Self::Rows>;
    /// Applies `activation` to each value, and multiplies by `factors` in a gated MLP.
    fn activate(
        &self,
        target: Self::Rows,
        activation: Activation,
        factors: Option<&Self::Rows>,
    ) -> Result<Self::Rows>;
    /// Normalises each run of as many values as `gain` has: a row, or each head of it.
    fn rms_norm(&self, input: &Self::Rows, gain: &Self::Vector, epsilon: f32)
    -> Result<Self::Rows>;
    /// Like [`Self::rms_norm`], but around the mean.
    fn layer_norm(
        &self,
        input: &Self::Rows,
        gain_and_bias: [&Self::Vector; 2],
        epsilon: f32,
    ) -> Result<Self::Rows>;
    /// Applies rotary position embedding (RoPE) to the start of each head. Each row of
    /// `rope_angles` holds cosines and then sines.
    fn apply_rope(
        &self,
        target: Self::Rows,
        head_size: usize,
        rope_angles: &Self::Rows,
    ) -> Result<Self::Rows>;

    fn linear(
        &self,
        input: &Self::Rows,
        weights: &Self::Weights,
        bias: Option<&Self::Vector>,
    ) -> Result<Self::Rows>;

    /// Writes each row's keys and values to the KV cache of its sequence.
    fn store(
        &self,
        layer: usize,
        keys_and_values: [&Self::Rows; 2],
        sequences: &mut [CachedSequence<'_, Self>],
    ) -> Result<()>;

    /// Attends from each row of `queries` to the KV cache of its sequence.
    fn attend(
        &self,
        layer: usize,
        queries: &Self::Rows,
        sequences: &[CachedSequence<'_, Self>],
        scoring: &AttentionScoring<'_, Self::Rows>,
    ) -> Result<Self::Rows>;

    /// Applies dropout, which only the backend for training does.
    fn dropout(&self, target: Self::Rows, _site: DropoutSite) -> Self::Rows {
        target
    }

    /// Marks a layer's input for gradient checkpointing.
    fn checkpoint(&self, _input: &Self::Rows) {}
}
