//! Several graphs as one, with no edge between them and no padding.

use std::ops::Range;

use flawlab_kernels::Matrix;

use crate::layers::Forest;
use crate::lexicon::Means;
use crate::outline::{Edge, Outline};
use crate::tape::{Tape, Value};

pub(crate) struct Batch<'a> {
    pub outlines: &'a [&'a Outline],
    /// A row for each word.
    pub vectors: &'a Matrix,
    /// The nodes of each graph.
    pub graphs: Vec<Range<usize>>,
    pub edges: Vec<Edge>,
    pub masks: Option<Masks>,
}

/// What GNNExplainer scales the input by.
pub(crate) struct Masks {
    /// A row for each edge.
    pub edges: Value,
    /// One row.
    pub features: Value,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(outlines: &'a [&'a Outline], vectors: &'a Matrix) -> Self {
        let (mut graphs, mut edges, mut end) = (Vec::new(), Vec::new(), 0);
        for outline in outlines {
            let moved = |own: &Edge| Edge { from: own.from + end, to: own.to + end, ..*own };
            edges.extend(outline.edges.iter().map(moved));
            graphs.push(end as usize..end as usize + outline.nodes.len());
            end += outline.nodes.len() as u32;
        }
        Self { outlines, vectors, graphs, edges, masks: None }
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

    /// For each node, the mean vector of its words, and then a 1 for its own of `kinds`.
    pub(crate) fn node_features(&self, tape: &mut Tape<'_>, kinds: usize) -> Value {
        let mut values = Vec::new();
        for outline in self.outlines {
            let means = Means::new(outline, self.vectors);
            for node in &outline.nodes {
                values.extend(means.of(&node.words));
                values.extend((0..kinds as u32).map(|kind| f32::from(kind == node.kind)));
            }
        }
        self.input(tape, Matrix::new(values, self.vectors.columns() + kinds))
    }

    /// The syntax of each statement, with the mean vector of each node's words.
    pub(crate) fn forest(&self) -> Forest {
        let mut forest = Forest::default();
        for outline in self.outlines {
            let means = Means::new(outline, self.vectors);
            for details in &outline.details {
                let mut places = Vec::new();
                for twig in &details.tree {
                    let parent = twig.parent.map(|parent| places[parent as usize]);
                    places.push(forest.add(parent, means.of(&twig.words)));
                }
            }
        }
        forest
    }
}
