//! The three architectures.

mod batch;
mod devign;
mod ivdetect;
mod reveal;

pub(crate) use self::batch::{Batch, Masks};
use self::devign::Devign;
use self::ivdetect::IvDetect;
pub(crate) use self::reveal::Reveal;
use crate::outline::Architecture;
use crate::tape::{Tape, Value};
use crate::weights::Layout;

/// As many as ReVeal has.
const MOST_KINDS: usize = 69;

/// The papers' sizes, in proportion to the width.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Design {
    pub architecture: Architecture,
    pub width: usize,
    /// In place of the paper's rate.
    pub dropout: Option<f32>,
}

impl Design {
    pub(crate) fn vector_size(self) -> usize {
        if self.architecture == Architecture::IvDetect { self.width } else { self.width / 2 }
    }

    pub(crate) fn kinds(self) -> usize {
        (self.width - self.vector_size()).clamp(1, MOST_KINDS)
    }

    /// The columns that GNNExplainer's mask of features has.
    pub(crate) fn features(self) -> usize {
        (self.vector_size() + self.kinds()).min(self.width)
    }
}

pub(crate) enum Network {
    Devign(Devign),
    Reveal(Reveal),
    IvDetect(Box<IvDetect>),
}

impl Network {
    pub(crate) fn new(layout: &mut Layout, design: Design) -> Self {
        match design.architecture {
            Architecture::Devign => Self::Devign(Devign::new(layout, design)),
            Architecture::Reveal => Self::Reveal(Reveal::new(layout, design)),
            Architecture::IvDetect => Self::IvDetect(Box::new(IvDetect::new(layout, design))),
        }
    }

    /// A row for each graph: the logits of safe and vulnerable, or only that of vulnerable.
    pub(crate) fn logits(&self, tape: &mut Tape<'_>, batch: &Batch<'_>) -> Value {
        match self {
            Self::Devign(network) => network.logits(tape, batch),
            Self::Reveal(network) => network.logits(tape, batch),
            Self::IvDetect(network) => network.logits(tape, batch),
        }
    }
}

/// What a row of logits says.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Verdict {
    /// The logarithm of the odds on vulnerable.
    margin: f64,
    logits: usize,
}

pub(crate) fn sigmoid(x: f64) -> f64 {
    (1.0 + (-x).exp()).recip()
}

impl Verdict {
    pub(crate) fn of_each(logits: &Value) -> Vec<Self> {
        let verdict = |row: &[f32]| {
            let (vulnerable, safe) = row.split_last().unwrap_or((&0.0, &[]));
            let margin = f64::from(*vulnerable) - f64::from(safe.iter().sum::<f32>());
            Self { margin, logits: row.len() }
        };
        logits.matrix.values().chunks(logits.columns()).map(verdict).collect()
    }

    /// The probability of vulnerable.
    pub(crate) fn chance(self) -> f64 {
        sigmoid(self.margin)
    }

    /// The cross-entropy.
    pub(crate) fn loss(self, vulnerable: bool) -> f64 {
        let wrong = if vulnerable { -self.margin } else { self.margin };
        wrong.max(0.0) + (-wrong.abs()).exp().ln_1p()
    }

    /// The gradient of `weight` times that, for each logit.
    pub(crate) fn slopes(self, vulnerable: bool, weight: f64) -> impl Iterator<Item = f32> {
        let slope = if vulnerable { -sigmoid(-self.margin) } else { self.chance() };
        [-slope, slope].into_iter().skip(2 - self.logits).map(move |own| (own * weight) as f32)
    }
}
