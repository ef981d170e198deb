//! Each layer and each network beside PyTorch, by `scripts/make_graph_fixtures.py`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use flawlab_core::Cancel;
use flawlab_core::fine_tuned::Explainer;
use flawlab_kernels::{Kernels, Matrix};
use serde::Deserialize;

use crate::explain::Explanation;
use crate::input_graph::{Architecture, InputGraph};
use crate::layers::{Convolution, GatedGraph, GraphConvolution, Gru, TreeLstm};
use crate::lexicon::StoredLexicon;
use crate::model::Model;
use crate::networks::{Batch, Masks, Network, NetworkConfig};
use crate::tape::{Tape, Value};
use crate::training::triplet_loss;
use crate::weights::{Layout, PreparedWeights};

const WIDTH: usize = 6;

#[derive(Deserialize)]
struct Fixture {
    graphs: BTreeMap<String, Vec<InputGraph>>,
    sequences: Vec<Vec<usize>>,
    cases: BTreeMap<String, Case>,
}

#[derive(Deserialize)]
struct Case {
    output: Vec<f32>,
    gradients: BTreeMap<String, Vec<f32>>,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../tests/fixtures/pytorch.json")).unwrap()
});

fn waves(name: &str, [rows, columns]: [usize; 2], mean: f64) -> Matrix {
    let phase: f64 = name.bytes().map(f64::from).sum();
    let value = |at: usize| (mean + 0.6 * (phase + 0.37 * (at * at) as f64).sin()) as f32;
    Matrix::new((0..rows * columns).map(value).collect(), columns)
}

fn weights(layout: &Layout) -> Vec<Matrix> {
    layout.tensors.iter().map(|tensor| waves(&tensor.name, tensor.shape, 0.0)).collect()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], what: &str) {
    let largest = expected.iter().fold(0.0_f32, |most, value| most.max(value.abs()));
    assert!(found.len() == expected.len() && largest > 0.0, "{what}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < 3e-4 * largest, "{what}: {found} for {expected}");
    }
}

fn config(architecture: Architecture) -> NetworkConfig {
    NetworkConfig { architecture, width: WIDTH, dropout: Some(0.0) }
}

fn graphs(architecture: Architecture) -> &'static [InputGraph] {
    &FIXTURE.graphs[&format!("{architecture:?}").to_lowercase()]
}

/// `run` gets the batch with its masks, and an input with a row for each node.
fn check<L>(
    name: &str,
    architecture: Architecture,
    make: impl FnOnce(&mut Layout) -> L,
    run: impl Fn(&L, &mut Tape<'_>, &Batch<'_>, &Value) -> Value,
) {
    let (case, mut layout) = (&FIXTURE.cases[name], Layout::default());
    let layer = make(&mut layout);
    let input_graphs = Vec::from_iter(graphs(architecture));
    let weights = weights(&layout);
    let vectors = waves("vectors", [9, config(architecture).vector_size()], 0.0);
    for kernels in Kernels::to_test() {
        let prepared = PreparedWeights::new(kernels, &weights);
        let mut batch = Batch::new(&input_graphs, &vectors);
        let mut tape = Tape::training(&prepared, 0);
        let inputs = [
            ("x", [batch.graphs[1].end, WIDTH], 0.0),
            ("edges", [batch.edges.len(), 1], 1.0),
            ("features", [1, WIDTH], 1.0),
        ];
        let inputs =
            inputs.map(|(name, shape, mean)| (name, tape.variable(waves(name, shape, mean))));
        let [(_, x), (_, edges), (_, features)] = &inputs;
        batch.masks = Some(Masks { edges: edges.clone(), features: features.clone() });
        let output = run(&layer, &mut tape, &batch, x);
        assert_close(output.matrix.values(), &case.output, name);

        let mut gradients =
            tape.backward([(&output, waves("slope", [output.rows(), output.columns()], 0.0))]);
        let mut found = BTreeMap::from(inputs.map(|(name, input)| (name, gradients.of(&input))));
        let of_weights = layout.tensors.iter().zip(gradients.of_weights);
        found.extend(of_weights.filter_map(|(tensor, gradient)| Some((&*tensor.name, gradient?))));
        found.retain(|_, gradient| gradient.values().iter().any(|&grad| grad != 0.0));
        assert!(found.keys().eq(case.gradients.keys()), "{:?}", found.keys());
        for (part, expected) in &case.gradients {
            assert_close(found[&**part].values(), expected, &format!("{name}, {part}"));
        }
    }
}

const ANY: Architecture = Architecture::IvDetect;

#[test]
fn the_gated_graph_layer() {
    check(
        "gated graph",
        ANY,
        |layout| GatedGraph::new(layout, 2, WIDTH, 3),
        |layer, tape, batch, x| {
            let narrow = tape.columns(x, 0..4);
            layer.apply(tape, &narrow, &batch.edges, batch.edge_weights())
        },
    );
}

#[test]
fn the_graph_convolution() {
    let make = |layout: &mut Layout| GraphConvolution::new(layout, "layer", WIDTH, 5);
    check("graph convolution", ANY, make, |layer, tape, batch, x| {
        layer.apply(tape, x, &batch.edges, batch.edge_weights())
    });
}

#[test]
fn the_convolution_along_the_nodes() {
    let make = |layout: &mut Layout| Convolution::new(layout, "layer", WIDTH);
    check("convolution", ANY, make, |layer, tape, batch, x| {
        let (output, _) = layer.apply(tape, x, &batch.graphs);
        output
    });
}

#[test]
fn the_tree_lstm() {
    let make = |layout: &mut Layout| TreeLstm::new(layout, "syntax", WIDTH, WIDTH);
    check("tree", ANY, make, |layer, tape, batch, _| {
        layer.read(tape, batch.forest(), |tape, inputs| batch.input(tape, inputs))
    });
}

#[test]
fn the_gru_over_sequences_of_any_length() {
    let make = |layout: &mut Layout| Gru::new(layout, "gru", WIDTH, WIDTH);
    check("sequences", ANY, make, |layer, tape, _, x| layer.read(tape, x, &FIXTURE.sequences));
}

#[test]
fn each_whole_network() {
    use Architecture::{Devign, IvDetect, Reveal};
    for (name, architecture) in
        [("devign", Devign), ("reveal", Reveal), ("second stage", Reveal), ("ivdetect", IvDetect)]
    {
        let make = |layout: &mut Layout| {
            let mut network = Network::new(layout, config(architecture));
            if let Network::Reveal(reveal) = &mut network {
                reveal.has_second_stage = name == "second stage";
            }
            network
        };
        check(name, architecture, make, |network, tape, batch, _| network.logits(tape, batch));
    }
}

#[test]
fn the_triplet_loss() {
    let ((loss, gradient), case) =
        (triplet_loss(&waves("x", [12, WIDTH], 0.0)), &FIXTURE.cases["triplets"]);
    assert_close(&[loss as f32], &case.output, "the loss");
    assert_close(gradient.values(), &case.gradients["x"], "its gradient");
}

#[test]
fn the_published_explainer() {
    let lexicon = StoredLexicon { words: vec![], kinds: vec![] };
    let vectors = waves("vectors", [9, 3], 0.0);
    let mut model = Model::untrained(config(Architecture::Reveal), lexicon.into(), vectors, 0);
    model.weights = weights(&model.layout);
    let input_graph = &graphs(Architecture::Reveal)[0];
    let start =
        [waves("edges", [input_graph.edges.len(), 1], 1.0), waves("features", [1, WIDTH], 0.0)];
    let start = start.map(|logits| logits.values().iter().map(|&logit| f64::from(logit)).collect());
    let explanation = Explanation {
        model: &model,
        prepared: &model.prepared(),
        input_graph,
        explainer: Explainer::Published,
    };
    let found = explanation.edge_weights(start, &Cancel::default()).unwrap();
    let found = Vec::from_iter(found.into_iter().map(|weight| weight as f32));
    assert_close(&found, &FIXTURE.cases["explainer"].output, "the weights");
}
