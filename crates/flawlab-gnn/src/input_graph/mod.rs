//! The part of a code graph that an architecture reads.

mod statements;
mod syntax;
mod words;

use std::fmt;
use std::ops::Range;

use flawlab_core::seed;
use flawlab_graph::{DEFAULT_MAX_DEPTH, GraphError};
use flawlab_run::trained::Method;

/// The graph networks that flawlab has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    Devign,
    Reveal,
    IvDetect,
}

impl Architecture {
    /// The architecture that `method` trains, if it trains a graph network.
    pub fn of(method: Method) -> Option<Self> {
        match method {
            Method::Devign => Some(Self::Devign),
            Method::Reveal => Some(Self::Reveal),
            Method::IvDetect => Some(Self::IvDetect),
            Method::Full | Method::Lora | Method::LineVul | Method::Svuld => None,
        }
    }

    /// What `--max-input` counts.
    pub fn unit(self) -> &'static str {
        if self == Self::Devign { "syntax nodes" } else { "statements" }
    }

    pub(crate) fn edge_kinds(self) -> usize {
        match self {
            Self::Devign => syntax::EDGES.len(),
            Self::Reveal => statements::FLOW_EDGES,
            Self::IvDetect => statements::DEPENDENCES.len(),
        }
    }
}

/// Gives the ids of words and of node kinds.
pub(crate) trait Numbering {
    fn word(&mut self, word: &str) -> u32;
    fn kind(&mut self, kind: &str) -> u32;
}

/// A function as a network reads it.
#[derive(Debug, Clone, Default)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct InputGraph {
    /// The ids of its tokens, or for IVDetect of their parts.
    pub words: Vec<u32>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// For IVDetect, further features of each node. It is empty for the others.
    pub details: Vec<Details>,
    /// Whether a limit left something out.
    pub is_cut: bool,
}

/// A node, with its kind, its line, and its range in [`InputGraph::words`].
#[derive(Debug, Clone)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Node {
    pub kind: u32,
    pub line: u32,
    pub words: Range<u32>,
}

/// A directed edge between two nodes, by their indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Edge {
    /// The index among the architecture's kinds of edge.
    pub kind: u8,
    pub to: u32,
    pub from: u32,
}

/// What IVDetect reads of a statement besides its words.
#[derive(Debug, Clone, Default)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Details {
    /// The words of each variable's name, and of its declared type.
    pub variables: Vec<u32>,
    /// The statement's syntax, each node after its parent.
    pub tree: Vec<TreeNode>,
}

/// A node in the syntax tree of one statement.
#[derive(Clone)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct TreeNode {
    pub parent: Option<u32>,
    pub words: Range<u32>,
}

/// The name here is part of what [`InputGraph::hash`] hashes.
impl fmt::Debug for TreeNode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Twig").field("parent", &self.parent).field("words", &self.words).finish()
    }
}

impl InputGraph {
    /// Builds the graph of `code`, and keeps its first `most_nodes` nodes. The result has at least
    /// one.
    pub(crate) fn of(
        code: &str,
        architecture: Architecture,
        most_nodes: u32,
        numbering: &mut impl Numbering,
    ) -> Result<Self, GraphError> {
        // Callers refuse other languages, and the builder tries both grammars whichever it is told.
        let graph = flawlab_graph::build(
            flawlab_lang::Source::new(code, flawlab_lang::Language::C),
            DEFAULT_MAX_DEPTH,
        )?;
        let most = most_nodes as usize;
        let input_graph = match architecture {
            Architecture::Devign => syntax::input_graph(&graph, most, numbering),
            Architecture::Reveal => statements::flow(&graph, most, numbering),
            Architecture::IvDetect => statements::dependences(&graph, most, numbering),
        };
        if input_graph.nodes.is_empty() { Err(GraphError::NoFunction) } else { Ok(input_graph) }
    }

    /// A hash that is equal for two functions that a network cannot tell apart.
    ///
    /// It is stored with answers and seeds GNNExplainer, so the `Debug` text of edges and details
    /// is a stored format. A test pins it.
    pub(crate) fn hash(&self) -> String {
        let nodes = Vec::from_iter(self.nodes.iter().map(|node| (node.kind, &node.words)));
        seed::short_hash(&format!("{:?}", (&self.words, nodes, &self.edges, &self.details)))
    }

    pub(crate) fn words_in(&self, range: &Range<u32>) -> &[u32] {
        &self.words[range.start as usize..range.end as usize]
    }
}
