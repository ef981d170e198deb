//! `graph`. The edges themselves are tested in `flawlab-graph`.

use serde_json::{Value, json};

use crate::lab::*;

const SOURCE: &str =
    "// Größe\nint f(int n)\n{\n\tif (n)\n\t\tputs(\"a&b\\\"\");\n\treturn n;\n}\n";

fn lines(graph: &Value, kind: &str) -> Value {
    let nodes = graph["nodes"].as_array().unwrap();
    let line = |id: &Value| &nodes.iter().find(|node| node["id"] == *id).unwrap()["line"];
    let edges = graph["edges"].as_array().unwrap().iter().filter(|edge| edge["kind"] == kind);
    edges.map(|edge| json!([line(&edge["from"]), line(&edge["to"])])).collect()
}

#[test]
fn a_file_gives_one_graph_however_it_was_saved() {
    let lab = Lab::new();
    lab.write("f.c", SOURCE);
    let graph = lab.run("graph f.c").exits(0).json();
    assert_eq!(lines(&graph, "data"), json!([[2, 4], [2, 6]]));
    assert_eq!(lines(&graph, "control"), json!([[4, 5]]));
    for saved in [
        format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")).into_bytes(),
        SOURCE.replace('\n', "\r").into_bytes(),
        SOURCE.chars().map(|character| character as u8).collect(),
        format!("\u{feff}{SOURCE}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        lab.write("f.c", saved);
        assert_eq!(lab.json("graph f.c"), graph);
    }
}

#[test]
fn dot_holds_the_chosen_edges_and_code_stays_text() {
    let lab = Lab::new();
    lab.write("f.c", SOURCE);
    let dot = lab.run("graph f.c --format dot --edges control").exits(0).out;
    assert!(dot.contains(r#"label="5: puts(\"a&amp;b\\\"\");""#), "{dot}");
    assert_eq!((dot.matches(" -> ").count(), dot.matches("shape=").count()), (1, 2));
}

#[test]
fn a_data_set_is_counted_by_class_and_a_function_without_a_graph_is_named() {
    let lab = Lab::new();
    let rows =
        [("a", SOURCE, 1), ("b", "int g(void);", 1), ("c", "g(int n) { n = n @ 1; return n; }", 0)];
    let rows = rows.map(|(id, code, label)| json!({"id": id, "code": code, "label": label}));
    lab.write_lines("data.jsonl", rows.clone());
    let census = lab.json("graph --data data.jsonl");
    assert_eq!(
        ["samples", "built", "failed", "covered", "whole"].map(|key| &census[key]),
        [3, 2, 1, 2, 1]
    );
    assert_eq!(["vulnerable", "safe"].map(|class| &census["classes"][class]["failed"]), [1, 0]);
    assert_eq!(census["failures"][0]["id"], "b");
    assert!(lab.run("graph --data data.jsonl").exits(0).out.contains("66.66%"));

    lab.write_lines("data.jsonl", [rows[1].clone()]);
    lab.run("graph --data data.jsonl").exits(2).says("no function in data.jsonl got a graph");
}

#[test]
fn a_file_without_a_graph_is_told_why() {
    let lab = Lab::new();
    lab.write("f.c", SOURCE);
    lab.write("empty.c", "");
    lab.write("prose.c", "Dear reader { this is @ not @ code @ at @ all, and it never was }");
    for (arguments, cause) in [
        ("absent.c", "absent.c"),
        ("empty.c", "no function"),
        ("prose.c", "less than half"),
        ("f.c --max-depth 3", "--max-depth"),
        ("f.c --max-function-bytes 9", "--max-function-bytes"),
    ] {
        lab.run(&format!("graph {arguments}")).exits(2).says(cause);
    }
}
