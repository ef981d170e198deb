//! Graphs of C and C++ functions, made with no headers and no build.
//!
//! `parse` mends the text until tree-sitter takes it, `flow` turns the tree into steps that read and
//! write variables, and `dependence` draws the edges that follow from those.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod census;
mod dead_code;
mod dependence;
mod dominance;
mod dot;
mod flow;
mod graph;
mod parse;
mod reaching;
mod tree;

pub use census::Census;
pub use dead_code::dead_statements;
pub use dot::Dot;
pub use graph::{Coverage, Edge, EdgeKind, Graph, Node};

use crate::flow::Flow;

/// Raised whenever the same text gives another graph.
pub const BUILDER: u32 = 1;
pub const DEFAULT_MAX_DEPTH: u32 = 4096;
/// The most sources that one use or one step gets. Without a limit, a long function can have edges in
/// the square of its length.
pub const MAX_SOURCES: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    #[error("no function with a body was found")]
    NoFunction,
    #[error("less than half of the code could be parsed")]
    NotUnderstood,
    #[error("the syntax is nested more than {0} levels deep (--max-depth)")]
    TooDeep(u32),
    #[error("tree-sitter gave no tree")]
    Parser,
}

fn understood(source: &str, max_depth: u32) -> Result<parse::Parsed<'_>, GraphError> {
    let parsed = parse::parse(source, max_depth)?;
    match 2 * parsed.coverage.understood < parsed.coverage.tokens {
        true => Err(GraphError::NotUnderstood),
        false => Ok(parsed),
    }
}

/// One graph for all the functions in `source`. No edge but those of the syntax tree leaves a function.
pub fn build(source: &str, max_depth: u32) -> Result<Graph<'_>, GraphError> {
    let parse::Parsed { tree, statements, mut coverage } = understood(source, max_depth)?;
    let mut nodes = tree.nodes();
    let mut edges = tree.edges();
    for function in tree.children(0) {
        let flow = Flow::of(&tree, function);
        flow.steps.iter().for_each(|step| nodes[step.node].step = true);
        coverage.capped |= !dependence::add_edges(&tree, &flow, &nodes, &mut edges);
    }
    edges.sort_unstable();
    edges.dedup();

    let mut starts: Vec<_> = nodes.iter().filter(|node| node.step).map(|node| node.start).collect();
    starts.sort_unstable();
    let steps_before = |offset: usize| starts.partition_point(|&start| start < offset);
    coverage.placed =
        statements.iter().filter(|span| steps_before(span.start) < steps_before(span.end)).count();
    Ok(Graph { builder: BUILDER, coverage, nodes, edges })
}
