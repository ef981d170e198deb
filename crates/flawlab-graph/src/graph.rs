//! What a graph holds.

use serde::{Serialize, Serializer};

use crate::dominance::{Dominance, reversed};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Graph<'a> {
    pub builder: u32,
    pub coverage: Coverage,
    /// In source order, each before its children.
    pub nodes: Vec<Node<'a>>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Node<'a> {
    pub id: usize,
    pub kind: &'static str,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edge {
    pub kind: EdgeKind,
    pub from: usize,
    pub to: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

    pub fn name(self) -> &'static str {
        match self {
            Self::Ast => "ast",
            Self::NextToken => "next_token",
            Self::Cfg => "cfg",
            Self::Data => "data",
            Self::Control => "control",
            Self::LastRead => "last_read",
            Self::LastWrite => "last_write",
            Self::ComputedFrom => "computed_from",
        }
    }
}

impl Serialize for EdgeKind {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name())
    }
}

/// How much of the functions a graph stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub tokens: usize,
    /// The tokens that were parsed: not dropped, not in an opaque statement and not in an error.
    pub understood: usize,
    /// Statements and conditions, counted from the tokens and not from the tree.
    pub statements: usize,
    /// Those that have a step of their own.
    pub placed: usize,
    /// Whether [`crate::MAX_SOURCES`] left edges out.
    pub capped: bool,
}

impl Graph<'_> {
    /// Each step after the one that immediately dominates it; and the same for post-dominance. It
    /// needs all the edges that the graph was built with.
    pub fn dominator_trees(&self) -> [Vec<(usize, usize)>; 2] {
        let steps = Vec::from_iter(self.nodes.iter().filter(|node| node.step).map(|node| node.id));
        let place = |node: usize| steps.partition_point(|&step| step < node);
        let mut successors = vec![Vec::new(); steps.len()];
        for edge in self.edges.iter().filter(|edge| edge.kind == EdgeKind::Cfg) {
            successors[place(edge.from)].push(place(edge.to));
        }
        let (mut trees, mut entry) = ([Vec::new(), Vec::new()], 0);
        for exit in (0..steps.len()).filter(|&at| self.nodes[steps[at]].kind == crate::tree::EXIT) {
            let within = |targets: &Vec<usize>| targets.iter().map(|to| to - entry).collect();
            let own: Vec<Vec<usize>> = successors[entry..=exit].iter().map(within).collect();
            let backwards = Dominance::new(reversed(&own), exit - entry);
            for (tree, found) in trees.iter_mut().zip([Dominance::new(own, 0), backwards]) {
                for (from, below) in found.children.iter().enumerate() {
                    tree.extend(below.iter().map(|to| (steps[entry + from], steps[entry + to])));
                }
            }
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
