//! Layers that pass messages along edges.

use super::Gru;
use crate::input_graph::Edge;
use crate::tape::{Link, Links, Tape, Value};
use crate::weights::{Layout, Linear};

/// The gated graph network of Li et al. (2016).
pub(crate) struct GatedGraph {
    /// The layer that computes messages, for each kind of edge.
    messages: Vec<Linear>,
    update: Gru,
    width: usize,
    steps: usize,
}

impl GatedGraph {
    pub(crate) fn new(layout: &mut Layout, kinds: usize, width: usize, steps: usize) -> Self {
        let message = |kind| layout.linear(&format!("graph.message.{kind}"), width, width);
        let messages = (0..kinds).map(message).collect();
        Self { messages, update: Gru::new(layout, "graph.update", width, width), width, steps }
    }

    /// `features` may be narrower than the layer.
    pub(crate) fn apply(
        &self,
        tape: &mut Tape<'_>,
        features: &Value,
        edges: &[Edge],
        edge_weights: Option<&Value>,
    ) -> Value {
        // A node's message of one kind is computed once, and only if it has such an edge.
        let (mut senders, mut links, mut count) = (Vec::new(), Vec::new(), 0);
        for kind in 0..self.messages.len() {
            let mut rows = vec![None; features.rows()];
            let mut nodes = Vec::new();
            for (at, edge) in
                edges.iter().enumerate().filter(|(_, edge)| edge.kind as usize == kind)
            {
                let row = *rows[edge.from as usize].get_or_insert_with(|| {
                    nodes.push(edge.from as usize);
                    count + nodes.len() - 1
                });
                links.push(Link { edge: Some(at), ..Link::new(row, edge.to as usize) });
            }
            count += nodes.len();
            senders.push(Links::picking(nodes));
        }
        let links = Links::new(features.rows(), links);

        let mut state = match self.width - features.columns() {
            0 => features.clone(),
            lacking => {
                tape.concat_columns(&[features.clone(), Value::zeros(features.rows(), lacking)])
            }
        };
        for _ in 0..self.steps {
            let messages = senders.iter().zip(&self.messages).map(|(senders, &layer)| {
                let sender_states = tape.gather(&state, senders);
                tape.linear(&sender_states, layer)
            });
            let messages: Vec<_> = messages.collect();
            let messages = tape.concat_rows(&messages);
            let received = tape.scatter_add(&messages, &links, edge_weights);
            state = self.update.step(tape, &received, &state);
        }
        state
    }
}

/// The graph convolution of Kipf and Welling (2017), with a loop at each node.
pub(crate) struct GraphConvolution {
    layer: Linear,
}

impl GraphConvolution {
    pub(crate) fn new(layout: &mut Layout, name: &str, inputs: usize, outputs: usize) -> Self {
        Self { layer: layout.linear(name, inputs, outputs) }
    }

    /// The degrees are those of the whole graph, whatever the edges' weights are.
    pub(crate) fn apply(
        &self,
        tape: &mut Tape<'_>,
        input: &Value,
        edges: &[Edge],
        edge_weights: Option<&Value>,
    ) -> Value {
        let mut degrees = vec![1.0_f32; input.rows()];
        edges.iter().for_each(|edge| degrees[edge.to as usize] += 1.0);
        let link = |from: usize, to: usize, edge| Link {
            from,
            to,
            scale: (degrees[from] * degrees[to]).sqrt().recip(),
            edge,
        };
        let loops = (0..input.rows()).map(|node| link(node, node, None));
        let others =
            (0..).zip(edges).map(|(at, edge)| link(edge.from as usize, edge.to as usize, Some(at)));
        let mixed =
            tape.scatter_add(input, &Links::new(input.rows(), loops.chain(others)), edge_weights);
        tape.linear(&mixed, self.layer)
    }
}
