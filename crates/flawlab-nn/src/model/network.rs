//! A whole model on a backend: its stacks and its head.

use candle_core::Tensor;
use flawlab_core::Cancel;
use flawlab_kernels::{Activation, Matrix};

use super::config::StackConfig;
use super::stack::Stack;
use super::weights::{Linear, Loader, StackWeights, Stored, Weights};
use super::{Config, Head, Piece};
use crate::backend::{Attending, Backend};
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
        self.encode_sources(pieces, cancel)?;
        let mut pieces: Vec<_> = pieces.iter_mut().map(Piece::past_source).collect();
        let read = |piece: &Piece<'_, B::Cache>| match self.config.stack.causal {
            true => piece.rows() - piece.rows_read()..piece.rows(),
            false => 0..1,
        };
        let wanted: Vec<_> = pieces.iter().map(read).collect();
        let stack = self.stack(&self.config.stack, &self.weights.stack);
        stack.run(&mut pieces, &wanted, cancel)?.map(|states| self.head(states)).transpose()
    }

    /// Runs the encoder for the sequences that start in this pass.
    fn encode_sources(&self, pieces: &mut [Piece<'_, B::Cache>], cancel: &Cancel) -> Result<()> {
        let mut starting: Vec<_> =
            pieces.iter_mut().filter(|piece| piece.known < piece.source).collect();
        let source = self.config.source.as_ref().zip(self.weights.source.as_ref());
        let Some((config, weights)) = source.filter(|_| !starting.is_empty()) else {
            return Ok(());
        };
        let encoder = self.stack(config, weights);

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

    fn head(&self, mut states: B::Rows) -> Result<B::Rows> {
        let Self { backend, config, weights } = self;
        if let Head::Tokens(tokens) = &config.head
            && let Some(factor) = tokens.scale
        {
            states = backend.scale(states, factor)?;
        }
        if let Some(Linear { weights, bias }) = &weights.head_hidden {
            let hidden = backend.linear(&states, weights, bias.as_ref())?;
            states = backend.activate(hidden, Activation::Tanh, None)?;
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
        Stack { backend: &self.backend, config, embeddings: &self.weights.embeddings, weights }
    }
}
