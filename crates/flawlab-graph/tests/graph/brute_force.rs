//! Data and control dependence on generated programs, against their definitions as searches of paths.

use std::collections::BTreeSet;

use flawlab_graph::EdgeKind::{Cfg, Control, Data};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{graph, line_pairs};

type Edges = BTreeSet<(u32, u32)>;

/// Each line holds one step at most, and the variables are capital letters.
fn statements() -> impl Strategy<Value = String> {
    let simple = prop_oneof![
        4 => "[A-C] = [A-C1];",
        1 => "[A-C] \\+= [A-C];",
        1 => "[A-C]\\[0\\] = 1;",
        2 => "use\\([A-C]\\);",
        3 => "(break|continue|return|goto x|goto y);",
    ];
    let statement = simple.prop_recursive(4, 30, 3, |inner| {
        let block = prop::collection::vec(inner, 1..4).prop_map(|all| all.join("\n"));
        ("[A-C](\n(&&|\\|\\|) [A-C])?", block.clone(), block, 0..7).prop_map(
            |(test, one, two, shape)| match shape {
                0 => format!("if ({test}) {{\n{one}\n}}"),
                1 => format!("if ({test}) {{\n{one}\n}} else {{\n{two}\n}}"),
                2 => format!("while ({test}) {{\n{one}\n}}"),
                3 => format!("do {{\n{one}\n}} while ({test});"),
                4 => format!("for (A = 1;\n{test};\nB += A) {{\n{one}\n}}"),
                5 => format!("switch (C) {{\ncase 1:\n{one}\ncase 2:\n{two}\n}}"),
                _ => format!("switch (B) {{\ndefault:\n{one}\ncase 2:\n{two}\n}}"),
            },
        )
    });
    prop::collection::vec(statement, 1..4).prop_map(|all| all.join("\n"))
}

fn programs() -> impl Strategy<Value = String> {
    // One label is inside a loop, so that `goto` can make a loop with two entries.
    [statements(), statements(), statements()].prop_map(|[one, two, three]| {
        format!("void f() {{\n{one}\nwhile (A) {{\n{two}\nx:\nuse(B);\n}}\ny:\n{three}\n}}")
    })
}

/// The lines that a path of at least one edge reaches from `start`, without going on from a `stop`.
fn reached(flow: &Edges, start: u32, stops: impl Fn(u32) -> bool) -> BTreeSet<u32> {
    let (mut seen, mut left) = (BTreeSet::new(), vec![start]);
    while let Some(line) = left.pop() {
        let next = flow.range((line, 0)..(line + 1, 0)).map(|&(_, to)| to);
        left.extend(next.filter(|&next| seen.insert(next) && !stops(next)));
    }
    seen
}

fn data_edges(source: &str, flow: &Edges) -> Edges {
    let lines: Vec<_> = source.lines().map(|line| line.trim_start_matches("for (")).collect();
    let text = |line: u32| lines[line as usize - 1];
    let mut edges = Edges::new();
    for line in (1..=lines.len() as u32).filter(|&line| text(line).contains('=')) {
        let variable = &text(line)[..1];
        let plain = format!("{variable} = ");
        let reads = |&other: &u32| text(other).trim_start_matches(&plain).contains(variable);
        let hides = |other: u32| text(other).starts_with(&format!("{variable} "));
        edges.extend(
            reached(flow, line, hides).into_iter().filter(reads).map(|other| (line, other)),
        );
    }
    edges
}

/// `None` if some line cannot reach the exit, where the definition says nothing.
fn control_edges(flow: &Edges, exit: u32) -> Option<Edges> {
    let steps: BTreeSet<_> = flow.iter().map(|&(from, _)| from).collect();
    let backwards = flow.iter().map(|&(from, to)| (to, from)).collect();
    if reached(&backwards, exit, |_| false) != steps {
        return None;
    }
    let mut edges = Edges::new();
    for &step in &steps {
        let can_avoid = reached(&backwards, exit, |line| line == step);
        let must_follow = |line: u32| line == step || line != exit && !can_avoid.contains(&line);
        let decides =
            |&&(from, to): &&(u32, u32)| must_follow(to) && (from == step || !must_follow(from));
        edges.extend(flow.iter().filter(decides).map(|&(from, _)| (from, step)));
    }
    Some(edges)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_definition_reaches_the_uses_that_a_path_leads_to(source in programs()) {
        let graph = graph(&source);
        prop_assert_eq!(graph.coverage.understood, graph.coverage.tokens);
        prop_assert_eq!(line_pairs(&graph, Data), data_edges(&source, &line_pairs(&graph, Cfg)));
    }

    #[test]
    fn a_step_depends_on_the_branches_that_make_it_certain(source in programs()) {
        let graph = graph(&source);
        let expected = control_edges(&line_pairs(&graph, Cfg), source.lines().count() as u32);
        prop_assume!(expected.is_some());
        prop_assert_eq!(Some(line_pairs(&graph, Control)), expected);
    }
}
