//! Code as data sets hold it, and the limits.

use flawlab_graph::EdgeKind::{Control, Data};
use flawlab_graph::{DEFAULT_MAX_DEPTH, GraphError, MAX_SOURCES};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{build, graph, lines};

/// A function with `|` for each line end, its data and control edges, and the number of its tokens that
/// are not understood.
#[rustfmt::skip]
const TABLE: &[(&str, &str, &str, usize)] = &[
    ("f(int a) {| g(a);|}", "1>2", "", 0),
    ("int f(a)| int a;|{| g(a);|}", "1>4", "", 0),
    ("SYSCALL_DEFINE2(read, int, fd, char *, to) {| g(fd);| h(to);|}", "1>2 1>3", "", 5),
    ("static int __init f(char __user *a) __acquires(x) {| g(a);|}", "1>2", "", 3),
    ("A(int n) : size(n) {| g(size);|}", "1>1 1>2", "", 0),
    ("void f(T *p) {| q = container_of(p, struct s, m);| n = va_arg(q, char *);| g(n TSRMLS_CC);|}",
     "1>2 2>3 3>4", "", 4),
    ("void f(int a) {| LOCK(a)| BEGIN_THREADS| if (a)| g();|}", "1>2 1>4", "4>5", 0),
    ("void f(int a) {| WITH_LOCK(a) {| g();| }|}", "1>2", "2>3", 0),
    ("void f(int a) {| b = a @ 1;| g(b);|}", "1>2 2>3", "", 4),
    ("void f(int a) {| std : : g(a);|}", "1>2", "", 0),
    // Conditionals that cut through a statement, dead code, and a continued definition.
    ("void f(int a) {|#if A| if (a) {|#else| if (b) {|#endif| g();| }|}", "1>3", "3>7", 5),
    ("void f(int a) {|#if 0| it's prose|#else| g(a);|#endif|#define M(x) \\| a = x| h(a);|}",
     "1>5 1>9", "", 0),
    // Lost lines: the end, an opening brace, an `if`, and half a call.
    ("void f(int a) {| if (a) {| g(a);", "1>2 1>3", "2>3", 0),
    ("void f(int a) {| g(a);| }| if (a)| h();|}", "1>2 1>4", "4>5", 1),
    ("void f(int a) {| g(a);| else| h(a);|}", "1>2 1>4", "", 1),
    ("void f(int a) {| a, 1);| if (a)| h();|}", "1>2 1>3", "3>4", 5),
];

#[test]
fn damage_stays_in_its_statement_and_is_counted() {
    for &(function, data, control, lost) in TABLE {
        let source = function.replace('|', "\n");
        let graph = graph(&source);
        let coverage = graph.coverage;
        let found =
            (lines(&graph, Data), lines(&graph, Control), coverage.tokens - coverage.understood);
        assert_eq!(found, (data.into(), control.into(), lost), "{source}");
        assert_eq!(coverage.placed, coverage.statements, "{source}");
    }
}

#[test]
fn a_file_gives_its_functions_and_nothing_else() {
    let graph = graph(
        "struct s { int a; union { int b; } u; };
        static struct s x = (struct s){ 1 }, table[] = { { F(1) }, { 2 } };
        int declared(int a) __attribute__((pure));
        struct s *on_line_4(void) { return &x; }
        namespace n VISIBLE(default) { template <class T = int> class C : public B<T> { public:
            C() : a{1}, b{2} { go(); }
            C &operator=(const C &other) { return *this; }
        private: int a = 3; int b{4}; }; }
        extern \"C\" { int on_line_9() { return 0; } }",
    );
    let functions = graph.nodes.iter().filter(|node| node.kind == "function_definition");
    assert_eq!(Vec::from_iter(functions.map(|node| node.line)), [4, 6, 7, 9]);
    assert_eq!(graph.coverage.understood, graph.coverage.tokens);
}

#[test]
fn a_statement_in_a_branch_that_was_left_out_is_missed() {
    let coverage = graph("int f(int a) {\n if (a)\n#if A\n g();\n#else\n h();\n#endif\n}").coverage;
    assert_eq!((coverage.placed, coverage.statements), (2, 3));
}

#[test]
fn syntax_may_nest_up_to_the_limit() {
    let chain = |links: usize| format!("void f() {{ {} g(); }}", "if (a) g(); else ".repeat(links));
    let sum = format!("void f() {{ x = {} 1; }}", "a + ".repeat(4000));
    assert_eq!(graph(&chain(2000)).coverage.placed, 4001);
    assert_eq!(graph(&sum).coverage.placed, 1);
    assert_eq!(build(&chain(2100)), Err(GraphError::TooDeep(DEFAULT_MAX_DEPTH)));
}

#[test]
fn a_use_keeps_its_nearest_sources_and_says_when_there_are_more() {
    let source =
        |writes: usize| format!("void f() {{\n{}g(x);\n}}", "if (a) x = 1;\n".repeat(writes));
    assert!(!graph(&source(MAX_SOURCES)).coverage.capped);
    let source = source(MAX_SOURCES + 1);
    let graph = graph(&source);
    let last = MAX_SOURCES + 3;
    let expected: Vec<_> = (3..last).map(|line| format!("{line}>{last}")).collect();
    assert!(graph.coverage.capped);
    assert_eq!(lines(&graph, Data), expected.join(" "));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_an_error_or_a_graph_that_points_into_it(
        head in prop::sample::select(vec!["", "void f(int a) {", "SYSCALL_DEFINE1", "A::A() :"]),
        words in prop::collection::vec(prop::sample::select(Vec::from_iter(
            "{ } { } ( ) ( ) [ ] ; ; ; , : :: ? = && * . -> ++ a a b M for_each \
             if else do while for switch case default goto return break continue try catch \
             int struct sizeof 1 \"é ' \n \n#if \n#else \n#endif \\\n /* é"
                .split(' '),
        )), 0..40),
    ) {
        let source = format!("{head} {}", words.join(" "));
        if let Ok(graph) = build(&source) {
            for node in graph.nodes.iter().filter(|node| node.id > 0 && node.kind != "exit") {
                let line = source[..node.start].matches('\n').count() + 1;
                prop_assert_eq!(node.line as usize, line);
            }
            prop_assert!(graph.edges.iter().all(|edge| edge.from.max(edge.to) < graph.nodes.len()));
        }
    }
}
