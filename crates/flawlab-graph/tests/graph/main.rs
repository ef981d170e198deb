//! Graphs, compared by the lines that their edges join.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod brute_force;
mod edges;
mod recovery;

use std::collections::BTreeSet;

use flawlab_graph::{DEFAULT_MAX_DEPTH, EdgeKind, Graph, GraphError};
use flawlab_lang::{Language, Source};

fn build(text: &str) -> Result<Graph<'_>, GraphError> {
    flawlab_graph::build(Source::new(text, Language::C), DEFAULT_MAX_DEPTH)
}

fn graph(source: &str) -> Graph<'_> {
    build(source).unwrap_or_else(|cause| panic!("{cause}:\n{source}"))
}

fn line_pairs(graph: &Graph<'_>, kind: EdgeKind) -> BTreeSet<(u32, u32)> {
    let edges = graph.edges.iter().filter(|edge| edge.kind == kind);
    edges.map(|edge| (graph.nodes[edge.from].line, graph.nodes[edge.to].line)).collect()
}

/// The pairs of lines that edges of this kind join, written as in `1>2 1>3`.
fn lines(graph: &Graph<'_>, kind: EdgeKind) -> String {
    let pairs = line_pairs(graph, kind).into_iter().map(|(from, to)| format!("{from}>{to}"));
    pairs.collect::<Vec<_>>().join(" ")
}
