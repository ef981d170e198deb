//! The part of a code graph that an architecture reads.

mod statements;
mod syntax;
mod words;

use std::ops::Range;

use flawlab_core::seed;
use flawlab_core::trained::Method;
use flawlab_graph::{DEFAULT_MAX_DEPTH, GraphError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    Devign,
    Reveal,
    IvDetect,
}

impl Architecture {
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

/// Gives the numbers of words and of kinds of nodes.
pub(crate) trait Numbering {
    fn word(&mut self, word: &str) -> u32;
    fn kind(&mut self, kind: &str) -> u32;
}

#[derive(Debug, Clone, Default)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Outline {
    /// Tokens, or for IVDetect their parts.
    pub words: Vec<u32>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// For IVDetect, one for each node.
    pub details: Vec<Details>,
    /// Whether a limit left something out.
    pub is_cut: bool,
}

#[derive(Debug, Clone)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Node {
    pub kind: u32,
    pub line: u32,
    pub words: Range<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Edge {
    /// Numbered within the architecture's own kinds.
    pub kind: u8,
    pub to: u32,
    pub from: u32,
}

#[derive(Debug, Clone, Default)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Details {
    /// The words of each variable's name, and of its declared type.
    pub variables: Vec<u32>,
    /// The statement's syntax, each node after its parent.
    pub tree: Vec<Twig>,
}

#[derive(Debug, Clone)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub(crate) struct Twig {
    pub parent: Option<u32>,
    pub words: Range<u32>,
}

impl Outline {
    /// Has a node at least, and keeps the first `most_nodes`.
    pub(crate) fn of(
        code: &str,
        architecture: Architecture,
        most_nodes: u32,
        numbering: &mut impl Numbering,
    ) -> Result<Self, GraphError> {
        let (graph, most) = (flawlab_graph::build(code, DEFAULT_MAX_DEPTH)?, most_nodes as usize);
        let outline = match architecture {
            Architecture::Devign => syntax::outline(&graph, most, numbering),
            Architecture::Reveal => statements::flow(&graph, most, numbering),
            Architecture::IvDetect => statements::dependences(&graph, most, numbering),
        };
        if outline.nodes.is_empty() { Err(GraphError::NoFunction) } else { Ok(outline) }
    }

    /// Equal for two functions that a network cannot tell apart.
    pub(crate) fn hash(&self) -> String {
        let nodes = Vec::from_iter(self.nodes.iter().map(|node| (node.kind, &node.words)));
        seed::short_hash(&format!("{:?}", (&self.words, nodes, &self.edges, &self.details)))
    }

    pub(crate) fn words_in(&self, range: &Range<u32>) -> &[u32] {
        &self.words[range.start as usize..range.end as usize]
    }
}
