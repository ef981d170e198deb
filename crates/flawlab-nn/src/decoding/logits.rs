//! Probabilities of the next token, and drawing from them.

use flawlab_core::generator::Request;
use flawlab_core::seed::{self, Stream};
use flawlab_kernels::Kernels;
use rand::RngExt;

use crate::error::{Error, Result};

/// The logits of the next token, checked to be finite.
pub(crate) struct Logits<'a> {
    kernels: Kernels,
    values: &'a [f32],
    /// The tokens that the values are of, if they are only the highest.
    top_tokens: Option<&'a [u32]>,
    log_total: f64,
}

impl<'a> Logits<'a> {
    pub(crate) fn new(kernels: Kernels, values: &'a [f32]) -> Result<Self> {
        let log_total = kernels.log_sum_exp(values);
        if !log_total.is_finite() || values.contains(&f32::NEG_INFINITY) {
            return Err(Error::NotFinite("logits"));
        }
        Ok(Self { kernels, values, top_tokens: None, log_total })
    }

    /// Only the likeliest tokens, for a strategy that [needs](super::Needs::TopTokens) no others.
    pub(crate) fn of_top(
        kernels: Kernels,
        tokens: &'a [u32],
        log_probs: &'a [f32],
    ) -> Result<Self> {
        Ok(Self { top_tokens: Some(tokens), log_total: 0.0, ..Self::new(kernels, log_probs)? })
    }

    /// The token of a place in [`Self::all`].
    pub(super) fn token_at(&self, place: usize) -> u32 {
        self.top_tokens.map_or(place as u32, |tokens| tokens[place])
    }

    pub(super) fn log_prob(&self, token: u32) -> f64 {
        let place = match self.top_tokens {
            Some(tokens) => tokens.iter().position(|&top| top == token),
            None => Some(token as usize),
        };
        let logit =
            place.and_then(|place| self.values.get(place)).copied().unwrap_or(f32::NEG_INFINITY);
        f64::from(logit) - self.log_total
    }

    /// The log-probability that the next token is none of `excluded`. One minus their probability
    /// would lose all precision when they are nearly certain.
    pub(super) fn log_prob_except(&self, excluded: &[&[u32]]) -> f64 {
        let mut values = self.values.to_vec();
        for &token in excluded.iter().copied().flatten() {
            if let Some(value) = values.get_mut(token as usize) {
                *value = f32::NEG_INFINITY;
            }
        }
        self.kernels.log_sum_exp(&values) - self.log_total
    }

    /// The `count` tokens with the highest logits, the highest first.
    pub(super) fn top_k(&self, count: usize) -> Vec<u32> {
        let mut best: Vec<(f32, usize)> = Vec::with_capacity(count + 1);
        for (place, &logit) in self.values.iter().enumerate() {
            if best.len() < count || best.last().is_some_and(|&(worst, _)| logit > worst) {
                best.insert(best.partition_point(|&(other, _)| other >= logit), (logit, place));
                best.truncate(count);
            }
        }
        best.into_iter().map(|(_, place)| self.token_at(place)).collect()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = f64> + Clone {
        self.values.iter().map(|&logit| f64::from(logit))
    }
}

/// The log-probability that any of some exclusive events happens.
pub(super) fn log_sum_exp(log_probs: impl Iterator<Item = f64> + Clone) -> f64 {
    let highest = log_probs.clone().fold(f64::MIN, f64::max);
    highest + log_probs.map(|log_prob| (log_prob - highest).exp()).sum::<f64>().ln()
}

/// Greedy or temperature sampling. Each request has its own random stream, so that its draws do not
/// depend on the batch.
pub(super) struct Sampler {
    temperature: f64,
    stream: Stream,
}

impl Sampler {
    pub(super) fn new(request: &Request) -> Self {
        let stream = seed::stream(request.seed.unwrap_or(0), &["local reply"]);
        Self { temperature: request.temperature, stream }
    }

    /// The index of the first highest score, or of one drawn from their softmax.
    pub(super) fn pick(&mut self, scores: impl Iterator<Item = f64> + Clone) -> usize {
        let (mut best, mut highest) = (0, f64::MIN);
        for (index, score) in scores.clone().enumerate() {
            if score > highest {
                (best, highest) = (index, score);
            }
        }
        if self.temperature == 0.0 {
            return best;
        }
        let weights: Vec<f64> =
            scores.map(|score| ((score - highest) / self.temperature).exp()).collect();
        let mut left = self.stream.random::<f64>() * weights.iter().sum::<f64>();
        let drawn = weights.iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        drawn.unwrap_or(best)
    }
}
