//! The forward pass of one stack of layers: a decoder or an encoder.

use std::ops::Range;

use flawlab_core::Cancel;
use flawlab_kernels::{Matrix, Scoring, Sight};

use super::Piece;
use super::config::{Positions, StackConfig, Wiring};
use super::weights::{Attention, Layer, Linear, Norm, StackWeights};
use crate::backend::{Attending, Backend, Site};
use crate::error::{Error, Result};

pub(super) struct Stack<'a, B: Backend> {
    pub backend: &'a B,
    pub config: &'a StackConfig,
    pub embeddings: &'a B::Weights,
    pub weights: &'a StackWeights<B::Weights, B::Vector>,
    pub tap: Option<&'a Tap<'a>>,
}

/// Takes a layer's index and its output, which it may change.
pub(crate) type Tap<'a> = dyn Fn(usize, &mut Matrix) + Sync + 'a;

/// What the layers of one pass know of their rows' positions.
struct Places<Rows> {
    turns: Option<Rows>,
    bias: Option<Rows>,
}

impl<B: Backend> Stack<'_, B> {
    /// The final states of some rows of each piece, or `None` if none is `wanted`.
    pub(super) fn run(
        &self,
        pieces: &mut [Piece<'_, B::Cache>],
        wanted: &[Range<usize>],
        cancel: &Cancel,
    ) -> Result<Option<B::Rows>> {
        let &Self { backend, config, weights, .. } = self;
        let (mut hidden, mut places) = self.embed(pieces)?;
        let sources: Vec<_> = pieces.iter().map(|piece| piece.source).collect();
        for (index, layer) in weights.layers.iter().enumerate() {
            if cancel.is_cancelled() {
                return Err(Error::Cancelled);
            }
            backend.checkpoint(&hidden);
            let (attention, place) = (&layer.attention, index % config.cached_layers());
            let mut sequences: Vec<_> =
                pieces.iter_mut().map(|piece| self.attending(index, piece)).collect();
            let mut normed = self.before(&attention.norm, &hidden)?;
            let input = normed.as_ref().unwrap_or(&hidden);
            let keys = self.heads(input, &attention.key, &attention.key_norm, &places)?;
            backend.store(
                place,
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
                for all in [&mut normed, &mut places.turns].into_iter().flatten() {
                    *all = backend.select(all, &rows)?;
                }
            }

            let input = normed.as_ref().unwrap_or(&hidden);
            let queries = self.heads(input, &attention.query, &attention.query_norm, &places)?;
            let scoring = Scoring { scale: config.layers[index].scale, bias: places.bias.as_ref() };
            let attended = backend.attend(place, &queries, &sequences, &scoring)?;
            let mut change = self.block_output(&attended, &attention.output)?;
            if config.wiring == Wiring::Parallel {
                change = backend.add(change, &self.mlp(layer, input)?)?;
            }
            hidden = self.after(&attention.norm, hidden, &change)?;
            if let Some(cross) = &layer.cross_attention {
                hidden = self.read_sources(index, cross, hidden, &mut sequences, &sources)?;
            }
            if let Some(norm) = &layer.mlp_norm {
                let change =
                    self.mlp(layer, self.before(norm, &hidden)?.as_ref().unwrap_or(&hidden))?;
                hidden = self.after(norm, hidden, &change)?;
            }
            if let Some(tap) = self.tap {
                let mut output = backend.matrix(hidden)?;
                tap(index, &mut output);
                hidden = backend.rows(output)?;
            }
        }
        backend.checkpoint(&hidden);
        let states = self.before(&weights.outer_norm, &hidden)?.unwrap_or(hidden);
        Ok(Some(backend.drop_out(states, Site::AfterStack)))
    }

    /// The first layer's queries and keys.
    pub(super) fn first_heads(&self, pieces: &[Piece<'_, B::Cache>]) -> Result<[B::Rows; 2]> {
        let (hidden, places) = self.embed(pieces)?;
        let attention = &self.weights.layers[0].attention;
        let input = self.before(&attention.norm, &hidden)?.unwrap_or(hidden);
        Ok([
            self.heads(&input, &attention.query, &attention.query_norm, &places)?,
            self.heads(&input, &attention.key, &attention.key_norm, &places)?,
        ])
    }

    /// Stores what each layer will read of an encoder's `states`.
    pub(super) fn store_sources(
        &self,
        states: &B::Rows,
        sequences: &mut [Attending<'_, B>],
    ) -> Result<()> {
        let crosses = self.weights.layers.iter().filter_map(|layer| layer.cross_attention.as_ref());
        for (index, cross) in crosses.enumerate() {
            let [keys, values] = [&cross.key, &cross.value].map(|part| self.linear(states, part));
            self.backend.store(index, [&keys?, &values?], sequences)?;
        }
        Ok(())
    }

    pub(super) fn attending<'a>(
        &self,
        layer: usize,
        piece: &'a mut Piece<'_, B::Cache>,
    ) -> Attending<'a, B> {
        let sights = match self.config.causal {
            true => piece.sights(self.config.layers[layer].span),
            false => seeing_all(piece.rows(), piece.rows()),
        };
        Attending { sights, first_slot: piece.first_slot(), cache: piece.cache }
    }

    fn embed(&self, pieces: &[Piece<'_, B::Cache>]) -> Result<(B::Rows, Places<B::Rows>)> {
        let &Self { backend, config, embeddings, weights, .. } = self;
        let tokens: Vec<_> = pieces.iter().flat_map(Piece::row_tokens).collect();
        let positions = pieces.iter().flat_map(Piece::positions);
        let mut hidden = backend.embed(embeddings, &tokens)?;
        if let Some(factor) = config.embedding_scale {
            hidden = backend.scale(hidden, factor)?;
        }
        if let Some(table) = &weights.token_types {
            hidden = backend.add(hidden, &backend.embed(table, &vec![0; tokens.len()])?)?;
        }
        let mut places = Places { turns: None, bias: None };
        let look_up = |rows: Vec<u32>| {
            weights.positions.as_ref().map(|table| backend.embed(table, &rows)).transpose()
        };
        match &config.positions {
            Positions::Rotary(rope) => places.turns = Some(backend.rows(rope.turns(positions))?),
            Positions::Relative(buckets) => {
                places.bias = look_up(buckets.by_distance(config.causal))?
            }
            &Positions::Learned { rows, first } => {
                // A word that is tried at the very end of the window can reach past the table.
                let rows = positions.map(|position| (first + position).min(rows - 1) as u32);
                if let Some(learnt) = look_up(rows.collect())? {
                    hidden = backend.add(hidden, &learnt)?;
                }
            }
        }
        if config.wiring == Wiring::NormAfter {
            hidden = self.norm(&weights.outer_norm, &hidden)?;
        }
        Ok((backend.drop_out(hidden, Site::Embeddings), places))
    }

    /// Cross-attention, to the first slots of each sequence.
    fn read_sources(
        &self,
        layer: usize,
        cross: &Attention<B::Weights, B::Vector>,
        hidden: B::Rows,
        sequences: &mut [Attending<'_, B>],
        sources: &[usize],
    ) -> Result<B::Rows> {
        for (sequence, &source) in sequences.iter_mut().zip(sources) {
            sequence.sights = seeing_all(sequence.sights.len(), source);
        }
        let normed = self.before(&cross.norm, &hidden)?;
        let queries = self.linear(normed.as_ref().unwrap_or(&hidden), &cross.query)?;
        let scoring = Scoring { scale: self.config.layers[layer].scale, bias: None };
        let attended = self.backend.attend(layer, &queries, sequences, &scoring)?;
        self.after(&cross.norm, hidden, &self.block_output(&attended, &cross.output)?)
    }

    /// Queries or keys.
    fn heads(
        &self,
        input: &B::Rows,
        linear: &Linear<B::Weights, B::Vector>,
        norm: &Option<Norm<B::Vector>>,
        places: &Places<B::Rows>,
    ) -> Result<B::Rows> {
        let mut heads = self.linear(input, linear)?;
        if let Some(norm) = norm {
            heads = self.norm(norm, &heads)?;
        }
        match &places.turns {
            Some(turns) => self.backend.rotate(heads, self.config.head_size, turns),
            None => Ok(heads),
        }
    }

    fn mlp(&self, layer: &Layer<B::Weights, B::Vector>, input: &B::Rows) -> Result<B::Rows> {
        let (activation, up) = (self.config.activation, self.linear(input, &layer.up)?);
        let active = match &layer.gate {
            Some(gate) => {
                self.backend.activate(self.linear(input, gate)?, activation, Some(&up))?
            }
            None => self.backend.activate(up, activation, None)?,
        };
        self.block_output(&self.backend.drop_out(active, Site::InsideMlp), &layer.down)
    }

    fn block_output(
        &self,
        input: &B::Rows,
        linear: &Linear<B::Weights, B::Vector>,
    ) -> Result<B::Rows> {
        Ok(self.backend.drop_out(self.linear(input, linear)?, Site::Block))
    }

    /// A block's input, if that is not `hidden` itself.
    fn before(&self, norm: &Norm<B::Vector>, hidden: &B::Rows) -> Result<Option<B::Rows>> {
        (self.config.wiring != Wiring::NormAfter).then(|| self.norm(norm, hidden)).transpose()
    }

    /// `hidden` with a block's output.
    fn after(&self, norm: &Norm<B::Vector>, hidden: B::Rows, change: &B::Rows) -> Result<B::Rows> {
        let sum = self.backend.add(hidden, change)?;
        if self.config.wiring == Wiring::NormAfter { self.norm(norm, &sum) } else { Ok(sum) }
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

pub(super) fn seeing_all(rows: usize, slots: usize) -> Vec<Sight> {
    (0..rows).map(|position| Sight { range: 0..slots, branch: Vec::new(), position }).collect()
}

/// Drops the sights of the rows that are not wanted. Returns where the others are in the batch.
fn keep_only<B: Backend>(
    wanted: &[Range<usize>],
    sequences: &mut [Attending<'_, B>],
) -> Vec<usize> {
    let (mut rows, mut first) = (Vec::new(), 0);
    for (wanted, Attending { sights, .. }) in wanted.iter().zip(sequences) {
        rows.extend(wanted.clone().map(|row| first + row));
        first += sights.len();
        *sights = sights[wanted.clone()].to_vec();
    }
    rows
}
