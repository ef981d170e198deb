//! The edges that follow from a function's flow.

use crate::dominance::{Dominance, reversed};
use crate::flow::{Effect, Flow};
use crate::graph::{Edge, EdgeKind, Node};
use crate::reaching::Reaching;
use crate::tree::Tree;

/// Adds the edges of control flow and of dependence, some of them twice. Returns false if a limit
/// left some out.
pub fn add_edges(tree: &Tree<'_>, flow: &Flow, nodes: &[Node<'_>], edges: &mut Vec<Edge>) -> bool {
    let mut add = |kind, from, to| edges.push(Edge { kind, from, to });
    let node = |step: usize| flow.steps[step].node;
    let successors = flow.successors();
    for (step, targets) in successors.iter().enumerate() {
        for &next in targets {
            add(EdgeKind::Cfg, node(step), node(next));
        }
    }

    // A step depends on the branches at which it stops being certain to come.
    let backwards = Dominance::new(reversed(&successors), flow.steps.len() - 1);
    for (step, branches) in backwards.frontiers.iter().enumerate() {
        for &branch in branches {
            add(EdgeKind::Control, node(branch), node(step));
        }
    }

    // In `f(x, a && b)`, `x` is evaluated before the step of `a` but belongs to the call's.
    let function = node(0);
    let mut owners = vec![function];
    for descendant in tree.descendants(function) {
        let parents_owner = owners[tree.syntax[descendant].parent - function];
        owners.push(if nodes[descendant].step { descendant } else { parents_owner });
    }
    let owner = |leaf: usize| owners[leaf - function];

    let forwards = Dominance::new(successors, 0);
    let mut writes = Reaching::new(flow, &forwards, |effect| effect != Effect::Read);
    let mut reads = Reaching::new(flow, &forwards, |effect| effect == Effect::Read);
    let mut asked = vec![false; owners.len()];
    for (at, access) in flow.accesses.iter().enumerate() {
        // The leaf of `x++` is read and then written, and only the first of those looks back.
        if std::mem::replace(&mut asked[access.leaf - function], true) {
            continue;
        }
        for source in writes.sources(at) {
            let written = flow.accesses[source].leaf;
            add(EdgeKind::LastWrite, access.leaf, written);
            let is_internal = source < at && owner(written) == owner(access.leaf);
            if access.effect == Effect::Read && !is_internal {
                add(EdgeKind::Data, owner(written), owner(access.leaf));
            }
        }
        for source in reads.sources(at) {
            add(EdgeKind::LastRead, access.leaf, flow.accesses[source].leaf);
        }
    }
    for &(from, to) in &flow.computed_from {
        add(EdgeKind::ComputedFrom, from, to);
    }
    backwards.is_whole && forwards.is_whole && writes.is_whole && reads.is_whole
}
