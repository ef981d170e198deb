//! ReVeal (Chakraborty et al., 2021): a gated graph network, and then a small network that learns
//! from its frozen sums.

use super::{Batch, NetworkConfig};
use crate::layers::GatedGraph;
use crate::tape::{Links, Nonlinearity, Tape, Value};
use crate::weights::{Layout, Linear};

const STEPS: usize = 8;
const DROPOUT: f32 = 0.2;

/// The layers of both of ReVeal's stages.
pub(crate) struct Reveal {
    graph: GatedGraph,
    /// The first stage's classifier.
    classifier: Linear,
    hidden: [Linear; 3],
    output: Linear,
    kinds: usize,
    dropout: f32,
    /// Whether the second stage has learnt, and so gives the answers.
    pub has_second_stage: bool,
}

impl Reveal {
    /// How the names of that stage's weights begin.
    pub(crate) const SECOND_STAGE: &str = "second.";

    pub(super) fn new(layout: &mut Layout, config: NetworkConfig) -> Self {
        let (width, wide) = (config.width, config.width * 256 / 200);
        let sizes = [width, wide, wide / 2, wide];
        Self {
            graph: GatedGraph::new(layout, config.architecture.edge_kinds(), width, STEPS),
            classifier: layout.zeroed("classifier", width, 2),
            hidden: [0, 1, 2].map(|at| {
                layout.linear(&format!("{}{at}", Self::SECOND_STAGE), sizes[at], sizes[at + 1])
            }),
            output: layout.zeroed(&format!("{}output", Self::SECOND_STAGE), wide, 2),
            kinds: config.kinds(),
            dropout: config.dropout.unwrap_or(DROPOUT),
            has_second_stage: false,
        }
    }

    /// For each graph, the sum of its nodes' states.
    pub(crate) fn sums(&self, tape: &mut Tape<'_>, batch: &Batch<'_>) -> Value {
        let features = batch.node_features(tape, self.kinds);
        let states = self.graph.apply(tape, &features, &batch.edges, batch.edge_weights());
        tape.gather(&states, &Links::summing(&batch.graphs, |_| 1.0))
    }

    /// The last hidden layer, and the logits.
    pub(crate) fn second_stage(&self, tape: &mut Tape<'_>, sums: &Value) -> [Value; 2] {
        let mut hidden = sums.clone();
        for layer in self.hidden {
            let product = tape.linear(&hidden, layer);
            let activated = tape.activate(&product, Nonlinearity::Relu);
            hidden = tape.dropout(&activated, self.dropout);
        }
        let logits = tape.linear(&hidden, self.output);
        [hidden, logits]
    }

    pub(super) fn logits(&self, tape: &mut Tape<'_>, batch: &Batch<'_>) -> Value {
        let sums = self.sums(tape, batch);
        if !self.has_second_stage {
            return tape.linear(&sums, self.classifier);
        }
        let [_, logits] = self.second_stage(tape, &sums);
        logits
    }
}
