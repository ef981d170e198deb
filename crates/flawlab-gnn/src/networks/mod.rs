//! The three architectures.

mod batch;
mod devign;
mod ivdetect;
mod logits;
mod reveal;

pub(crate) use self::batch::{Batch, Masks};
use self::devign::Devign;
use self::ivdetect::IvDetect;
pub(crate) use self::logits::BinaryLogits;
pub(crate) use self::reveal::Reveal;
use crate::input_graph::Architecture;
use crate::tape::{Tape, Value};
use crate::weights::Layout;

/// The most node kinds that are told apart, which is as many as ReVeal has.
const MOST_KINDS: usize = 69;

/// A network's architecture and sizes. The sizes are those of the papers, in proportion to the
/// width.
#[derive(Debug, Clone, Copy)]
pub(crate) struct NetworkConfig {
    pub architecture: Architecture,
    pub width: usize,
    /// If set, this replaces the paper's dropout rate.
    pub dropout: Option<f32>,
}

impl NetworkConfig {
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

/// The layers of any of the architectures. The weights are held apart.
pub(crate) enum Network {
    Devign(Devign),
    Reveal(Reveal),
    IvDetect(Box<IvDetect>),
}

impl Network {
    pub(crate) fn new(layout: &mut Layout, config: NetworkConfig) -> Self {
        match config.architecture {
            Architecture::Devign => Self::Devign(Devign::new(layout, config)),
            Architecture::Reveal => Self::Reveal(Reveal::new(layout, config)),
            Architecture::IvDetect => Self::IvDetect(Box::new(IvDetect::new(layout, config))),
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
