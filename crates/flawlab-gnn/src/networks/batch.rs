//! Several graphs as one, with no edge between them and no padding.

use std::ops::Range;

use flawlab_kernels::Matrix;

use crate::input_graph::{Edge, InputGraph};
use crate::layers::Forest;
use crate::lexicon::WordMeans;
use crate::tape::{Tape, Value};

/// Several graphs whose nodes are numbered through, as the input of one pass.
pub(crate) struct Batch<'a> {
    pub input_graphs: &'a [&'a InputGraph],
    /// A row for each word.
    pub vectors: &'a Matrix,
    /// The nodes of each graph.
    pub graphs: Vec<Range<usize>>,
    pub edges: Vec<Edge>,
    pub masks: Option<Masks>,
}

/// What GNNExplainer scales the input by.
pub(crate) struct Masks {
    /// The edge mask, with a row for each edge.
    pub edges: Value,
    /// The feature mask, as one row.
    pub features: Value,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(input_graphs: &'a [&'a InputGraph], vectors: &'a Matrix) -> Self {
        let (mut graphs, mut edges, mut end) = (Vec::new(), Vec::new(), 0);
        for input_graph in input_graphs {
            let moved = |edge: &Edge| Edge { from: edge.from + end, to: edge.to + end, ..*edge };
            edges.extend(input_graph.edges.iter().map(moved));
            graphs.push(end as usize..end as usize + input_graph.nodes.len());
            end += input_graph.nodes.len() as u32;
        }
        Self { input_graphs, vectors, graphs, edges, masks: None }
    }

    pub(crate) fn edge_weights(&self) -> Option<&Value> {
        self.masks.as_ref().map(|masks| &masks.edges)
    }

    /// Rows of features, as the network gets them.
    pub(crate) fn input(&self, tape: &mut Tape<'_>, features: Matrix) -> Value {
        let features = Value::constant(features);
        match &self.masks {
            Some(masks) => tape.multiply(&features, &masks.features),
            None => features,
        }
    }

    /// For each node, the mean vector of its words, followed by its kind as a one-hot vector of
    /// length `kinds`.
    pub(crate) fn node_features(&self, tape: &mut Tape<'_>, kinds: usize) -> Value {
        let mut values = Vec::new();
        for input_graph in self.input_graphs {
            let means = WordMeans::new(input_graph, self.vectors);
            for node in &input_graph.nodes {
                values.extend(means.of(&node.words));
                values.extend((0..kinds as u32).map(|kind| f32::from(kind == node.kind)));
            }
        }
        self.input(tape, Matrix::new(values, self.vectors.columns() + kinds))
    }

    /// The syntax of each statement, with the mean vector of each node's words.
    pub(crate) fn forest(&self) -> Forest {
        let mut forest = Forest::default();
        for input_graph in self.input_graphs {
            let means = WordMeans::new(input_graph, self.vectors);
            for details in &input_graph.details {
                let mut positions = Vec::new();
                for node in &details.tree {
                    let parent = node.parent.map(|parent| positions[parent as usize]);
                    positions.push(forest.add(parent, means.of(&node.words)));
                }
            }
        }
        forest
    }
}
