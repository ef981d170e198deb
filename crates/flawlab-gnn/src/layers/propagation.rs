//! Layers that pass messages along edges.

use super::Gru;
use crate::outline::Edge;
use crate::tape::{Link, Links, Tape, Value};
use crate::weights::{Layout, Linear};

/// The gated graph network of Li et al. (2016).
pub(crate) struct GatedGraph {
    /// One for each kind of edge.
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
            let (mut rows, mut own) = (vec![None; features.rows()], Vec::new());
            for (at, edge) in edges.iter().enumerate().filter(|own| own.1.kind as usize == kind) {
                let row = *rows[edge.from as usize].get_or_insert_with(|| {
                    own.push(edge.from as usize);
                    count + own.len() - 1
                });
                links.push(Link { edge: Some(at), ..Link::new(row, edge.to as usize) });
            }
            count += own.len();
            senders.push(Links::picking(own));
        }
        let links = Links::new(features.rows(), links);

        let mut state = match self.width - features.columns() {
            0 => features.clone(),
            lacking => tape.beside(&[features.clone(), Value::zeros(features.rows(), lacking)]),
        };
        for _ in 0..self.steps {
            let messages = senders.iter().zip(&self.messages).map(|(senders, &layer)| {
                let own = tape.gather(&state, senders);
                tape.linear(&own, layer)
            });
            let messages: Vec<_> = messages.collect();
            let messages = tape.stack(&messages);
            let received = tape.send(&messages, &links, edge_weights);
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
            (0..).zip(edges).map(|(at, own)| link(own.from as usize, own.to as usize, Some(at)));
        let mixed = tape.send(input, &Links::new(input.rows(), loops.chain(others)), edge_weights);
        tape.linear(&mixed, self.layer)
    }
}
