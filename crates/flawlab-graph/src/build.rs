//! From source text to a graph.

use flawlab_lang::Source;
use flawlab_lang::c::Dialect;

use crate::dependence;
use crate::error::GraphError;
use crate::flow::flow_of;
use crate::graph::Graph;
use crate::parse::{Parsed, parse};

/// The version of the graph builder. It is raised whenever the same text gives another graph.
pub const BUILDER: u32 = 1;

/// One graph for all the functions in `source`. Only the edges of the syntax tree leave a function.
///
/// The language must be C or C++. Which of the two makes no difference, because each function gets
/// the grammar that parses it best.
pub fn build(source: Source<'_>, max_depth: u32) -> Result<Graph<'_>, GraphError> {
    if Dialect::of(source.language).is_none() {
        return Err(GraphError::UnsupportedLanguage(source.language));
    }
    let Parsed { tree, statements, mut coverage } = parse(source.text, max_depth)?;
    let mut nodes = tree.nodes();
    let mut edges = tree.edges();
    for function in tree.children(0) {
        let flow = flow_of(&tree, function, None);
        for step in &flow.steps {
            nodes[step.node].step = true;
        }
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
