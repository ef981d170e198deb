//! Which statements can never run.

use std::ops::Range;

use crate::error::GraphError;
use crate::flow::{Constants, Flow, flow_of};
use crate::parse::parse;
use crate::tree::{OPAQUE, Tree};

/// The steps that are whole statements with no other statement in them.
const SIMPLE_STATEMENTS: [&str; 8] = [
    "expression_statement",
    "declaration",
    "return_statement",
    "break_statement",
    "continue_statement",
    "goto_statement",
    "throw_statement",
    OPAQUE,
];
/// How many functions deep a call is followed to find that it never returns.
const MOST_CALLS: usize = 8;

/// The bytes of each statement in a text of C or C++ that no path from its function's entry reaches,
/// in source order.
/// Unlike a graph's edges, the paths follow constant conditions, and end at calls such as `exit`.
pub fn dead_statements(source: &str, max_depth: u32) -> Result<Vec<Range<usize>>, GraphError> {
    let tree = parse(source, max_depth)?.tree;
    let (mut constants, mut dead) = (Constants::of(source), Vec::new());
    for _ in 0..MOST_CALLS {
        dead.clear();
        let (mut returning, mut noreturn) = (Vec::new(), Vec::new());
        for function in tree.children(0) {
            let flow = flow_of(&tree, function, Some(&constants));
            let reached = reached(&flow);
            for (step, &is_reached) in flow.steps.iter().zip(&reached) {
                if !is_reached && SIMPLE_STATEMENTS.contains(&tree.kind(step.node)) {
                    dead.push(tree.syntax[step.node].span.clone());
                }
            }
            // The last step is the function's exit.
            let names = if reached.last() == Some(&true) { &mut returning } else { &mut noreturn };
            names.extend(name_of(&tree, function));
        }
        // C++ may give one name to several functions.
        noreturn.retain(|name| !returning.contains(name));
        if !constants.add_noreturn(noreturn) {
            break;
        }
    }
    dead.sort_by_key(|span| span.start);
    Ok(dead)
}

/// Whether a path from the entry reaches each step.
fn reached(flow: &Flow) -> Vec<bool> {
    let (mut reached, mut open) = (vec![false; flow.steps.len()], vec![0]);
    while let Some(step) = open.pop() {
        if !std::mem::replace(&mut reached[step], true) {
            open.extend(&flow.steps[step].successors);
        }
    }
    reached
}

fn name_of<'a>(tree: &Tree<'a>, function: usize) -> Option<&'a str> {
    let declarators = std::iter::successors(tree.field(function, "declarator"), |&outer| {
        tree.field(outer, "declarator")
    });
    declarators.last().map(|name| tree.text(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_dead(before: &str, body: &str) -> bool {
        let source = format!("{before}\nint f(int n) {{ {body} return 0; }}");
        let dead = dead_statements(&source, 100).unwrap();
        dead.into_iter().any(|span| source[span].contains("work("))
    }

    #[test]
    fn jumps_constants_and_calls_that_never_return_leave_code_dead() {
        for body in [
            "return 1; work();",
            "goto end; work(); end:;",
            "if (0) work();",
            "if (1) { } else { work(); }",
            "if (n && !1) work();",
            "if (2 < 1 + 1) work();",
            "if ((void *)0) work();",
            "while (0x0UL) work();",
            "for (;;) { } work();",
            "while (2) { } work();",
            "do { break; work(); } while (0);",
            "switch (n) { work(); case 1:; }",
            "switch (0) { case 1: work(); }",
            "int enabled = 0; if (enabled) work();",
            "if (!OFF) return 0; work();",
            "char *p = ((void *)0); if (p == ((void *)0)) return 1; work(p);",
            "if (n = 1) return 1; work();",
            "exit(0); work();",
            "quit(); work();",
        ] {
            let before =
                "enum { OFF = 0 };\nvoid die(void) { abort(); }\nvoid quit(void) { die(); }";
            assert!(is_dead(before, body), "{body}");
        }
    }

    #[test]
    fn what_may_run_is_not_dead() {
        for body in [
            "if (n) return 1; work();",
            "if (n || 0) work();",
            "if (n) exit(1); work();",
            "while (1) { if (n) break; } work();",
            "goto in; if (0) { in: work(); }",
            "switch (1) { case 1: work(); }",
            "int found = 0; if (n) found = 1; if (found) work();",
            "int found = 0; look(&found); if (found) work();",
            "volatile int stop = 0; if (stop) work();",
            "int size = 7; if (size % 2 == 0) work();",
            "if (-1 < 0u) return 0; work();",
            "if (verbose) work();",
            "if (1 / 0) work();",
            "char *p = 0; p = next(); if (p) work();",
            "char *p = 0; fill(&p); if (p) work();",
            "if (open) work();",
            "err(); work();",
        ] {
            let before = "int verbose = 0; struct door { bool open = false; }; void err(void) { }";
            assert!(!is_dead(before, body), "{body}");
        }
    }
}
