//! The graphs of ReVeal and IVDetect, whose nodes are the steps of control flow.

use std::collections::HashSet;

use flawlab_graph::{EdgeKind, Graph};

use super::syntax::{edges, parents};
use super::words::{is_variable, parts, types};
use super::{Details, Edge, InputGraph, Node, Numbering, TreeNode};

const FLOW: [EdgeKind; 3] = [EdgeKind::Cfg, EdgeKind::Data, EdgeKind::Control];
/// ReVeal's kinds of edge are those above, then dominance and post-dominance.
pub(super) const FLOW_EDGES: usize = FLOW.len() + 2;
pub(super) const DEPENDENCES: [EdgeKind; 2] = [EdgeKind::Data, EdgeKind::Control];
/// The most words that are read of a statement. IVDetect's recurrent layers take a step for each,
/// and a table of numbers can have a million.
const LONGEST_STATEMENT: usize = 256;

/// The first steps of a graph, each with the syntax that belongs to no other.
struct Statements {
    parents: Vec<usize>,
    /// The nodes of each statement, starting with its step.
    members: Vec<Vec<usize>>,
    /// For each node that is a kept step, the index of its statement.
    numbers: Vec<Option<u32>>,
    is_cut: bool,
}

impl Statements {
    fn of(graph: &Graph<'_>, most: usize) -> Self {
        let (parents, count) = (parents(graph), graph.nodes.len());
        let mut holds_steps = vec![false; count];
        for node in graph.nodes.iter().rev() {
            holds_steps[parents[node.id]] |= node.step || holds_steps[node.id];
        }
        let (mut members, mut numbers, mut is_cut) = (Vec::new(), vec![None; count], false);
        let mut owners: Vec<Option<u32>> = vec![None; count];
        for (id, node) in graph.nodes.iter().enumerate() {
            if node.step && members.len() == most {
                is_cut = true;
            } else if node.step {
                numbers[id] = Some(members.len() as u32);
                owners[id] = numbers[id];
                members.push(Vec::new());
            } else if !(holds_steps[id] && node.kind.ends_with("_statement")) {
                // So a function's body is no part of its entry, nor an `if` of the `case` above it.
                owners[id] = owners[parents[id]];
            }
            if let Some(owner) = owners[id] {
                members[owner as usize].push(id);
            }
        }
        Self { parents, members, numbers, is_cut }
    }

    /// A condition has the kind of its statement, which says more than that of its expression.
    fn kind(&self, graph: &Graph<'_>, step: usize) -> &'static str {
        let is_statement = |kind: &str| {
            ["statement", "declaration", "definition", "loop", "loop_macro", "opaque", "exit"]
                .iter()
                .any(|ending| kind.ends_with(ending))
        };
        let upwards =
            std::iter::successors(Some(step), |&node| (node > 0).then(|| self.parents[node]));
        let mut kinds = upwards.map(|node| graph.nodes[node].kind);
        kinds.find(|kind| is_statement(kind)).unwrap_or(graph.nodes[step].kind)
    }
}

/// Builds ReVeal's graph.
pub(super) fn flow(graph: &Graph<'_>, most: usize, numbering: &mut impl Numbering) -> InputGraph {
    let statements = Statements::of(graph, most);
    let mut input_graph = InputGraph { is_cut: statements.is_cut, ..InputGraph::default() };
    for members in &statements.members {
        let start = input_graph.words.len() as u32;
        let tokens = members.iter().filter_map(|&node| graph.nodes[node].token);
        input_graph.words.extend(tokens.map(|token| numbering.word(token)));
        input_graph.nodes.push(Node {
            kind: numbering.kind(statements.kind(graph, members[0])),
            line: graph.nodes[members[0]].line,
            words: start..input_graph.words.len() as u32,
        });
    }
    let number = |node: usize| statements.numbers[node];
    input_graph.edges = edges(graph, &FLOW, number);
    let trees = graph.dominator_trees();
    for (kind, tree) in (FLOW.len() as u8..).zip([trees.dominators, trees.post_dominators]) {
        let edge = |(from, to)| Some(Edge { kind, from: number(from)?, to: number(to)? });
        input_graph.edges.extend(tree.into_iter().filter_map(edge));
    }
    input_graph
}

/// Builds IVDetect's graph. Each dependence joins its two statements both ways, and the edges are
/// sorted.
pub(super) fn dependences(
    graph: &Graph<'_>,
    most: usize,
    numbering: &mut impl Numbering,
) -> InputGraph {
    let statements = Statements::of(graph, most);
    let parents = &statements.parents;
    let types = types(graph, &statements.parents);
    let mut input_graph = InputGraph { is_cut: statements.is_cut, ..InputGraph::default() };
    for all in &statements.members {
        let members = &all[..all.len().min(LONGEST_STATEMENT)];
        let start = input_graph.words.len();
        let (mut details, mut named) = (Details::default(), HashSet::new());
        input_graph.is_cut |= members.len() < all.len();
        for &member in members {
            let first = input_graph.words.len();
            let token = graph.nodes[member].token;
            let mut words = token.map_or_else(Vec::new, parts);
            let room = start + LONGEST_STATEMENT - first;
            input_graph.is_cut |= words.len() > room;
            words.truncate(room);
            input_graph.words.extend(words.iter().map(|word| numbering.word(word)));
            details.tree.push(TreeNode {
                parent: members.binary_search(&parents[member]).ok().map(|at| at as u32),
                words: first as u32..input_graph.words.len() as u32,
            });
            if let Some(name) = token
                && is_variable(graph, parents, member)
                && named.insert(name)
            {
                let spelt = types.get(name).into_iter().flatten().flat_map(|token| parts(token));
                details
                    .variables
                    .extend(words.into_iter().chain(spelt).map(|word| numbering.word(&word)));
            }
        }
        for child in (0..members.len()).rev() {
            let TreeNode { parent, words } = details.tree[child].clone();
            let above = &mut details.tree[parent.unwrap_or(0) as usize].words;
            above.end = above.end.max(words.end);
        }
        input_graph.is_cut |= details.variables.len() > LONGEST_STATEMENT;
        details.variables.truncate(LONGEST_STATEMENT);
        let words = start as u32..input_graph.words.len() as u32;
        input_graph.nodes.push(Node { kind: 0, line: graph.nodes[members[0]].line, words });
        input_graph.details.push(details);
    }
    let one_way = edges(graph, &DEPENDENCES, |node| statements.numbers[node]);
    let apart = one_way.into_iter().filter(|edge| edge.from != edge.to);
    input_graph.edges =
        apart.flat_map(|edge| [edge, Edge { from: edge.to, to: edge.from, ..edge }]).collect();
    input_graph.edges.sort_unstable();
    input_graph.edges.dedup();
    input_graph
}
