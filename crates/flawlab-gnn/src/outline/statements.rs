//! The graphs of ReVeal and IVDetect, whose nodes are the steps of control flow.

use std::collections::HashSet;

use flawlab_graph::{EdgeKind, Graph};

use super::syntax::{edges, parents};
use super::words::{is_variable, parts, types};
use super::{Details, Edge, Node, Numbering, Outline, Twig};

const FLOW: [EdgeKind; 3] = [EdgeKind::Cfg, EdgeKind::Data, EdgeKind::Control];
/// Those, then dominance and post-dominance.
pub(super) const FLOW_EDGES: usize = FLOW.len() + 2;
pub(super) const DEPENDENCES: [EdgeKind; 2] = [EdgeKind::Data, EdgeKind::Control];
/// IVDetect's recurrent layers take a step for each word of a statement, and a table of numbers
/// can have a million.
const LONGEST_STATEMENT: usize = 256;

/// The first steps of a graph, each with the syntax that belongs to no other.
struct Statements {
    parents: Vec<usize>,
    /// Each one's step, and then its other nodes.
    members: Vec<Vec<usize>>,
    /// For a step that is kept, its place among them.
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
            owners[id].into_iter().for_each(|owner| members[owner as usize].push(id));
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

/// ReVeal's.
pub(super) fn flow(graph: &Graph<'_>, most: usize, numbering: &mut impl Numbering) -> Outline {
    let statements = Statements::of(graph, most);
    let mut outline = Outline { is_cut: statements.is_cut, ..Outline::default() };
    for members in &statements.members {
        let start = outline.words.len() as u32;
        let tokens = members.iter().filter_map(|&node| graph.nodes[node].token);
        outline.words.extend(tokens.map(|token| numbering.word(token)));
        outline.nodes.push(Node {
            kind: numbering.kind(statements.kind(graph, members[0])),
            line: graph.nodes[members[0]].line,
            words: start..outline.words.len() as u32,
        });
    }
    let number = |node: usize| statements.numbers[node];
    outline.edges = edges(graph, &FLOW, number);
    for (kind, tree) in (FLOW.len() as u8..).zip(graph.dominator_trees()) {
        let edge = |(from, to)| Some(Edge { kind, from: number(from)?, to: number(to)? });
        outline.edges.extend(tree.into_iter().filter_map(edge));
    }
    outline
}

/// IVDetect's. Each dependence joins its two statements both ways, and edges are sorted.
pub(super) fn dependences(
    graph: &Graph<'_>,
    most: usize,
    numbering: &mut impl Numbering,
) -> Outline {
    let statements = Statements::of(graph, most);
    let (parents, types) = (&statements.parents, types(graph, &statements.parents));
    let mut outline = Outline { is_cut: statements.is_cut, ..Outline::default() };
    for all in &statements.members {
        let (members, start) = (&all[..all.len().min(LONGEST_STATEMENT)], outline.words.len());
        let (mut details, mut named) = (Details::default(), HashSet::new());
        outline.is_cut |= members.len() < all.len();
        for &member in members {
            let (first, token) = (outline.words.len(), graph.nodes[member].token);
            let mut words = token.map_or_else(Vec::new, parts);
            let room = start + LONGEST_STATEMENT - first;
            outline.is_cut |= words.len() > room;
            words.truncate(room);
            outline.words.extend(words.iter().map(|word| numbering.word(word)));
            details.tree.push(Twig {
                parent: members.binary_search(&parents[member]).ok().map(|at| at as u32),
                words: first as u32..outline.words.len() as u32,
            });
            if let Some(name) = token
                && is_variable(graph, parents, member)
                && named.insert(name)
            {
                let spelt = types.get(name).into_iter().flatten().flat_map(|token| parts(token));
                details
                    .variables
                    .extend(words.into_iter().chain(spelt).map(|own| numbering.word(&own)));
            }
        }
        for child in (0..members.len()).rev() {
            let Twig { parent, words } = details.tree[child].clone();
            let above = &mut details.tree[parent.unwrap_or(0) as usize].words;
            above.end = above.end.max(words.end);
        }
        outline.is_cut |= details.variables.len() > LONGEST_STATEMENT;
        details.variables.truncate(LONGEST_STATEMENT);
        let words = start as u32..outline.words.len() as u32;
        outline.nodes.push(Node { kind: 0, line: graph.nodes[members[0]].line, words });
        outline.details.push(details);
    }
    let one_way = edges(graph, &DEPENDENCES, |node| statements.numbers[node]);
    let apart = one_way.into_iter().filter(|edge| edge.from != edge.to);
    outline.edges =
        apart.flat_map(|own| [own, Edge { from: own.to, to: own.from, ..own }]).collect();
    outline.edges.sort_unstable();
    outline.edges.dedup();
    outline
}
