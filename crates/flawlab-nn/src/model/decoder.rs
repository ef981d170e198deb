//! The forward pass of a decoder-only transformer.

use candle_core::Tensor;
use flawlab_core::Cancel;
use flawlab_kernels::{Activation, Matrix, Scoring};

use super::weights::{Layer, Linear, Weights};
use super::{Config, Piece};
use crate::backend::{Attending, Backend};
use crate::error::{Error, Result};

type LayerOf<B> = Layer<<B as Backend>::Weights, <B as Backend>::Vector>;

pub(crate) struct Decoder<B: Backend> {
    pub backend: B,
    pub config: Config,
    weights: Weights<B::Weights, B::Vector>,
}

impl<B: Backend> Decoder<B> {
    /// `tensor` reads the weights of a name, which have the shape given.
    pub(crate) fn load(
        backend: B,
        config: Config,
        tensor: impl Fn(&str, &[usize]) -> Result<Tensor>,
    ) -> Result<Self> {
        let weights = Weights::gather(
            &config,
            |name, shape| backend.weights(tensor(name, shape)?),
            |name, shape| backend.vector(tensor(name, shape)?),
        )?;
        Ok(Self { backend, config, weights })
    }

    pub(crate) fn empty_cache(&self) -> B::Cache {
        let Config { spans, key_heads, head_size, .. } = &self.config;
        self.backend.cache(spans.len(), *key_heads, *head_size)
    }

    /// The logits after each node of each piece's tree, in order.
    pub(crate) fn forward(
        &self,
        pieces: &mut [Piece<'_, B::Cache>],
        cancel: &Cancel,
    ) -> Result<Matrix> {
        let Self { backend, config, weights } = self;
        let (mut tokens, mut positions, mut read) = (Vec::new(), Vec::new(), Vec::new());
        for piece in pieces.iter() {
            tokens.extend(piece.row_tokens());
            positions.extend(piece.positions());
            read.extend(tokens.len() - piece.rows_read()..tokens.len());
        }
        let turns = backend.rows(config.rope.turns(&positions, config.head_size))?;
        let mut hidden = backend.embed(&weights.embeddings, &tokens)?;
        for (index, layer) in weights.layers.iter().enumerate() {
            if cancel.is_cancelled() {
                return Err(Error::Cancelled);
            }
            let mut attended = self.attend(index, &hidden, &turns, pieces)?;
            // Once the last keys and values are stored, only the rows that are read matter.
            if index + 1 == weights.layers.len() {
                if read.is_empty() {
                    return Ok(Matrix::new(Vec::new(), config.vocabulary));
                }
                hidden = backend.select(&hidden, &read)?;
                attended = backend.select(&attended, &read)?;
            }
            hidden = backend.add(hidden, &self.linear(&attended, &layer.output)?)?;
            let change = self.mlp(layer, &hidden)?;
            hidden = backend.add(hidden, &change)?;
        }
        let hidden = backend.rms_norm(&hidden, &weights.final_norm, config.epsilon)?;
        let head = weights.head.as_ref().unwrap_or(&weights.embeddings);
        backend.matrix(backend.linear(&hidden, head, None)?)
    }

    fn attend(
        &self,
        index: usize,
        hidden: &B::Rows,
        turns: &B::Rows,
        pieces: &mut [Piece<'_, B::Cache>],
    ) -> Result<B::Rows> {
        let Self { backend, config, weights } = self;
        let layer = &weights.layers[index];
        let input = backend.rms_norm(hidden, &layer.attention_norm, config.epsilon)?;
        let rotated = |linear, norm: &Option<B::Vector>| {
            let mut heads = self.linear(&input, linear)?;
            if let Some(gain) = norm {
                heads = backend.rms_norm(&heads, gain, config.epsilon)?;
            }
            backend.rotate(heads, config.head_size, turns)
        };
        let queries = rotated(&layer.query, &layer.query_norm)?;
        let keys = rotated(&layer.key, &layer.key_norm)?;
        let values = self.linear(&input, &layer.value)?;
        let mut sequences: Vec<_> = pieces
            .iter_mut()
            .map(|piece| Attending {
                sights: piece.sights(config.spans[index]),
                first_slot: piece.known,
                cache: piece.cache,
            })
            .collect();
        backend.store(index, [&keys, &values], &mut sequences)?;
        let scoring = Scoring { scale: (config.head_size as f32).sqrt().recip(), bias: None };
        backend.attend(index, &queries, &sequences, &scoring)
    }

    fn mlp(&self, layer: &LayerOf<B>, hidden: &B::Rows) -> Result<B::Rows> {
        let input = self.backend.rms_norm(hidden, &layer.mlp_norm, self.config.epsilon)?;
        let (gate, up) = (self.linear(&input, &layer.gate)?, self.linear(&input, &layer.up)?);
        self.linear(&self.backend.activate(gate, Activation::Silu, Some(&up))?, &layer.down)
    }

    fn linear(&self, input: &B::Rows, linear: &Linear<B::Weights, B::Vector>) -> Result<B::Rows> {
        self.backend.linear(input, &linear.weights, linear.bias.as_ref())
    }
}
