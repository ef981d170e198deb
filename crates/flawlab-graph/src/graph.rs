//! What a graph holds.

use serde::Serialize;
use strum::IntoStaticStr;

use crate::dominance::{Dominance, reversed};

/// The kind of the last child of every function, where its control flow ends.
pub(crate) const EXIT: &str = "exit";

/// The syntax, control flow and dependences of the functions in one text.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Graph<'a> {
    /// The version of the builder that made it.
    pub builder: u32,
    pub coverage: Coverage,
    /// The nodes are in source order, each before its children.
    pub nodes: Vec<Node<'a>>,
    pub edges: Vec<Edge>,
}

/// A node of the syntax tree.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Node<'a> {
    pub id: usize,
    /// What it is in tree-sitter's words, such as `if_statement`.
    pub kind: &'static str,
    /// The one-based line on which it starts.
    pub line: u32,
    /// Whether control flow passes through it.
    pub step: bool,
    /// A leaf's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<&'a str>,
    /// All the source under it, from byte `start` on.
    #[serde(skip)]
    pub text: &'a str,
    #[serde(skip)]
    pub start: usize,
}

/// An edge between the nodes with two ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edge {
    pub kind: EdgeKind,
    pub from: usize,
    pub to: usize,
}

/// What an edge stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EdgeKind {
    /// From parent to child.
    Ast,
    /// From a leaf to the next.
    NextToken,
    /// From a step to one that can follow it.
    Cfg,
    /// From a step that writes a variable to one that can read that value.
    Data,
    /// From a condition to a step that it decides on.
    Control,
    /// From a variable's leaf to where it can last have been read.
    LastRead,
    /// From a variable's leaf to where it can last have been written.
    LastWrite,
    /// From an assigned variable to each variable in its value.
    ComputedFrom,
}

impl EdgeKind {
    pub const ALL: [Self; 8] = [
        Self::Ast,
        Self::NextToken,
        Self::Cfg,
        Self::Data,
        Self::Control,
        Self::LastRead,
        Self::LastWrite,
        Self::ComputedFrom,
    ];

    /// Its name in JSON and on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How much of the functions a graph stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub tokens: usize,
    /// The number of tokens that were parsed: not dropped, not in an opaque statement and not in an
    /// error.
    pub understood: usize,
    /// The number of statements and conditions, counted from the tokens and not from the tree.
    pub statements: usize,
    /// How many of those have a step of their own.
    pub placed: usize,
    /// Whether [`crate::MAX_SOURCES`] left edges out.
    pub capped: bool,
}

/// The dominator and post-dominator trees of a graph's steps. Each edge is the id of a step, and then
/// that of a step which it immediately dominates.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DominatorTrees {
    pub dominators: Vec<(usize, usize)>,
    pub post_dominators: Vec<(usize, usize)>,
}

impl Graph<'_> {
    /// Computes both trees from the control flow, so the graph must still have its [`EdgeKind::Cfg`] edges.
    pub fn dominator_trees(&self) -> DominatorTrees {
        let steps = Vec::from_iter(self.nodes.iter().filter(|node| node.step).map(|node| node.id));
        let index_of = |node: usize| steps.partition_point(|&step| step < node);
        let mut successors = vec![Vec::new(); steps.len()];
        for edge in self.edges.iter().filter(|edge| edge.kind == EdgeKind::Cfg) {
            successors[index_of(edge.from)].push(index_of(edge.to));
        }
        let mut trees = DominatorTrees::default();
        let mut entry = 0;
        for exit in (0..steps.len()).filter(|&at| self.nodes[steps[at]].kind == EXIT) {
            // Each function's steps are numbered from its entry.
            let renumber = |targets: &Vec<usize>| targets.iter().map(|to| to - entry).collect();
            let flow: Vec<Vec<usize>> = successors[entry..=exit].iter().map(renumber).collect();
            let ids = &steps[entry..=exit];
            let backwards = Dominance::new(reversed(&flow), exit - entry);
            trees.post_dominators.extend(tree_edges(&backwards, ids));
            trees.dominators.extend(tree_edges(&Dominance::new(flow, 0), ids));
            entry = exit + 1;
        }
        trees
    }

    /// Keeps the edges of these kinds, and the nodes that they join. Ids stay as they are.
    pub fn keep(&mut self, kinds: &[EdgeKind]) {
        self.edges.retain(|edge| kinds.contains(&edge.kind));
        let mut joined: Vec<_> = self.edges.iter().flat_map(|edge| [edge.from, edge.to]).collect();
        joined.sort_unstable();
        self.nodes.retain(|node| joined.binary_search(&node.id).is_ok());
    }
}

fn tree_edges(dominance: &Dominance, ids: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    let parents = dominance.children.iter().enumerate();
    parents.flat_map(move |(parent, children)| {
        children.iter().map(move |&child| (ids[parent], ids[child]))
    })
}
