//! What each architecture gets to see of a function.

use std::ops::Range;

use crate::input_graph::{Architecture, Details, Edge, InputGraph, Node, Numbering, TreeNode};

const CODE: &str = "int getLen(unsigned char *inBuf, int max) {
    int n = read(inBuf);
    if (n > max)
        n = max;
    return n;
}";

/// Numbers words and kinds as they come, so that they can be spelt again.
#[derive(Default)]
struct Spelling {
    names: Vec<String>,
}

impl Numbering for Spelling {
    fn word(&mut self, word: &str) -> u32 {
        self.names.push(word.to_owned());
        self.names.len() as u32 - 1
    }

    fn kind(&mut self, kind: &str) -> u32 {
        self.word(kind)
    }
}

struct Spelt {
    input_graph: InputGraph,
    spelling: Spelling,
}

impl Spelt {
    fn of(code: &str, architecture: Architecture, most: u32) -> Self {
        let mut spelling = Spelling::default();
        let input_graph = InputGraph::of(code, architecture, most, &mut spelling).unwrap();
        Self { input_graph, spelling }
    }

    fn text(&self, words: &[u32]) -> String {
        Vec::from_iter(words.iter().map(|&word| &*self.spelling.names[word as usize])).join(" ")
    }

    fn span(&self, words: &Range<u32>) -> String {
        self.text(self.input_graph.words_in(words))
    }

    fn nodes(&self) -> Vec<String> {
        let spelt = self
            .input_graph
            .nodes
            .iter()
            .map(|node| (self.text(&[node.kind]), self.span(&node.words)));
        spelt.map(|(kind, words)| format!("{kind}: {words}")).collect()
    }

    fn edges(&self, kind: u8) -> String {
        let of_kind = self.input_graph.edges.iter().filter(|edge| edge.kind == kind);
        let mut pairs = Vec::from_iter(of_kind.map(|edge| format!("{}>{}", edge.from, edge.to)));
        pairs.sort();
        pairs.join(" ")
    }
}

#[test]
fn reveal_has_the_steps_with_their_own_tokens_and_both_trees_of_dominance() {
    let spelt = Spelt::of(CODE, Architecture::Reveal, 500);
    let expected = [
        "function_definition: int getLen",
        "parameter_declaration: unsigned char * inBuf",
        "parameter_declaration: int max",
        "declaration: int n = read inBuf",
        "if_statement: n > max",
        "expression_statement: n = max",
        "return_statement: return n",
        "exit: ",
    ];
    assert_eq!(spelt.nodes(), expected);
    assert_eq!(spelt.edges(3), "0>1 1>2 2>3 3>4 4>5 4>6 6>7");
    assert_eq!(spelt.edges(4), "1>0 2>1 3>2 4>3 6>4 6>5 7>6");

    let twice = Spelt::of("void f() { a(); }\nvoid g() { b(); }", Architecture::Reveal, 500);
    assert_eq!([3, 4].map(|kind| twice.edges(kind)), ["0>1 1>2 3>4 4>5", "1>0 2>1 4>3 5>4"]);
}

#[test]
fn ivdetect_has_parts_of_tokens_trees_variables_with_types_and_dependences_both_ways() {
    let spelt = Spelt::of(CODE, Architecture::IvDetect, 500);
    let node = &spelt.input_graph.nodes[3];
    let details = &spelt.input_graph.details[3];
    assert_eq!(spelt.span(&node.words), "int n = read in buf");
    assert_eq!(spelt.text(&details.variables), "n int in buf unsigned char");
    let tree_nodes =
        Vec::from_iter(details.tree.iter().map(|node| (node.parent, spelt.span(&node.words))));
    assert_eq!(tree_nodes[2], (Some(0), "n = read in buf".into()));
    assert_eq!(tree_nodes[5..7], [(Some(2), "read in buf".into()), (Some(5), "read".into())]);
    assert_eq!(spelt.edges(0), "1>3 2>4 2>5 3>1 3>4 3>6 4>2 4>3 5>2 5>6 6>3 6>5");
    assert_eq!(spelt.edges(1), "4>5 5>4");
}

#[test]
fn devign_has_every_node_with_the_tokens_under_it_and_six_kinds_of_edge() {
    let spelt = Spelt::of(CODE, Architecture::Devign, 2000);
    assert!(spelt.nodes().contains(&"if_statement: if n > max n = max".to_owned()));
    assert!((0..6).all(|kind| !spelt.edges(kind).is_empty()));
}

#[test]
fn a_limit_keeps_the_first_nodes_and_is_noted() {
    for architecture in [Architecture::Devign, Architecture::Reveal, Architecture::IvDetect] {
        let whole = Spelt::of(CODE, architecture, 2000).input_graph;
        for most in 1..=whole.nodes.len() {
            let cut = Spelt::of(CODE, architecture, most as u32).input_graph;
            assert_eq!((cut.nodes.len(), cut.is_cut), (most, most < whole.nodes.len()));
            assert!(cut.edges.iter().all(|edge| (edge.from.max(edge.to) as usize) < most));
        }
    }
    let table = format!("void f() {{ int a[] = {{{}}}; }}", "1,".repeat(999));
    assert!(Spelt::of(&table, Architecture::IvDetect, 500).input_graph.is_cut);
}

#[test]
fn the_hash_that_seeds_the_explainer_does_not_follow_the_names_of_types() {
    let input_graph = InputGraph {
        words: vec![7],
        nodes: vec![Node { kind: 2, line: 1, words: 0..1 }],
        edges: vec![Edge { kind: 1, to: 0, from: 0 }],
        details: vec![Details {
            variables: vec![7],
            tree: vec![TreeNode { parent: None, words: 0..1 }],
        }],
        is_cut: false,
    };
    let hashed = "([7], [(2, 0..1)], [Edge { kind: 1, to: 0, from: 0 }], \
                  [Details { variables: [7], tree: [Twig { parent: None, words: 0..1 }] }])";
    assert_eq!(input_graph.hash(), flawlab_core::seed::short_hash(hashed));
}
