//! From a network's logits to a probability and a loss.

use flawlab_core::sigmoid;

use crate::tape::Value;

/// One graph's prediction, from either one logit or two.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BinaryLogits {
    /// The log-odds that the function is vulnerable.
    margin: f64,
    /// How many logits the network gave.
    logits: usize,
}

impl BinaryLogits {
    pub(crate) fn of_each(logits: &Value) -> Vec<Self> {
        let prediction = |row: &[f32]| {
            let (vulnerable, safe) = row.split_last().unwrap_or((&0.0, &[]));
            let margin = f64::from(*vulnerable) - f64::from(safe.iter().sum::<f32>());
            Self { margin, logits: row.len() }
        };
        logits.matrix.values().chunks(logits.columns()).map(prediction).collect()
    }

    /// The probability of vulnerable.
    pub(crate) fn probability(self) -> f64 {
        sigmoid(self.margin)
    }

    /// The cross-entropy.
    pub(crate) fn loss(self, vulnerable: bool) -> f64 {
        let wrong = if vulnerable { -self.margin } else { self.margin };
        wrong.max(0.0) + (-wrong.abs()).exp().ln_1p()
    }

    /// The gradient of `weight` times the cross-entropy, for each logit.
    pub(crate) fn grads(self, vulnerable: bool, weight: f64) -> impl Iterator<Item = f32> {
        let grad = if vulnerable { -sigmoid(-self.margin) } else { self.probability() };
        [-grad, grad].into_iter().skip(2 - self.logits).map(move |grad| (grad * weight) as f32)
    }
}
