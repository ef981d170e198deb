//! Forward passes with a hook on every layer, which steers and pools the hidden states.

use std::ops::Range;

use flawlab_core::Cancel;
use flawlab_core::embedder::{Activations, Intervention, Pooling, SEGMENT_TOKENS, Shape, Site};
use flawlab_kernels::{Kernels, Matrix};
use parking_lot::Mutex;

use super::text::{EmbedInput, choice_request, unanswerable};
use crate::backend::Backend;
use crate::decoding::{DecodingContext, Logits};
use crate::error::{Error, Result};
use crate::model::{LayerHook, Network, PASS_TOKENS, SequenceChunk, TokenTree};

/// The fewest tokens of a shared prefix that are worth a pass of their own, since each pass reads
/// all the weights.
const WORTH_SHARING: usize = 24;

/// A [`Network`] on any backend, or PyTorch.
pub(super) trait HookedNetwork: Send {
    /// Takes texts in sorted order. Only a model that takes prompts has a `decoding` context.
    fn run(
        &self,
        texts: &[EmbedInput<'_>],
        decoding: Option<&DecodingContext>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<()>;
}

/// A text that has been read up to some token.
#[derive(Clone)]
struct PartialPass<Cache> {
    cached: usize,
    cache: Cache,
    states: PooledStates,
}

/// The hidden states of one text, pooled as far as it has been read.
#[derive(Clone)]
struct PooledStates {
    shape: Shape,
    /// It is laid out like [`Activations::pooled`], with sums in place of the means.
    pooled: Vec<f64>,
    segment: Vec<f32>,
}

impl<B: Backend> HookedNetwork for Network<B> {
    fn run(
        &self,
        texts: &[EmbedInput<'_>],
        decoding: Option<&DecodingContext>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<()> {
        let shape = self.config.shape();
        let pooled = vec![0.0; shape.sites().count() * shape.width];
        let states = PooledStates { shape, pooled, segment: Vec::new() };
        let start = PartialPass { cached: 0, cache: self.empty_cache(), states };
        let in_parts = self.config.is_causal() && self.config.encoder.is_none();
        let with_next =
            |two: &[EmbedInput<'_>]| if in_parts { two[0].shared_with(&two[1]) } else { 0 };
        let shared: Vec<_> = texts.windows(2).map(with_next).collect();

        // The starts of the current text that later ones share, such as the instruction.
        let mut forks: Vec<PartialPass<B::Cache>> = Vec::new();
        for (at, text) in texts.iter().enumerate() {
            let mut progress = forks.last().unwrap_or(&start).clone();
            let mut read_to = |end: usize, tree| {
                while in_parts && end - progress.cached > PASS_TOKENS {
                    let part = progress.cached + PASS_TOKENS;
                    advance(self, text, &mut progress, part, None, cancel)?;
                }
                let logits = advance(self, text, &mut progress, end, tree, cancel)?;
                Ok::<_, Error>((progress.clone(), logits))
            };
            for fork in fork_points(&shared[at..]) {
                if fork >= forks.last().map_or(0, |last| last.cached) + WORTH_SHARING {
                    let (shared_prefix, _) = read_to(fork, None)?;
                    forks.push(shared_prefix);
                }
            }
            forks.retain(|fork| Some(&fork.cached) <= shared.get(at));

            let request = choice_request(text);
            let mut strategy = decoding
                .zip(request.as_ref())
                .map(|(decoding, request)| decoding.strategy(request, &text.tokens))
                .transpose()
                .map_err(unanswerable)?;
            let tree = strategy.as_ref().map(|strategy| strategy.tree().clone());
            let (whole, logits) = read_to(text.tokens.len(), tree.as_ref())?;
            let mut log_probs = Vec::new();
            if let Some((strategy, logits)) = strategy.as_mut().zip(logits) {
                let rows = logits.values().chunks(logits.columns());
                let rows = rows.map(|row| Logits::new(Kernels::fastest(), row));
                let generated =
                    strategy.advance(&mut Vec::new(), &rows.collect::<Result<Vec<_>>>()?)?;
                log_probs = generated.map(|generated| generated.log_probs).unwrap_or_default();
            }
            sink(text.index, whole.states.finish(text, log_probs)?);
        }
        Ok(())
    }
}

/// The positions, in ascending order, at which later texts diverge from the first. `shared` holds
/// how many tokens each text shares with the next.
fn fork_points(shared: &[usize]) -> Vec<usize> {
    let with_first = shared.iter().scan(usize::MAX, |least, &next| {
        *least = next.min(*least);
        Some(*least)
    });
    let mut points: Vec<_> = with_first.collect();
    points.dedup();
    points.reverse();
    points
}

/// Runs the tokens up to `end`. Returns the logits of `tree`.
fn advance<B: Backend>(
    network: &Network<B>,
    text: &EmbedInput<'_>,
    PartialPass { cached, cache, states }: &mut PartialPass<B::Cache>,
    end: usize,
    tree: Option<&TokenTree>,
    cancel: &Cancel,
) -> Result<Option<Matrix>> {
    let read = *cached..end.min(text.end());
    let states = Mutex::new(states);
    let hook: &LayerHook<'_> = &|layer, output| {
        let mut states = states.lock();
        let width = output.columns();
        for (token, state) in read.clone().zip(output.values_mut().chunks_mut(width)) {
            intervene(text, layer, token, state);
            states.add(text, layer, token, state);
        }
    };
    let tokens = &text.tokens[*cached..end];
    let chunk =
        SequenceChunk { cache, encoder_len: text.encoder_len, cached: *cached, tokens, tree };
    *cached = end;
    // Running on one of the pool's threads keeps the others awake between kernels.
    rayon::scope(|_| network.forward_with_hook(chunk, hook, cancel))
}

/// Steers a token's hidden state, or injects a vector into it, if the request asks for that here.
fn intervene(text: &EmbedInput<'_>, at_layer: usize, token: usize, state: &mut [f32]) {
    let norm = |vector: &[f32]| vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    let Some(nth) = token.checked_sub(text.marked.start) else { return };
    let (vector, times) = match &text.embed_request.change {
        Some(Intervention::Steer { layer, vector }) if *layer == at_layer => (&vector[..], 1.0),
        Some(Intervention::Inject { layer, vectors }) if *layer == at_layer => {
            let Some(vector) = vectors.chunks(state.len()).nth(nth) else { return };
            (vector, norm(state) / norm(vector).max(1e-12))
        }
        _ => return,
    };
    state.iter_mut().zip(vector).for_each(|(value, added)| *value += times * added);
}

impl PooledStates {
    fn place(&self, layer: usize, pooling: Pooling) -> Range<usize> {
        self.shape.place(Site { layer, pooling })
    }

    fn add(&mut self, text: &EmbedInput<'_>, layer: usize, token: usize, state: &[f32]) {
        let counts = [
            (Pooling::Last, token + 1 == text.end()),
            (Pooling::Mean, text.marked.contains(&token)),
        ];
        for (pooling, _) in counts.into_iter().filter(|(_, counts)| *counts) {
            let place = self.place(layer, pooling);
            self.pooled[place].iter_mut().zip(state).for_each(|(sum, &x)| *sum += f64::from(x));
        }
        if layer == self.shape.middle() && token + SEGMENT_TOKENS >= text.end() {
            self.segment.extend(state);
        }
    }

    fn finish(mut self, text: &EmbedInput<'_>, log_probs: Vec<f64>) -> Result<Activations> {
        for layer in 0..self.shape.layers {
            let place = self.place(layer, Pooling::Mean);
            self.pooled[place].iter_mut().for_each(|sum| *sum /= text.marked.len() as f64);
        }
        let pooled = self.pooled.into_iter().map(|value| value as f32).collect();
        text.activations(pooled, self.segment, log_probs)
    }
}
