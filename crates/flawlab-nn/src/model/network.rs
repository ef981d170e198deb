//! A whole model on a backend: its stacks and its head.

use std::ops::Range;
use std::slice;

use candle_core::Tensor;
use flawlab_core::Cancel;
use flawlab_kernels::{
    Activation, AttentionScoring, Dropout, FullSequenceAttention, Kernels, Matrix, PackedSequence,
};

use super::config::StackConfig;
use super::stack::{LayerHook, Stack, full_attention};
use super::weights::{Linear, Loader, StackWeights, TensorSpec, Weights};
use super::{Config, Head, SequenceChunk};
use crate::backend::{Backend, CachedSequence, DropoutSite};
use crate::error::Result;

/// A model with its weights loaded on a backend.
pub(crate) struct Network<B: Backend> {
    pub backend: B,
    pub config: Config,
    weights: Weights<B::Weights, B::Vector>,
}

impl<B: Backend> Network<B> {
    /// Loads the weights. `tensor` reads the tensor of a name, which must have the shape given.
    /// Each is handed to the backend before the next is read, so only one ever exists twice.
    pub(crate) fn load(
        backend: B,
        config: Config,
        tensor: impl Fn(&str, &[usize]) -> Result<Tensor>,
    ) -> Result<Self> {
        let read = |spec: TensorSpec| spec.take(tensor(&spec.name, &spec.shape)?);
        let loader = Loader {
            matrix: &|spec| backend.weights(read(spec)?),
            vector: &|spec| backend.vector(read(spec)?.flatten_all()?),
        };
        let weights = loader.weights(&config)?;
        Ok(Self { backend, config, weights })
    }

    /// Like [`Self::load`], for a caller that makes each of the weights itself.
    pub(crate) fn assemble(
        backend: B,
        config: Config,
        loader: &Loader<'_, B::Weights, B::Vector>,
    ) -> Result<Self> {
        Ok(Self { backend, weights: loader.weights(&config)?, config })
    }

    pub(crate) fn empty_cache(&self) -> B::Cache {
        self.cache_for(&self.config.stack)
    }

    /// The logits after each node of each chunk's tree, in order. An encoder takes a whole text as
    /// a chunk, and gives the logits of its first token.
    pub(crate) fn forward(
        &self,
        chunks: &mut [SequenceChunk<'_, B::Cache>],
        cancel: &Cancel,
    ) -> Result<Matrix> {
        match self.logits(chunks, cancel)? {
            Some(logits) => self.backend.matrix(logits),
            None => Ok(Matrix::new(Vec::new(), self.config.vocab_size)),
        }
    }

    /// Like [`Self::forward`], but leaves the logits on the backend, where they have gradients.
    pub(crate) fn logits(
        &self,
        chunks: &mut [SequenceChunk<'_, B::Cache>],
        cancel: &Cancel,
    ) -> Result<Option<B::Rows>> {
        let read = |chunk: SequenceChunk<'_, B::Cache>| {
            if self.config.stack.causal {
                chunk.rows() - chunk.rows_read()..chunk.rows()
            } else {
                0..1
            }
        };
        let wanted: Vec<_> = chunks.iter_mut().map(SequenceChunk::decoder_part).map(read).collect();
        self.states(chunks, &wanted, cancel)?.map(|states| self.head(states)).transpose()
    }

    /// The final hidden states of the `wanted` rows of each chunk. Rows are counted from the end of
    /// the encoder's tokens.
    pub(crate) fn states(
        &self,
        chunks: &mut [SequenceChunk<'_, B::Cache>],
        wanted: &[Range<usize>],
        cancel: &Cancel,
    ) -> Result<Option<B::Rows>> {
        self.run_encoder(chunks, None, cancel)?;
        let mut chunks: Vec<_> = chunks.iter_mut().map(SequenceChunk::decoder_part).collect();
        self.stack(&self.config.stack, &self.weights.stack).run(&mut chunks, wanted, cancel)
    }

    /// Like [`Self::forward`] on one chunk, with `hook` on every row of the stack that reads the
    /// text: the encoder, if there are two. `None` without a tree.
    pub(crate) fn forward_with_hook(
        &self,
        mut chunk: SequenceChunk<'_, B::Cache>,
        hook: &LayerHook<'_>,
        cancel: &Cancel,
    ) -> Result<Option<Matrix>> {
        self.run_encoder(slice::from_mut(&mut chunk), Some(hook), cancel)?;
        let chunk = chunk.decoder_part();
        let all = 0..chunk.rows();
        let read = Vec::from_iter(chunk.rows() - chunk.rows_read()..chunk.rows());
        let hook = self.config.encoder.is_none().then_some(hook);
        let stack = Stack { hook, ..self.stack(&self.config.stack, &self.weights.stack) };
        let states = stack.run(&mut [chunk], &[all], cancel)?.filter(|_| !read.is_empty());
        let logits = |states| self.backend.matrix(self.head(self.backend.select(&states, &read)?)?);
        states.map(logits).transpose()
    }

    /// For each of an encoder's `tokens`, the attention that it receives in the first layer.
    pub(crate) fn attention_received(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let (config, cache) = (&self.config.stack, &mut self.empty_cache());
        let chunk = SequenceChunk { cache, encoder_len: 0, cached: 0, tokens, tree: None };
        let [queries, keys] =
            self.stack(config, &self.weights.stack).first_queries_and_keys(&[chunk])?;
        let count = tokens.len();
        let attention = FullSequenceAttention {
            kernels: Kernels::fastest(),
            queries: &self.backend.matrix(queries)?,
            keys: &self.backend.matrix(keys)?,
            head_size: config.head_size,
            packed_sequences: &[PackedSequence {
                keys: 0..count,
                masks: full_attention(count, count),
            }],
            scoring: AttentionScoring { scale: config.layers[0].scale, bias: None },
            dropout: Dropout { rate: 0.0, seed: 0 },
        };
        Ok(attention.received())
    }

    /// Runs the encoder for the sequences that start in this pass.
    fn run_encoder(
        &self,
        chunks: &mut [SequenceChunk<'_, B::Cache>],
        hook: Option<&LayerHook<'_>>,
        cancel: &Cancel,
    ) -> Result<()> {
        let mut starting: Vec<_> =
            chunks.iter_mut().filter(|chunk| chunk.cached < chunk.encoder_len).collect();
        let encoder = self.config.encoder.as_ref().zip(self.weights.encoder.as_ref());
        let Some((config, weights)) = encoder.filter(|_| !starting.is_empty()) else {
            return Ok(());
        };
        let embeddings =
            self.weights.encoder_embeddings.as_ref().unwrap_or(&self.weights.embeddings);
        let encoder = Stack { embeddings, hook, ..self.stack(config, weights) };

        let mut caches = vec![self.cache_for(config); starting.len()];
        let mut texts = Vec::new();
        for (chunk, cache) in starting.iter().zip(&mut caches) {
            let tokens = chunk.tokens;
            texts.push(SequenceChunk {
                cache,
                encoder_len: 0,
                cached: 0,
                tokens: &tokens[..chunk.encoder_len],
                tree: None,
            });
        }
        let wanted: Vec<_> = texts.iter().map(|text| 0..text.rows()).collect();
        let Some(states) = encoder.run(&mut texts, &wanted, cancel)? else { return Ok(()) };
        let mut sequences = Vec::new();
        for (chunk, text) in starting.iter_mut().zip(&mut texts) {
            sequences
                .push(CachedSequence { cache: chunk.cache, ..encoder.cached_sequence(0, text) });
        }
        self.stack(&self.config.stack, &self.weights.stack)
            .cache_cross_attention(&states, &mut sequences)
    }

    /// Turns final hidden states into logits.
    pub(crate) fn head(&self, states: B::Rows) -> Result<B::Rows> {
        let Self { backend, config, weights } = self;
        let mut states = backend.dropout(states, DropoutSite::BeforeHead);
        if let Head::Lm(tokens) = &config.head
            && let Some(factor) = tokens.scale
        {
            states = backend.scale(states, factor)?;
        }
        if let Some(Linear { weights: matrix, bias }) = &weights.head_hidden {
            let hidden = backend.linear(&states, matrix, bias.as_ref())?;
            states = match &weights.head_norm {
                Some(norm) => {
                    let active = backend.activate(hidden, config.stack.activation, None)?;
                    self.stack(&config.stack, &weights.stack).norm(norm, &active)?
                }
                None => backend.dropout(
                    backend.activate(hidden, Activation::Tanh, None)?,
                    DropoutSite::InsideHead,
                ),
            };
        }
        let head = weights.head.as_ref().unwrap_or(&weights.embeddings);
        backend.linear(&states, head, weights.head_bias.as_ref())
    }

    fn cache_for(&self, stack: &StackConfig) -> B::Cache {
        self.backend.cache(stack.cached_layers(), stack.key_heads, stack.head_size)
    }

    fn stack<'a>(
        &'a self,
        config: &'a StackConfig,
        weights: &'a StackWeights<B::Weights, B::Vector>,
    ) -> Stack<'a, B> {
        Stack {
            backend: &self.backend,
            config,
            embeddings: &self.weights.embeddings,
            weights,
            hook: None,
        }
    }
}
