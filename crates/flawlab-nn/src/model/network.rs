//! A whole model on a backend: its stacks and its head.

use std::ops::Range;
use std::slice;

use candle_core::Tensor;
use flawlab_core::Cancel;
use flawlab_kernels::{Activation, Dropout, Kernels, Matrix, Passage, Scoring, WholeAttention};

use super::config::StackConfig;
use super::stack::{Stack, Tap, seeing_all};
use super::weights::{Linear, Loader, StackWeights, Stored, Weights};
use super::{Config, Head, Piece};
use crate::backend::{Attending, Backend, Site};
use crate::error::Result;

pub(crate) struct Network<B: Backend> {
    pub backend: B,
    pub config: Config,
    weights: Weights<B::Weights, B::Vector>,
}

impl<B: Backend> Network<B> {
    /// `tensor` reads the weights of a name, which have the shape given. Each is handed to the
    /// backend before the next is read, so only one ever exists twice.
    pub(crate) fn load(
        backend: B,
        config: Config,
        tensor: impl Fn(&str, &[usize]) -> Result<Tensor>,
    ) -> Result<Self> {
        let read = |stored: Stored| stored.take(tensor(&stored.name, &stored.shape)?);
        let loader = Loader {
            matrix: &|stored| backend.weights(read(stored)?),
            vector: &|stored| backend.vector(read(stored)?.flatten_all()?),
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

    /// The logits after each node of each piece's tree, in order. An encoder takes a whole text as
    /// a piece, and gives the logits of its first token.
    pub(crate) fn forward(
        &self,
        pieces: &mut [Piece<'_, B::Cache>],
        cancel: &Cancel,
    ) -> Result<Matrix> {
        match self.logits(pieces, cancel)? {
            Some(logits) => self.backend.matrix(logits),
            None => Ok(Matrix::new(Vec::new(), self.config.vocabulary)),
        }
    }

    /// [`Self::forward`] as the backend holds it, and so with its gradients.
    pub(crate) fn logits(
        &self,
        pieces: &mut [Piece<'_, B::Cache>],
        cancel: &Cancel,
    ) -> Result<Option<B::Rows>> {
        let read = |piece: Piece<'_, B::Cache>| match self.config.stack.causal {
            true => piece.rows() - piece.rows_read()..piece.rows(),
            false => 0..1,
        };
        let wanted: Vec<_> = pieces.iter_mut().map(Piece::past_source).map(read).collect();
        self.states(pieces, &wanted, cancel)?.map(|states| self.head(states)).transpose()
    }

    /// The final states of the `wanted` rows of each piece, which are counted from its source's end.
    pub(crate) fn states(
        &self,
        pieces: &mut [Piece<'_, B::Cache>],
        wanted: &[Range<usize>],
        cancel: &Cancel,
    ) -> Result<Option<B::Rows>> {
        self.encode_sources(pieces, None, cancel)?;
        let mut pieces: Vec<_> = pieces.iter_mut().map(Piece::past_source).collect();
        self.stack(&self.config.stack, &self.weights.stack).run(&mut pieces, wanted, cancel)
    }

    /// Like [`Self::forward`] on one piece, with `tap` on every row of the stack that reads the
    /// text: the encoder, if there are two. `None` without a tree.
    pub(crate) fn tapped(
        &self,
        mut piece: Piece<'_, B::Cache>,
        tap: &Tap<'_>,
        cancel: &Cancel,
    ) -> Result<Option<Matrix>> {
        self.encode_sources(slice::from_mut(&mut piece), Some(tap), cancel)?;
        let piece = piece.past_source();
        let (all, read) =
            (0..piece.rows(), Vec::from_iter(piece.rows() - piece.rows_read()..piece.rows()));
        let tap = self.config.source.is_none().then_some(tap);
        let stack = Stack { tap, ..self.stack(&self.config.stack, &self.weights.stack) };
        let states = stack.run(&mut [piece], &[all], cancel)?.filter(|_| !read.is_empty());
        let logits = |states| self.backend.matrix(self.head(self.backend.select(&states, &read)?)?);
        states.map(logits).transpose()
    }

    /// For each of an encoder's `tokens`, the attention that it receives in the first layer.
    pub(crate) fn attention_received(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let (config, cache) = (&self.config.stack, &mut self.empty_cache());
        let piece = Piece { cache, source: 0, known: 0, tokens, tree: None };
        let [queries, keys] = self.stack(config, &self.weights.stack).first_heads(&[piece])?;
        let count = tokens.len();
        let attention = WholeAttention {
            kernels: Kernels::fastest(),
            queries: &self.backend.matrix(queries)?,
            keys: &self.backend.matrix(keys)?,
            head_size: config.head_size,
            passages: &[Passage { keys: 0..count, sights: seeing_all(count, count) }],
            scoring: Scoring { scale: config.layers[0].scale, bias: None },
            dropout: Dropout { rate: 0.0, seed: 0 },
        };
        Ok(attention.received())
    }

    /// Runs the encoder for the sequences that start in this pass.
    fn encode_sources(
        &self,
        pieces: &mut [Piece<'_, B::Cache>],
        tap: Option<&Tap<'_>>,
        cancel: &Cancel,
    ) -> Result<()> {
        let mut starting: Vec<_> =
            pieces.iter_mut().filter(|piece| piece.known < piece.source).collect();
        let source = self.config.source.as_ref().zip(self.weights.source.as_ref());
        let Some((config, weights)) = source.filter(|_| !starting.is_empty()) else {
            return Ok(());
        };
        let embeddings =
            self.weights.source_embeddings.as_ref().unwrap_or(&self.weights.embeddings);
        let encoder = Stack { embeddings, tap, ..self.stack(config, weights) };

        let mut caches = vec![self.cache_for(config); starting.len()];
        let mut texts = Vec::new();
        for (piece, cache) in starting.iter().zip(&mut caches) {
            let tokens = piece.tokens;
            texts.push(Piece {
                cache,
                source: 0,
                known: 0,
                tokens: &tokens[..piece.source],
                tree: None,
            });
        }
        let wanted: Vec<_> = texts.iter().map(|text| 0..text.rows()).collect();
        let Some(states) = encoder.run(&mut texts, &wanted, cancel)? else { return Ok(()) };
        let mut sequences = Vec::new();
        for (piece, text) in starting.iter_mut().zip(&mut texts) {
            sequences.push(Attending { cache: piece.cache, ..encoder.attending(0, text) });
        }
        self.stack(&self.config.stack, &self.weights.stack).store_sources(&states, &mut sequences)
    }

    pub(crate) fn head(&self, states: B::Rows) -> Result<B::Rows> {
        let Self { backend, config, weights } = self;
        let mut states = backend.drop_out(states, Site::BeforeHead);
        if let Head::Tokens(tokens) = &config.head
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
                None => backend
                    .drop_out(backend.activate(hidden, Activation::Tanh, None)?, Site::InsideHead),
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
            tap: None,
        }
    }
}
