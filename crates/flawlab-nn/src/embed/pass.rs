//! Forward passes that change and gather the output of every layer.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use flawlab_core::Cancel;
use flawlab_core::embedder::{Activations, Change, Pooling, SEGMENT_TOKENS, Shape, Site};
use flawlab_core::generator::{Legal, Request, Stop};
use flawlab_kernels::{Kernels, Matrix};

use super::text::Text;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::model::{Network, PASS_TOKENS, Piece, Tap, Tree};
use crate::reply::{Language, Logits};

/// A further pass reads all the weights again, which sharing fewer tokens does not pay for.
const WORTH_SHARING: usize = 24;

/// A [`Network`] on any backend.
pub(super) trait Passes: Send {
    /// Takes texts in sorted order. A model that takes prompts has a `language`.
    fn run(
        &self,
        texts: &[Text<'_>],
        language: Option<&Language>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<()>;
}

/// A text that has been read up to some token.
#[derive(Clone)]
struct Progress<Cache> {
    known: usize,
    cache: Cache,
    gathered: Gathered,
}

#[derive(Clone)]
struct Gathered {
    shape: Shape,
    /// Laid out like [`Activations::pooled`], with sums in place of the means.
    pooled: Vec<f64>,
    segment: Vec<f32>,
}

impl<B: Backend> Passes for Network<B> {
    fn run(
        &self,
        texts: &[Text<'_>],
        language: Option<&Language>,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<()> {
        let shape = self.config.shape();
        let pooled = vec![0.0; shape.sites().count() * shape.width];
        let gathered = Gathered { shape, pooled, segment: Vec::new() };
        let start = Progress { known: 0, cache: self.empty_cache(), gathered };
        let in_parts = self.config.is_causal() && self.config.source.is_none();
        let with_next = |two: &[Text<'_>]| if in_parts { two[0].shared_with(&two[1]) } else { 0 };
        let shared: Vec<_> = texts.windows(2).map(with_next).collect();

        // The starts of the current text that later ones share, such as the instruction.
        let mut forks: Vec<Progress<B::Cache>> = Vec::new();
        for (at, text) in texts.iter().enumerate() {
            let mut progress = forks.last().unwrap_or(&start).clone();
            let mut read_to = |end: usize, tree| {
                while in_parts && end - progress.known > PASS_TOKENS {
                    let part = progress.known + PASS_TOKENS;
                    advance(self, text, &mut progress, part, None, cancel)?;
                }
                let logits = advance(self, text, &mut progress, end, tree, cancel)?;
                Ok::<_, Error>((progress.clone(), logits))
            };
            for fork in fork_points(&shared[at..]) {
                if fork >= forks.last().map_or(0, |last| last.known) + WORTH_SHARING {
                    forks.push(read_to(fork, None)?.0);
                }
            }
            forks.retain(|fork| Some(&fork.known) <= shared.get(at));

            let choices = &text.stimulus.choices;
            let request =
                Request { legal: Some(Legal::Choice(choices.clone())), ..Request::default() };
            let writer = language.filter(|_| !choices.is_empty());
            let mut writer = writer
                .map(|own| own.writer(&request, &text.tokens))
                .transpose()
                .map_err(unanswerable)?;
            let tree = writer.as_ref().map(|writer| writer.tree().clone());
            let (whole, logits) = read_to(text.tokens.len(), tree.as_ref())?;
            let mut log_probs = Vec::new();
            if let Some((writer, logits)) = writer.as_mut().zip(logits) {
                let rows = logits.values().chunks(logits.columns());
                let rows = rows.map(|row| Logits::new(Kernels::fastest(), row));
                let written =
                    writer.advance(&mut Vec::new(), &rows.collect::<Result<Vec<_>>>()?)?;
                log_probs = written.map(|written| written.log_probs).unwrap_or_default();
            }
            sink(text.index, whole.gathered.finish(text, log_probs)?);
        }
        Ok(())
    }
}

fn unanswerable(stop: Stop) -> Error {
    Error::Invalid(match stop {
        Stop::Refused(cause) | Stop::TooLong(cause) | Stop::Failed(cause) => cause,
        Stop::Finished | Stop::Length => "it has no room to answer".into(),
    })
}

/// Where later texts part from the first, ascending, given what each shares with the next.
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
    text: &Text<'_>,
    Progress { known, cache, gathered }: &mut Progress<B::Cache>,
    end: usize,
    tree: Option<&Tree>,
    cancel: &Cancel,
) -> Result<Option<Matrix>> {
    let (read, gathered) = (*known..end.min(text.end()), Mutex::new(gathered));
    let tap: &Tap<'_> = &|layer, output| {
        let mut gathered = gathered.lock().unwrap_or_else(PoisonError::into_inner);
        let width = output.columns();
        for (token, state) in read.clone().zip(output.values_mut().chunks_mut(width)) {
            change(text, layer, token, state);
            gathered.add(text, layer, token, state);
        }
    };
    let tokens = &text.tokens[*known..end];
    let piece = Piece { cache, source: text.source, known: *known, tokens, tree };
    *known = end;
    // On one of the pool's threads, the others stay awake between the kernels.
    rayon::scope(|_| network.tapped(piece, tap, cancel))
}

fn change(text: &Text<'_>, at_layer: usize, token: usize, state: &mut [f32]) {
    let length = |vector: &[f32]| vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    let Some(nth) = token.checked_sub(text.marked.start) else { return };
    let (vector, times) = match &text.stimulus.change {
        Some(Change::Steer { layer, vector }) if *layer == at_layer => (&vector[..], 1.0),
        Some(Change::Inject { layer, vectors }) if *layer == at_layer => {
            let Some(vector) = vectors.chunks(state.len()).nth(nth) else { return };
            (vector, length(state) / length(vector).max(1e-12))
        }
        _ => return,
    };
    state.iter_mut().zip(vector).for_each(|(value, added)| *value += times * added);
}

impl Gathered {
    fn place(&self, layer: usize, pooling: Pooling) -> Range<usize> {
        self.shape.place(Site { layer, pooling })
    }

    fn add(&mut self, text: &Text<'_>, layer: usize, token: usize, state: &[f32]) {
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

    fn finish(mut self, text: &Text<'_>, log_probs: Vec<f64>) -> Result<Activations> {
        for layer in 0..self.shape.layers {
            let place = self.place(layer, Pooling::Mean);
            self.pooled[place].iter_mut().for_each(|sum| *sum /= text.marked.len() as f64);
        }
        let pooled: Vec<_> = self.pooled.into_iter().map(|value| value as f32).collect();
        if !pooled.iter().all(|value| value.is_finite()) {
            let cause = "its activations are not finite: its weights are broken, or too large for this --dtype";
            return Err(Error::Invalid(cause.into()));
        }
        let (tokens, unknown_tokens) = (text.tokens.len() as u32, text.unknown as u32);
        Ok(Activations { pooled, segment: self.segment, log_probs, tokens, unknown_tokens })
    }
}
