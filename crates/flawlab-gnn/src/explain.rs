//! GNNExplainer (Ying et al., 2019), which finds the edges that a frozen model needs for its
//! prediction.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use flawlab_core::fine_tuned::Explainer;
use flawlab_core::{Cancel, seed, sigmoid};
use flawlab_kernels::Matrix;
use rand::RngExt;

use crate::error::{GnnError, Result};
use crate::input_graph::InputGraph;
use crate::model::Model;
use crate::networks::{Batch, BinaryLogits, Masks};
use crate::tape::Tape;
use crate::weights::PreparedWeights;

const STEPS: i32 = 50;
const LEARNING_RATE: f64 = 0.01;
/// What it costs to keep an edge.
const EDGE_SIZE_COST: f64 = 0.05;
/// What it costs to keep a feature.
const FEATURE_SIZE_COST: f64 = 1.0;
/// The weight of the mean entropy, which pushes a mask towards 0 or 1.
const ENTROPY_COST: f64 = 0.1;

/// The logits of a mask, with Adam's running means.
struct Mask {
    logits: Vec<f64>,
    means: Vec<f64>,
    squares: Vec<f64>,
    size_cost: f64,
}

impl Mask {
    fn new(logits: Vec<f64>, size_cost: f64) -> Self {
        let zeros = vec![0.0; logits.len()];
        Self { logits, means: zeros.clone(), squares: zeros, size_cost }
    }

    fn values(&self, columns: usize) -> Matrix {
        Matrix::new(self.logits.iter().map(|&logit| sigmoid(logit) as f32).collect(), columns)
    }

    /// Takes one Adam step, given the gradient of the cross-entropy with respect to the mask's
    /// values.
    fn update(&mut self, gradient: &Matrix, step: i32, explainer: Explainer) {
        let count = self.logits.len() as f64;
        let grads = self.logits.iter().zip(gradient.values()).map(|(&logit, &grad)| {
            let by_value = f64::from(grad) + self.size_cost - ENTROPY_COST * logit / count;
            by_value * sigmoid(logit) * sigmoid(-logit)
        });
        let grads: Vec<_> = grads.collect();
        // Adam's own scale for each edge keeps only a gradient's sign, which the cost of size
        // decides for nearly all of them. One scale for all lets an edge fall by how little it is
        // needed.
        let shared = grads.iter().map(|grad| grad * grad).sum::<f64>() / count;
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((logit, grad), (mean, square)) in self.logits.iter_mut().zip(grads).zip(moments) {
            let squared = if explainer == Explainer::Published { grad * grad } else { shared };
            (*mean, *square) = (0.9 * *mean + 0.1 * grad, 0.999 * *square + 0.001 * squared);
            let spread = (*square / (1.0 - 0.999_f64.powi(step))).sqrt();
            *logit -= LEARNING_RATE * *mean / (1.0 - 0.9_f64.powi(step)) / (spread + 1e-8);
        }
    }
}

/// The search for the edges that explain a model's prediction for one graph.
#[derive(Clone, Copy)]
pub(crate) struct Explanation<'a> {
    pub model: &'a Model,
    pub prepared: &'a PreparedWeights<'a>,
    pub input_graph: &'a InputGraph,
    pub explainer: Explainer,
}

impl Explanation<'_> {
    /// The lines that have a node, the most needed first.
    pub(crate) fn ranking(&self, seed: u64, cancel: &Cancel) -> Result<Vec<u32>> {
        let weights = self.edge_weights(self.start(seed), cancel)?;
        let mut incoming = vec![(0.0, 0.0); self.input_graph.nodes.len()];
        for (edge, weight) in self.input_graph.edges.iter().zip(weights) {
            let (sum, count) = &mut incoming[edge.to as usize];
            (*sum, *count) = (*sum + weight, *count + 1.0);
        }
        let mut lines = BTreeMap::<u32, f64>::new();
        for (node, (sum, count)) in self.input_graph.nodes.iter().zip(incoming) {
            let best = lines.entry(node.line).or_default();
            *best = best.max(sum / f64::max(count, 1.0));
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        Ok(lines.into_iter().map(|(line, _)| line).collect())
    }

    /// The first logits of the edges and of the features.
    fn start(&self, seed: u64) -> [Vec<f64>; 2] {
        let edges = self.input_graph.edges.len();
        let mut stream = seed::stream(seed, &["explainer"]);
        let noise = f64::from(self.explainer == Explainer::Published);
        let mut normal = |count, mean, deviation: f64| {
            let mut draw = || {
                let radius = (-2.0 * (1.0 - stream.random::<f64>()).ln()).sqrt();
                radius * (TAU * stream.random::<f64>()).cos()
            };
            (0..count).map(|_| mean + noise * deviation * draw()).collect()
        };
        [
            normal(edges, 1.0, (2.0 / edges as f64).sqrt()),
            normal(self.model.config.features(), 0.0, 0.1),
        ]
    }

    /// Learns the masks from their initial logits, and returns the weight of each edge.
    pub(crate) fn edge_weights(&self, start: [Vec<f64>; 2], cancel: &Cancel) -> Result<Vec<f64>> {
        let Self { model, prepared, explainer, input_graph } = *self;
        let input_graphs = [input_graph];
        let [edges, features] = start;
        let mut masks = [Mask::new(edges, EDGE_SIZE_COST), Mask::new(features, FEATURE_SIZE_COST)];
        let mut batch = Batch::new(&input_graphs, &model.vectors);
        // What keeps a function safe in the model's eyes is no answer to where its flaw is.
        let vulnerable = explainer != Explainer::Published || {
            let logits = model.network.logits(&mut Tape::frozen(prepared), &batch);
            BinaryLogits::of_each(&logits)[0].probability() > 0.5
        };
        for step in 1..=STEPS {
            if cancel.is_cancelled() {
                return Err(GnnError::Cancelled);
            }
            let mut tape = Tape::frozen(prepared);
            let edges = tape.variable(masks[0].values(1));
            let features = tape.variable(masks[1].values(model.config.features()));
            batch.masks = Some(Masks { edges: edges.clone(), features: features.clone() });
            let logits = model.network.logits(&mut tape, &batch);
            let grads = BinaryLogits::of_each(&logits)[0].grads(vulnerable, 1.0).collect();
            let mut gradients = tape.backward([(&logits, Matrix::new(grads, logits.columns()))]);
            for (mask, variable) in masks.iter_mut().zip([edges, features]) {
                mask.update(&gradients.of(&variable), step, explainer);
            }
        }
        Ok(masks[0].logits.iter().map(|&logit| sigmoid(logit)).collect())
    }
}
