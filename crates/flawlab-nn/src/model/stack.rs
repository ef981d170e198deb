//! The forward pass of one stack of layers: a decoder or an encoder.

use std::ops::Range;

use flawlab_core::Cancel;
use flawlab_kernels::{AttentionMask, AttentionScoring, Matrix};

use super::SequenceChunk;
use super::config::{NormPlacement, Positions, StackConfig};
use super::weights::{Attention, Layer, Linear, Norm, StackWeights};
use crate::backend::{Backend, CachedSequence, DropoutSite};
use crate::error::{Error, Result};

/// One stack's architecture and weights, borrowed for a forward pass.
pub(super) struct Stack<'a, B: Backend> {
    pub backend: &'a B,
    pub config: &'a StackConfig,
    pub embeddings: &'a B::Weights,
    pub weights: &'a StackWeights<B::Weights, B::Vector>,
    pub hook: Option<&'a LayerHook<'a>>,
}

/// A forward hook. It takes a layer's index and its output, which it may change.
pub(crate) type LayerHook<'a> = dyn Fn(usize, &mut Matrix) + Sync + 'a;

/// What the layers of one pass know of their rows' positions: RoPE's angles, or T5's bias.
struct PositionInputs<Rows> {
    rope_angles: Option<Rows>,
    bias: Option<Rows>,
}

impl<B: Backend> Stack<'_, B> {
    /// The final states of some rows of each chunk, or `None` if none is `wanted`.
    pub(super) fn run(
        &self,
        chunks: &mut [SequenceChunk<'_, B::Cache>],
        wanted: &[Range<usize>],
        cancel: &Cancel,
    ) -> Result<Option<B::Rows>> {
        let &Self { backend, config, weights, .. } = self;
        let (mut hidden, mut positional) = self.embed(chunks)?;
        let encoder_lens: Vec<_> = chunks.iter().map(|chunk| chunk.encoder_len).collect();
        for (index, layer) in weights.layers.iter().enumerate() {
            if cancel.is_cancelled() {
                return Err(Error::Cancelled);
            }
            backend.checkpoint(&hidden);
            let attention = &layer.attention;
            let cache_layer = index % config.cached_layers();
            let mut sequences: Vec<_> =
                chunks.iter_mut().map(|chunk| self.cached_sequence(index, chunk)).collect();
            let mut normed = self.before(&attention.norm, &hidden)?;
            let input = normed.as_ref().unwrap_or(&hidden);
            let keys = self.heads(input, &attention.key, &attention.key_norm, &positional)?;
            backend.store(
                cache_layer,
                [&keys, &self.linear(input, &attention.value)?],
                &mut sequences,
            )?;

            // Once the last keys and values are stored, only the rows that are wanted matter.
            if index + 1 == weights.layers.len() {
                let rows = keep_only(wanted, &mut sequences);
                if rows.is_empty() {
                    return Ok(None);
                }
                hidden = backend.select(&hidden, &rows)?;
                for all in [&mut normed, &mut positional.rope_angles].into_iter().flatten() {
                    *all = backend.select(all, &rows)?;
                }
            }

            let input = normed.as_ref().unwrap_or(&hidden);
            let queries =
                self.heads(input, &attention.query, &attention.query_norm, &positional)?;
            let scoring = AttentionScoring {
                scale: config.layers[index].scale,
                bias: positional.bias.as_ref(),
            };
            let attended = backend.attend(cache_layer, &queries, &sequences, &scoring)?;
            let mut change = self.block_output(&attended, &attention.output)?;
            if config.norm_placement == NormPlacement::Parallel {
                change = backend.add(change, &self.mlp(layer, input)?)?;
            }
            hidden = self.after(&attention.norm, hidden, &change)?;
            if let Some(cross) = &layer.cross_attention {
                hidden =
                    self.cross_attention(index, cross, hidden, &mut sequences, &encoder_lens)?;
            }
            if let Some(norm) = &layer.mlp_norm {
                let change =
                    self.mlp(layer, self.before(norm, &hidden)?.as_ref().unwrap_or(&hidden))?;
                hidden = self.after(norm, hidden, &change)?;
            }
            if let Some(hook) = self.hook {
                let mut output = backend.matrix(hidden)?;
                hook(index, &mut output);
                hidden = backend.rows(output)?;
            }
        }
        backend.checkpoint(&hidden);
        let states = self.before(&weights.outer_norm, &hidden)?.unwrap_or(hidden);
        Ok(Some(backend.dropout(states, DropoutSite::AfterStack)))
    }

    /// The first layer's queries and keys.
    pub(super) fn first_queries_and_keys(
        &self,
        chunks: &[SequenceChunk<'_, B::Cache>],
    ) -> Result<[B::Rows; 2]> {
        let (hidden, positional) = self.embed(chunks)?;
        let attention = &self.weights.layers[0].attention;
        let input = self.before(&attention.norm, &hidden)?.unwrap_or(hidden);
        Ok([
            self.heads(&input, &attention.query, &attention.query_norm, &positional)?,
            self.heads(&input, &attention.key, &attention.key_norm, &positional)?,
        ])
    }

    /// Writes the keys and values that each layer's cross-attention makes of an encoder's `states`.
    pub(super) fn cache_cross_attention(
        &self,
        states: &B::Rows,
        sequences: &mut [CachedSequence<'_, B>],
    ) -> Result<()> {
        let crosses = self.weights.layers.iter().filter_map(|layer| layer.cross_attention.as_ref());
        for (index, cross) in crosses.enumerate() {
            let keys = self.linear(states, &cross.key)?;
            let values = self.linear(states, &cross.value)?;
            self.backend.store(index, [&keys, &values], sequences)?;
        }
        Ok(())
    }

    pub(super) fn cached_sequence<'a>(
        &self,
        layer: usize,
        chunk: &'a mut SequenceChunk<'_, B::Cache>,
    ) -> CachedSequence<'a, B> {
        let masks = if self.config.causal {
            chunk.masks(self.config.layers[layer].sliding_window)
        } else {
            full_attention(chunk.rows(), chunk.rows())
        };
        CachedSequence { masks, first_slot: chunk.first_slot(), cache: chunk.cache }
    }

    fn embed(
        &self,
        chunks: &[SequenceChunk<'_, B::Cache>],
    ) -> Result<(B::Rows, PositionInputs<B::Rows>)> {
        let &Self { backend, config, embeddings, weights, .. } = self;
        let tokens: Vec<_> = chunks.iter().flat_map(SequenceChunk::row_tokens).collect();
        let positions = chunks.iter().flat_map(SequenceChunk::positions);
        let mut hidden = backend.embed(embeddings, &tokens)?;
        if let Some(factor) = config.embedding_scale {
            hidden = backend.scale(hidden, factor)?;
        }
        if let Some(table) = &weights.token_types {
            hidden = backend.add(hidden, &backend.embed(table, &vec![0; tokens.len()])?)?;
        }
        let mut positional = PositionInputs { rope_angles: None, bias: None };
        let look_up = |rows: Vec<u32>| {
            weights.positions.as_ref().map(|table| backend.embed(table, &rows)).transpose()
        };
        match &config.positions {
            Positions::Rotary(rope) => {
                positional.rope_angles = Some(backend.rows(rope.rope_angles(positions))?)
            }
            Positions::Relative(buckets) => {
                positional.bias = look_up(buckets.by_distance(config.causal))?
            }
            &Positions::Learned { rows, first } => {
                // A word that is tried at the very end of the window can reach past the table.
                let rows = positions.map(|position| (first + position).min(rows - 1) as u32);
                if let Some(learnt) = look_up(rows.collect())? {
                    hidden = backend.add(hidden, &learnt)?;
                }
            }
        }
        if config.norm_placement == NormPlacement::PostNorm {
            hidden = self.norm(&weights.outer_norm, &hidden)?;
        }
        Ok((backend.dropout(hidden, DropoutSite::Embeddings), positional))
    }

    /// Attends to the encoder's states, which are in the first slots of each sequence.
    fn cross_attention(
        &self,
        layer: usize,
        cross: &Attention<B::Weights, B::Vector>,
        hidden: B::Rows,
        sequences: &mut [CachedSequence<'_, B>],
        encoder_lens: &[usize],
    ) -> Result<B::Rows> {
        for (sequence, &encoder_len) in sequences.iter_mut().zip(encoder_lens) {
            sequence.masks = full_attention(sequence.masks.len(), encoder_len);
        }
        let normed = self.before(&cross.norm, &hidden)?;
        let queries = self.linear(normed.as_ref().unwrap_or(&hidden), &cross.query)?;
        let scoring = AttentionScoring { scale: self.config.layers[layer].scale, bias: None };
        let attended = self.backend.attend(layer, &queries, sequences, &scoring)?;
        self.after(&cross.norm, hidden, &self.block_output(&attended, &cross.output)?)
    }

    /// Projects `input` to queries or keys, with their norm and RoPE if the family has those.
    fn heads(
        &self,
        input: &B::Rows,
        linear: &Linear<B::Weights, B::Vector>,
        norm: &Option<Norm<B::Vector>>,
        positional: &PositionInputs<B::Rows>,
    ) -> Result<B::Rows> {
        let mut heads = self.linear(input, linear)?;
        if let Some(norm) = norm {
            heads = self.norm(norm, &heads)?;
        }
        match &positional.rope_angles {
            Some(rope_angles) => self.backend.apply_rope(heads, self.config.head_size, rope_angles),
            None => Ok(heads),
        }
    }

    fn mlp(&self, layer: &Layer<B::Weights, B::Vector>, input: &B::Rows) -> Result<B::Rows> {
        let activation = self.config.activation;
        let up = self.linear(input, &layer.up)?;
        let active = match &layer.gate {
            Some(gate) => {
                self.backend.activate(self.linear(input, gate)?, activation, Some(&up))?
            }
            None => self.backend.activate(up, activation, None)?,
        };
        self.block_output(&self.backend.dropout(active, DropoutSite::InsideMlp), &layer.down)
    }

    fn block_output(
        &self,
        input: &B::Rows,
        linear: &Linear<B::Weights, B::Vector>,
    ) -> Result<B::Rows> {
        Ok(self.backend.dropout(self.linear(input, linear)?, DropoutSite::Block))
    }

    /// A block's normalised input in a pre-norm stack. Else it is `None`, and the input is `hidden`
    /// itself.
    fn before(&self, norm: &Norm<B::Vector>, hidden: &B::Rows) -> Result<Option<B::Rows>> {
        (self.config.norm_placement != NormPlacement::PostNorm)
            .then(|| self.norm(norm, hidden))
            .transpose()
    }

    /// Adds a block's output to the residual stream, and normalises the sum in a post-norm stack.
    fn after(&self, norm: &Norm<B::Vector>, hidden: B::Rows, change: &B::Rows) -> Result<B::Rows> {
        let sum = self.backend.add(hidden, change)?;
        if self.config.norm_placement == NormPlacement::PostNorm {
            self.norm(norm, &sum)
        } else {
            Ok(sum)
        }
    }

    pub(super) fn norm(
        &self,
        Norm { gain, bias }: &Norm<B::Vector>,
        input: &B::Rows,
    ) -> Result<B::Rows> {
        match bias {
            Some(bias) => self.backend.layer_norm(input, [gain, bias], self.config.epsilon),
            None => self.backend.rms_norm(input, gain, self.config.epsilon),
        }
    }

    fn linear(&self, input: &B::Rows, linear: &Linear<B::Weights, B::Vector>) -> Result<B::Rows> {
        self.backend.linear(input, &linear.weights, linear.bias.as_ref())
    }
}

/// Masks that let each of `rows` attend to all the `slots`.
pub(super) fn full_attention(rows: usize, slots: usize) -> Vec<AttentionMask> {
    (0..rows)
        .map(|position| AttentionMask { range: 0..slots, branch: Vec::new(), position })
        .collect()
}

/// Drops the masks of the rows that are not wanted. Returns where the others are in the batch.
fn keep_only<B: Backend>(
    wanted: &[Range<usize>],
    sequences: &mut [CachedSequence<'_, B>],
) -> Vec<usize> {
    let (mut rows, mut first) = (Vec::new(), 0);
    for (wanted, CachedSequence { masks, .. }) in wanted.iter().zip(sequences) {
        rows.extend(wanted.clone().map(|row| first + row));
        first += masks.len();
        *masks = masks[wanted.clone()].to_vec();
    }
    rows
}
