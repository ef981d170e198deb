//! Devign (Zhou et al., 2019).

use super::{Batch, NetworkConfig};
use crate::layers::{Convolution, GatedGraph};
use crate::tape::{Links, Tape, Value};
use crate::weights::Layout;

const STEPS: usize = 6;

/// The layers of Devign: a gated graph network, and two convolutional readouts.
pub(crate) struct Devign {
    graph: GatedGraph,
    of_states: Convolution,
    /// The readout over the states and the features together.
    of_both: Convolution,
    kinds: usize,
}

impl Devign {
    pub(super) fn new(layout: &mut Layout, config: NetworkConfig) -> Self {
        Self {
            graph: GatedGraph::new(layout, config.architecture.edge_kinds(), config.width, STEPS),
            of_states: Convolution::new(layout, "states", config.width),
            of_both: Convolution::new(layout, "both", config.width + config.features()),
            kinds: config.kinds(),
        }
    }

    pub(super) fn logits(&self, tape: &mut Tape<'_>, batch: &Batch<'_>) -> Value {
        let features = batch.node_features(tape, self.kinds);
        let states = self.graph.apply(tape, &features, &batch.edges, batch.edge_weights());
        let both = tape.concat_columns(&[states.clone(), features]);
        let (first, graphs) = self.of_states.apply(tape, &states, &batch.graphs);
        let (second, _) = self.of_both.apply(tape, &both, &batch.graphs);
        let products = tape.multiply(&first, &second);
        tape.gather(&products, &Links::summing(&graphs, f32::recip))
    }
}
