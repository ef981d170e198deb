//! Graphs of C and C++ functions, made with no headers and no build.
//!
//! `parse` repairs the text until tree-sitter takes it, `flow` turns the tree into steps that read and
//! write variables, and `dependence` draws the edges that follow from those.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod build;
mod dead_code;
mod dependence;
mod dominance;
mod dot;
mod error;
mod flow;
mod graph;
mod limits;
mod parse;
mod program;
mod reaching;
mod statistics;
mod tree;

pub use build::{BUILDER, build};
pub use dead_code::dead_statements;
pub use dot::Dot;
pub use error::GraphError;
pub use flow::{Flow, Step, with_stack};
pub use graph::{Coverage, DominatorTrees, Edge, EdgeKind, Graph, Node};
pub use limits::{DEFAULT_MAX_DEPTH, MAX_SOURCES};
pub use program::Program;
pub use statistics::{GraphCounts, GraphStatistics};
pub use tree::{LOOP_MACRO, OPAQUE, Tree};
