//! Each layer and each network beside PyTorch, by `scripts/make_graph_fixtures.py`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use flawlab_core::Cancel;
use flawlab_core::trained::Explainer;
use flawlab_kernels::{Kernels, Matrix};
use serde::Deserialize;

use crate::explain::Explanation;
use crate::layers::{Convolution, GatedGraph, GraphConvolution, Gru, TreeLstm};
use crate::learn::triplet_loss;
use crate::lexicon::Lists;
use crate::model::Model;
use crate::networks::{Batch, Design, Masks, Network};
use crate::outline::{Architecture, Outline};
use crate::tape::{Tape, Value};
use crate::weights::{Layout, Ready};

const WIDTH: usize = 6;

#[derive(Deserialize)]
struct Fixture {
    graphs: BTreeMap<String, Vec<Outline>>,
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
    let largest = expected.iter().fold(0.0_f32, |most, own| most.max(own.abs()));
    assert!(found.len() == expected.len() && largest > 0.0, "{what}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < 3e-4 * largest, "{what}: {found} for {expected}");
    }
}

fn design(architecture: Architecture) -> Design {
    Design { architecture, width: WIDTH, dropout: Some(0.0) }
}

fn graphs(architecture: Architecture) -> &'static [Outline] {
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
    let (layer, outlines) = (make(&mut layout), Vec::from_iter(graphs(architecture)));
    let (weights, vectors) =
        (weights(&layout), waves("vectors", [9, design(architecture).vector_size()], 0.0));
    for kernels in Kernels::to_test() {
        let (ready, mut batch) = (Ready::new(kernels, &weights), Batch::new(&outlines, &vectors));
        let mut tape = Tape::learning(&ready, 0);
        let inputs = [
            ("x", [batch.graphs[1].end, WIDTH], 0.0),
            ("edges", [batch.edges.len(), 1], 1.0),
            ("features", [1, WIDTH], 1.0),
        ];
        let inputs =
            inputs.map(|(name, shape, mean)| (name, tape.variable(waves(name, shape, mean))));
        batch.masks = Some(Masks { edges: inputs[1].1.clone(), features: inputs[2].1.clone() });
        let output = run(&layer, &mut tape, &batch, &inputs[0].1);
        assert_close(output.matrix.values(), &case.output, name);

        let mut gradients =
            tape.backward([(&output, waves("slope", [output.rows(), output.columns()], 0.0))]);
        let mut found = BTreeMap::from(inputs.map(|(name, input)| (name, gradients.of(&input))));
        let of_weights = layout.tensors.iter().zip(gradients.of_weights);
        found.extend(of_weights.filter_map(|(tensor, own)| Some((&*tensor.name, own?))));
        found.retain(|_, own| own.values().iter().any(|&slope| slope != 0.0));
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
    check("convolution", ANY, make, |layer, tape, batch, x| layer.apply(tape, x, &batch.graphs).0);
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
            let mut network = Network::new(layout, design(architecture));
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
    let (lexicon, vectors) =
        (Lists { words: vec![], kinds: vec![] }, waves("vectors", [9, 3], 0.0));
    let mut model = Model::untrained(design(Architecture::Reveal), lexicon.into(), vectors, 0);
    model.weights = weights(&model.layout);
    let outline = &graphs(Architecture::Reveal)[0];
    let start = [waves("edges", [outline.edges.len(), 1], 1.0), waves("features", [1, WIDTH], 0.0)];
    let start = start.map(|own| own.values().iter().map(|&logit| f64::from(logit)).collect());
    let explanation = Explanation {
        model: &model,
        ready: &model.ready(),
        outline,
        explainer: Explainer::Published,
    };
    let found = explanation.edge_weights(start, &Cancel::default()).unwrap();
    let found = Vec::from_iter(found.into_iter().map(|weight| weight as f32));
    assert_close(&found, &FIXTURE.cases["explainer"].output, "the weights");
}
