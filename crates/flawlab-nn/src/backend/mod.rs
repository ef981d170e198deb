//! The operations that architectures are written in.

mod choice;
mod fast;
mod plain;
pub(crate) mod tape;

use candle_core::Tensor;
use flawlab_kernels::{Activation, Matrix, Scoring, Sight};

pub(crate) use choice::Chosen;
pub(crate) use fast::Fast;
pub(crate) use plain::Plain;

use crate::error::Result;

/// Consecutive rows of a batch that belong to one sequence.
pub(crate) struct Attending<'a, B: Backend> {
    pub cache: &'a mut B::Cache,
    /// The rows' keys and values go to the cache from this slot on.
    pub first_slot: usize,
    /// One for each row.
    pub sights: Vec<Sight>,
}

/// The places where a family may drop activations out in training.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Site {
    Embeddings,
    Attention,
    /// The output of an attention or an MLP.
    Block,
    InsideMlp,
    AfterStack,
    BeforeHead,
    InsideHead,
}

pub(crate) trait Backend: Sized + Send + Sync + 'static {
    /// Activations in `f32`: one row for each token of a batch, with no padding.
    type Rows: Send;
    /// A weight matrix, with one row for each output.
    type Weights: Send + Sync;
    type Vector: Send + Sync;
    /// One sequence's keys and values in every layer. Cheap to clone.
    type Cache: Clone + Send;

    fn weights(&self, tensor: Tensor) -> Result<Self::Weights>;
    fn vector(&self, tensor: Tensor) -> Result<Self::Vector>;
    fn rows(&self, matrix: Matrix) -> Result<Self::Rows>;
    fn matrix(&self, rows: Self::Rows) -> Result<Matrix>;
    fn cache(&self, layers: usize, heads: usize, head_size: usize) -> Self::Cache;
    /// Lets go of what the cache holds past its first `slots`.
    fn truncate(&self, cache: &mut Self::Cache, slots: usize);

    fn embed(&self, table: &Self::Weights, tokens: &[u32]) -> Result<Self::Rows>;
    fn select(&self, input: &Self::Rows, rows: &[usize]) -> Result<Self::Rows>;
    fn add(&self, target: Self::Rows, other: &Self::Rows) -> Result<Self::Rows>;
    fn scale(&self, target: Self::Rows, factor: f32) -> Result<Self::Rows>;
    /// The activation of each value, times `factors` if any.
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
    /// Rotates the start of each head by its row of `turns`: the cosines, then the sines.
    fn rotate(
        &self,
        target: Self::Rows,
        head_size: usize,
        turns: &Self::Rows,
    ) -> Result<Self::Rows>;

    fn linear(
        &self,
        input: &Self::Rows,
        weights: &Self::Weights,
        bias: Option<&Self::Vector>,
    ) -> Result<Self::Rows>;

    /// Writes one row of keys and values to the caches for each sight.
    fn store(
        &self,
        layer: usize,
        keys_and_values: [&Self::Rows; 2],
        sequences: &mut [Attending<'_, Self>],
    ) -> Result<()>;

    /// Attends to what the caches hold, with one row of queries for each sight.
    fn attend(
        &self,
        layer: usize,
        queries: &Self::Rows,
        sequences: &[Attending<'_, Self>],
        scoring: &Scoring<'_, Self::Rows>,
    ) -> Result<Self::Rows>;

    /// Only a backend that trains drops anything.
    fn drop_out(&self, target: Self::Rows, _site: Site) -> Self::Rows {
        target
    }

    /// Marks a layer's input, from which a backend that trains can compute the layer again.
    fn checkpoint(&self, _input: &Self::Rows) {}
}
