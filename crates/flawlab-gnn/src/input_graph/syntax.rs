//! Devign's graph: every node of the syntax tree.

use flawlab_graph::{EdgeKind, Graph};

use super::{Edge, InputGraph, Node, Numbering};

pub(super) const EDGES: [EdgeKind; 6] = [
    EdgeKind::Ast,
    EdgeKind::Cfg,
    EdgeKind::NextToken,
    EdgeKind::LastRead,
    EdgeKind::LastWrite,
    EdgeKind::ComputedFrom,
];

/// Each node's parent. The root is its own.
pub(super) fn parents(graph: &Graph<'_>) -> Vec<usize> {
    let mut parents = vec![0; graph.nodes.len()];
    let tree = graph.edges.iter().filter(|edge| edge.kind == EdgeKind::Ast);
    tree.for_each(|edge| parents[edge.to] = edge.from);
    parents
}

/// The edges of these `kinds` between nodes that have a number.
pub(super) fn edges(
    graph: &Graph<'_>,
    kinds: &[EdgeKind],
    number: impl Fn(usize) -> Option<u32>,
) -> Vec<Edge> {
    let kept = graph.edges.iter().filter_map(|edge| {
        let kind = kinds.iter().position(|&kind| kind == edge.kind)? as u8;
        Some(Edge { kind, from: number(edge.from)?, to: number(edge.to)? })
    });
    kept.collect()
}

pub(super) fn input_graph(
    graph: &Graph<'_>,
    most: usize,
    numbering: &mut impl Numbering,
) -> InputGraph {
    let mut input_graph = InputGraph { is_cut: graph.nodes.len() > most, ..InputGraph::default() };
    for node in graph.nodes.iter().take(most) {
        let start = input_graph.words.len() as u32;
        input_graph.words.extend(node.token.map(|token| numbering.word(token)));
        let words = start..input_graph.words.len() as u32;
        input_graph.nodes.push(Node { kind: numbering.kind(node.kind), line: node.line, words });
    }
    for (child, &parent) in parents(graph).iter().enumerate().take(most).rev() {
        let end = input_graph.nodes[child].words.end.max(input_graph.nodes[parent].words.end);
        input_graph.nodes[parent].words.end = end;
    }
    input_graph.edges = edges(graph, &EDGES, |node| (node < most).then_some(node as u32));
    input_graph
}
