//! Which earlier accesses of its variable can be the last before each access.
//!
//! Sets of bits would take the square of a function's length. This builds static single assignment
//! form instead: each access points at one value, and a value where paths join points at theirs.

use std::collections::VecDeque;

use crate::dominance::{Dominance, earliest_reached};
use crate::flow::{Effect, Flow};
use crate::limits::MAX_SOURCES;

/// Reaching definitions, or reaching uses, of one function. Values up to the number of accesses are
/// those accesses, and the rest are joins, which are the phi nodes of SSA form.
pub struct Reaching<'a> {
    flow: &'a Flow,
    /// The value that each access finds.
    found: Vec<Option<usize>>,
    joins: Vec<Vec<usize>>,
    /// The last access for which each value was visited.
    visited: Vec<Option<usize>>,
    /// This becomes false once a limit has left something out.
    pub is_whole: bool,
}

impl<'a> Reaching<'a> {
    /// Only the accesses whose effect `counts` can reach others.
    pub fn new(flow: &'a Flow, dominance: &Dominance, counts: fn(Effect) -> bool) -> Self {
        let accesses = flow.accesses.len();
        let Joins { at_step: joins_at, count, is_whole } = place_joins(flow, dominance, counts);
        let (mut found, mut joins) = (vec![None; accesses], vec![Vec::new(); count]);

        enum Visit {
            Enter(usize),
            /// Undoes the changes since there were this many.
            Leave(usize),
        }
        let (mut current, mut changes) = (vec![None; flow.variables], Vec::new());
        let mut left = vec![Visit::Enter(0)];
        while let Some(visit) = left.pop() {
            let step = match visit {
                Visit::Enter(step) => step,
                Visit::Leave(kept) => {
                    for (variable, old) in changes.drain(kept..).rev() {
                        current[variable] = old;
                    }
                    continue;
                }
            };
            left.push(Visit::Leave(changes.len()));
            left.extend(dominance.children[step].iter().map(|&child| Visit::Enter(child)));
            for &Join { variable, number: join } in &joins_at[step] {
                changes.push((variable, current[variable].replace(accesses + join)));
            }
            for at in flow.steps[step].accesses.clone() {
                let access = flow.accesses[at];
                found[at] = current[access.variable];
                if counts(access.effect) {
                    changes.push((access.variable, current[access.variable].replace(at)));
                }
            }
            for &Join { variable, number: join } in
                flow.steps[step].successors.iter().flat_map(|&next| &joins_at[next])
            {
                let values: &mut Vec<usize> = &mut joins[join];
                values.extend(current[variable].filter(|value| values.last() != Some(value)));
            }
        }
        Self { flow, found, joins, visited: vec![None; accesses + count], is_whole }
    }

    /// The accesses that reach access `at`, the nearest first. Ask once for each.
    pub fn sources(&mut self, at: usize) -> Vec<usize> {
        let accesses = &self.flow.accesses;
        let (mut sources, mut left) = (Vec::new(), VecDeque::from_iter(self.found[at]));
        let mut budget = 8 * MAX_SOURCES;
        while let Some(value) = left.pop_front() {
            if self.visited[value].replace(at) == Some(at) {
                continue;
            }
            let earlier = match accesses.get(value) {
                None => &self.joins[value - accesses.len()][..],
                Some(access) if access.effect == Effect::PartialWrite => {
                    self.found[value].as_slice()
                }
                Some(_) => &[],
            };
            if value < accesses.len() {
                if sources.len() == MAX_SOURCES {
                    self.is_whole = false;
                    break;
                }
                sources.push(value);
            }
            let affordable = earlier.len().min(budget);
            self.is_whole &= affordable == earlier.len();
            budget -= affordable;
            left.extend(&earlier[..affordable]);
        }
        sources
    }
}

/// A place where several values of a variable meet.
#[derive(Clone, Copy)]
struct Join {
    variable: usize,
    number: usize,
}

/// The joins of a function.
struct Joins {
    at_step: Vec<Vec<Join>>,
    count: usize,
    /// Whether all were placed before the budget ran out.
    is_whole: bool,
}

/// Places joins on the iterated dominance frontiers of the accesses that count.
fn place_joins(flow: &Flow, dominance: &Dominance, counts: fn(Effect) -> bool) -> Joins {
    let (mut changed_at, mut last_at) = (vec![Vec::new(); flow.variables], vec![0; flow.variables]);
    for (number, step) in flow.steps.iter().enumerate() {
        for access in &flow.accesses[step.accesses.clone()] {
            if counts(access.effect) {
                changed_at[access.variable].push(number);
            }
            last_at[access.variable] = number;
        }
    }
    let (earliest, mut count) = (earliest_reached(&flow.successors()), 0);
    let mut joins_at = vec![Vec::<Join>::new(); flow.steps.len()];
    let mut budget = MAX_SOURCES * (flow.accesses.len() + flow.steps.len());
    for (variable, mut left) in changed_at.into_iter().enumerate() {
        while let Some(step) = left.pop() {
            let frontier = &dominance.frontiers[step];
            let Some(rest) = budget.checked_sub(frontier.len()) else {
                return Joins { at_step: joins_at, count, is_whole: false };
            };
            budget = rest;
            for &join in frontier {
                // Otherwise every variable would join at `out:`, though few are used after it.
                let is_needed = earliest[join] <= last_at[variable];
                if is_needed && joins_at[join].last().is_none_or(|last| last.variable != variable) {
                    joins_at[join].push(Join { variable, number: count });
                    count += 1;
                    left.push(join);
                }
            }
        }
    }
    Joins { at_step: joins_at, count, is_whole: true }
}
