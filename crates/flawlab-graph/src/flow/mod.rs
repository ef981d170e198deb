//! One function as steps that follow each other, and that read and write variables.

mod builder;
mod constants;
mod expressions;
mod stack;
mod statements;
mod steps;
mod variables;

use self::builder::FlowBuilder;
pub use self::constants::Constants;
pub use self::stack::with_stack;
pub use self::steps::{Effect, Flow, Step};
use crate::tree::Tree;

/// The flow of `function`, without the edges that `constants` rule out if there are any.
pub fn flow_of(tree: &Tree<'_>, function: usize, constants: Option<&Constants<'_>>) -> Flow {
    let mut builder = FlowBuilder::new(tree, constants);
    builder.function(function);
    builder.finish()
}

/// The same flow, with a step for each outcome that a condition can have.
pub fn branching_flow_of(tree: &Tree<'_>, function: usize, constants: &Constants<'_>) -> Flow {
    let mut builder = FlowBuilder::new(tree, Some(constants));
    builder.has_outcomes = true;
    builder.function(function);
    builder.finish()
}
