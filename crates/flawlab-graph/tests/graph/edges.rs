//! Small functions and their exact edges.

use flawlab_graph::EdgeKind::{
    Ast, Cfg, ComputedFrom, Control, Data, LastRead, LastWrite, NextToken,
};

use crate::{graph, lines};

/// A function with `|` for each line end, then its control flow, data and control edges. Line 1 holds
/// the entry and the parameters, and the last line the exit.
#[rustfmt::skip]
const TABLE: &[[&str; 4]] = &[
    ["int f(int a) {| int b = a;| b = 2;| return b;|}",
     "1>1 1>2 2>3 3>4 4>5", "1>2 3>4", ""],
    ["int f(int a) {| if (a)| a = 1;| else| a = 2;| return a;|}",
     "1>1 1>2 2>3 2>5 3>6 5>6 6>7", "1>2 3>6 5>6", "2>3 2>5"],
    // An early return decides on all that follows.
    ["int f(int a) {| if (!a)| return 0;| g();| return a;|}",
     "1>1 1>2 2>3 2>4 3>6 4>5 5>6", "1>2 1>5", "2>3 2>4 2>5"],
    ["void f() {| for (int i = 0;| i < 9;| i++) {| if (g())| continue;| h(i);| }|}",
     "1>2 2>3 3>5 3>9 4>3 5>6 5>7 6>4 7>4", "2>3 2>4 2>7 4>3 4>4 4>7", "3>3 3>4 3>5 5>6 5>7"],
    ["void f() {| do| x--;| while (x);|}",
     "1>3 3>4 4>3 4>5", "3>3 3>4", "4>3 4>4"],
    // Only the `break` leaves this loop, so line 2 reaches nothing.
    ["void f() {| x = 0;| while (1) {| x = g();| if (x)| break;| }| h(x);|}",
     "1>2 2>3 3>4 4>5 5>3 5>6 6>8 8>9", "4>5 4>8", "5>3 5>4 5>5"],
    ["void f() {| for (;;)| g();|}",
     "1>2 2>3 3>2", "", "2>2 2>3"],
    ["void f(int a) {| switch (a) {| case 1:| x = 1;| case 2:| g(x);| break;| default:| x = 3;| }| h(x);|}",
     "1>1 1>2 2>3 2>5 2>8 3>4 4>5 5>6 6>7 7>11 8>9 9>11 11>12",
     "1>2 4>6 4>11 9>11", "2>3 2>4 2>5 2>6 2>7 2>8 2>9"],
    ["void f() {| switch (g()) {| case 1:| return;| }| h();|}",
     "1>2 2>3 2>6 3>4 4>7 6>7", "", "2>3 2>4 2>6"],
    ["int f() {| int e = 0;| if (g())| goto out;| e = 1;|out:| return e;|}",
     "1>2 2>3 3>4 3>5 4>6 5>6 6>7 7>8", "2>7 5>7", "3>4 3>5"],
    ["void f() {| if (a &&| (b = g()))| h(b);| k(b);|}",
     "1>2 2>3 2>5 3>4 3>5 4>5 5>6", "3>4 3>5", "2>3 3>4"],
    ["void f() {| if (!(a or| b))| h();|}",
     "1>2 2>3 2>5 3>4 3>5 4>5", "", "2>3 3>4"],
    ["void f() {| x =| a ?| b :| c;|}",
     "1>3 2>6 3>4 3>5 4>2 5>2", "", "3>4 3>5"],
    // The inner `a` is another variable.
    ["void f(int a) {| {| int a = 1;| g(a);| }| g(a);|}",
     "1>1 1>3 3>4 4>6 6>7", "1>6 3>4", ""],
    // A field is a variable of its own. One element, or a lent address, hides no earlier write.
    ["void f(T *p) {| p->a = 1;| p->b = 2;| g(p->a);|}",
     "1>1 1>2 2>3 3>4 4>5", "1>2 1>3 1>4 2>4", ""],
    ["void f() {| char s[9];| s[0] = 1;| int n = 0;| g(&n);| h(s, n, sizeof(s));|}",
     "1>2 2>3 3>4 4>5 5>6 6>7", "2>3 2>6 3>6 4>5 4>6 5>6", ""],
    ["void f() {| return;| x = 1;| g(x);|}",
     "1>2 2>5 3>4 4>5", "3>4", ""],
    ["void f() {|#ifdef A| x = 1;|#else| x = 2;|#endif| g(x);|}",
     "1>2 2>3 2>5 3>7 5>7 7>8", "3>7 5>7", "2>3 2>5"],
    ["void f(T *all) {| list_for_each_entry(p, all, node)| g(p);|}",
     "1>1 1>2 2>3 2>4 3>2", "1>2 2>3", "2>2 2>3"],
    ["void A::f(V &all) {| for (auto &p : all)| g(p);|}",
     "1>1 1>2 2>3 2>4 3>2", "1>2 2>3", "2>2 2>3"],
    ["void A::f() {| try {| throw g();| } catch (E &e) {| h(e);| }|}",
     "1>2 2>3 2>4 3>4 4>5 5>7", "4>5", "2>3"],
];

#[test]
fn small_functions_have_exactly_these_edges() {
    for [function, expected @ ..] in TABLE {
        let source = function.replace('|', "\n");
        let graph = graph(&source);
        assert_eq!([Cfg, Data, Control].map(|kind| lines(&graph, kind)), *expected, "{source}");
        assert_eq!(graph.coverage.placed, graph.coverage.statements, "{source}");
    }
}

#[test]
fn variables_point_at_their_last_read_their_last_write_and_their_operands() {
    let graph = graph("void f(int a) {\n g(a);\n if (c)\n a = b\n + a;\n h(a);\n}");
    assert_eq!(lines(&graph, LastWrite), "2>1 4>1 5>1 6>1 6>4");
    assert_eq!(lines(&graph, LastRead), "4>5 5>2 6>2 6>5");
    assert_eq!(lines(&graph, ComputedFrom), "4>4 4>5");
}

#[test]
fn the_tree_holds_every_node_and_tokens_follow_in_order_within_a_function() {
    let graph =
        graph("int f() { return a + L\"b\"; }\nnamespace n { class C { void g() { h(1); } }; }");
    let edges = |kind| graph.edges.iter().filter(move |edge| edge.kind == kind);
    assert_eq!(edges(Ast).filter(|edge| edge.from < edge.to).count(), graph.nodes.len() - 1);
    let followers: Vec<_> =
        edges(NextToken).filter_map(|edge| graph.nodes[edge.to].token).collect();
    assert_eq!(followers, ["f", "return", "a", "+", "L\"b\"", "g", "h", "1"]);
}

#[test]
fn spacing_and_comments_change_no_node_or_edge() {
    let tight = graph("int f(char*s){x=-1;if(s[0]==-x)return x;}");
    let loose =
        graph("int f ( char * s ) { /* c */\n x = - 1 ;\n\n if ( s [ 0 ] == - x ) return x ; }");
    assert!(
        tight
            .nodes
            .iter()
            .map(|node| (node.kind, node.token))
            .eq(loose.nodes.iter().map(|node| (node.kind, node.token)))
    );
    assert_eq!(tight.edges, loose.edges);
}

#[test]
fn a_condition_dominates_its_branch_and_the_join_post_dominates_both() {
    let graph = graph("void f() {\n if (a)\n g();\n h();\n}");
    let by_line = |tree: &[(usize, usize)]| {
        let line = |id: usize| graph.nodes[id].line;
        let mut pairs = Vec::from_iter(tree.iter().map(|&(from, to)| (line(from), line(to))));
        pairs.sort_unstable();
        pairs
    };
    let trees = graph.dominator_trees();
    assert_eq!(by_line(&trees.dominators), [(1, 2), (2, 3), (2, 4), (4, 5)]);
    assert_eq!(by_line(&trees.post_dominators), [(2, 1), (4, 2), (4, 3), (5, 4)]);
}
