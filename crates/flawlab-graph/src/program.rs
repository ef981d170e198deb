//! The syntax and control flow of a file, for an analysis that follows each branch.

use crate::error::GraphError;
use crate::flow::{Constants, Flow, branching_flow_of};
use crate::parse::parse;
use crate::tree::Tree;

/// The functions of a text of C or C++.
pub struct Program<'a> {
    pub tree: Tree<'a>,
    /// The flow of each child of the tree's root. Unlike a graph's edges, it tells the outcomes of
    /// a condition apart, follows constant conditions, and ends at calls such as `exit`.
    pub flows: Vec<Flow>,
}

impl<'a> Program<'a> {
    /// Parses `source`. A text with no function gives a program with no flows.
    pub fn parse(source: &'a str, max_depth: u32) -> Result<Self, GraphError> {
        let tree = match parse(source, max_depth) {
            Ok(parsed) => parsed.tree,
            Err(GraphError::NoFunction) => {
                return Ok(Self { tree: Tree { source, syntax: Vec::new() }, flows: Vec::new() });
            }
            Err(error) => return Err(error),
        };
        let constants = Constants::of(source);
        let flow = |function| branching_flow_of(&tree, function, &constants);
        let flows = tree.children(0).map(flow).collect();
        Ok(Self { tree, flows })
    }
}
