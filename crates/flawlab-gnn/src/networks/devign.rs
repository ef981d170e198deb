//! Devign (Zhou et al., 2019).

use super::{Batch, Design};
use crate::layers::{Convolution, GatedGraph};
use crate::tape::{Links, Tape, Value};
use crate::weights::Layout;

const STEPS: usize = 6;

pub(crate) struct Devign {
    graph: GatedGraph,
    of_states: Convolution,
    /// Over the states and the features, side by side.
    of_both: Convolution,
    kinds: usize,
}

impl Devign {
    pub(super) fn new(layout: &mut Layout, design: Design) -> Self {
        Self {
            graph: GatedGraph::new(layout, design.architecture.edge_kinds(), design.width, STEPS),
            of_states: Convolution::new(layout, "states", design.width),
            of_both: Convolution::new(layout, "both", design.width + design.features()),
            kinds: design.kinds(),
        }
    }

    pub(super) fn logits(&self, tape: &mut Tape<'_>, batch: &Batch<'_>) -> Value {
        let features = batch.node_features(tape, self.kinds);
        let states = self.graph.apply(tape, &features, &batch.edges, batch.edge_weights());
        let both = tape.beside(&[states.clone(), features]);
        let (first, graphs) = self.of_states.apply(tape, &states, &batch.graphs);
        let (second, _) = self.of_both.apply(tape, &both, &batch.graphs);
        let products = tape.multiply(&first, &second);
        tape.gather(&products, &Links::summing(&graphs, f32::recip))
    }
}
