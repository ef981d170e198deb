//! A labelled graph, and how well a network does on it.

use crate::input_graph::InputGraph;
use crate::networks::BinaryLogits;

/// A training example: one function's graph and its label.
pub struct GraphExample {
    pub(super) input_graph: InputGraph,
    pub vulnerable: bool,
}

/// What a network makes of one example.
#[derive(Debug, Clone, Copy)]
pub struct Evaluation {
    /// The cross-entropy.
    pub loss: f64,
    /// The probability that the function is vulnerable.
    pub probability: f64,
}

impl GraphExample {
    /// The number of its nodes.
    pub fn nodes(&self) -> usize {
        self.input_graph.nodes.len()
    }

    /// What the network reads: the words, the kinds of the nodes and the edges.
    pub fn input(&self) -> Vec<u32> {
        let InputGraph { words, nodes, edges, .. } = &self.input_graph;
        let nodes = nodes.iter().flat_map(|node| [node.kind, node.words.start, node.words.end]);
        let edges = edges.iter().flat_map(|edge| [edge.kind.into(), edge.from, edge.to]);
        words.iter().copied().chain(nodes).chain(edges).collect()
    }

    /// Whether a limit on its size left part of the function out.
    pub fn is_cut(&self) -> bool {
        self.input_graph.is_cut
    }
}

impl Evaluation {
    pub(super) fn of(prediction: BinaryLogits, vulnerable: bool) -> Self {
        Self { loss: prediction.loss(vulnerable), probability: prediction.probability() }
    }
}
