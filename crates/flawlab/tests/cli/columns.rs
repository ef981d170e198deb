//! Columns of the data in prompts: those that are shown, measured and refused.

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

const LEAK: &str = "The prompts leak";

/// Makes the cell of a row, from its number and its other cells.
type Cell = fn(usize, &Value) -> Value;

/// Writes forty functions that are in no pair, every other one vulnerable, with one more column.
fn lab_with(name: &str, cell: Cell) -> Lab {
    let lab = Lab::new();
    let row = |(n, mut row): (usize, Value)| {
        row["cvss"] = json!([2.1, 5.0, 9.3][n % 3]);
        row["cwe"] = json!(["CWE-20", "CWE-89", "CWE-416"][n % 3]);
        if n % 2 == 1 {
            row = json!({"id": row["id"], "label": 0, "code": row["fixed"], "cwe": row["cwe"]});
        }
        row[name] = cell(n, &row);
        row
    };
    lab.write_lines("data.jsonl", functions(40).into_iter().enumerate().map(row));
    lab
}

fn ask(lab: &Lab, server: &Server, task: &str, column: &str) -> Ran {
    lab.write("mine.toml", format!("{task} = 'Hint: {{{column}}}. {{code}}'"));
    let flags = format!("{} --task {task} --prompts mine.toml", server.model());
    lab.run(&format!("eval --data data.jsonl --resamples 200 --json {flags}"))
}

#[test]
fn a_column_that_predicts_the_label_is_reported_with_no_flag() {
    let planted: [Cell; 4] = [
        |n, _| json!(["urgent", "routine"][n % 2]),
        |n, _| json!(format!("ticket {} was {}", n * 37, ["raised", "closed"][n % 2])),
        |n, _| json!((n % 2 * 100 + n) as f64 / 7.0),
        |n, _| if n % 2 == 0 { json!(format!("note {}", n * 37)) } else { Value::Null },
    ];
    for cell in planted {
        let report =
            ask(&lab_with("Triage Note", cell), &Server::saying("No"), "detect", "Triage Note");
        let report = report.exits(0).json();
        assert!(warns(&report, LEAK), "{}", report["warnings"]);
        let control = &report["results"][0]["baselines"]["null:column:triage_note"];
        assert!(control["mcc"]["value"].as_f64().unwrap() > 0.9);
    }
}

#[test]
fn a_leak_is_reported_where_few_functions_are_vulnerable() {
    let lab = Lab::new();
    let row = |n: usize| {
        let is_flawed = n < 6;
        let tag = if is_flawed { "urgent" } else { "routine" };
        json!({"code": format!("int f{n}(void) {{ return g{n}(); }}"), "label": is_flawed, "tag": tag})
    };
    lab.write_lines("data.jsonl", (0..200).map(row));
    assert!(warns(&ask(&lab, &Server::saying("No"), "detect", "tag").exits(0).json(), LEAK));
}

#[test]
fn a_column_that_names_the_call_on_the_flaw_line_is_reported() {
    let lab = Lab::new();
    let row = |n: usize| {
        let call = |line: usize| format!("step_{}_{line}_run", n * n);
        let body = String::from_iter((2..10).map(|line| format!("{}(a);\n", call(line))));
        let line = 2 + n % 8;
        json!({"code": format!("void f{n}(int a) {{\n{body}}}"), "label": 1, "lines": [line], "sink": call(line)})
    };
    lab.write_lines("data.jsonl", (0..40).map(row));
    let report = ask(&lab, &Server::saying("2"), "locate", "sink").exits(0).json();
    assert!(warns(&report, LEAK), "{}", report["warnings"]);
    assert_eq!(report["results"][0]["baselines"]["null:column:sink"]["f1"]["value"], 1.0);
}

#[test]
fn a_harmless_column_is_shown_and_has_a_control_but_no_warning() {
    let (lab, server) =
        (lab_with("team", |n, _| json!(["red", "blue"][n / 2 % 2])), Server::saying("No"));
    let report = ask(&lab, &server, "detect", "team").exits(0).json();
    assert!(
        !warns(&report, LEAK) && report["results"][0]["baselines"]["null:column:team"].is_object()
    );
    let request =
        server.requests().into_iter().find(|request| question(request).contains("copy2("));
    assert!(question(&request.unwrap()).starts_with("Hint: blue. void copy2("));

    // The column is no part of the data's identity, so the run compares with one that does not show it.
    let plain = lab.json("eval --data data.jsonl --model null:all --resamples 100");
    assert_eq!(plain["results"][0]["data_hash"], report["results"][0]["data_hash"]);
}

#[test]
fn a_column_that_holds_an_answer_is_refused_whatever_its_name() {
    let cases: [(&str, Cell, &str); 15] = [
        ("detect", |_, row| row["label"].clone(), "the label"),
        ("detect", |n, _| json!(["no", "yes"][n % 2]), "the label"),
        ("detect", |n, _| json!(["Bad", "Good"][n % 2]), "the label"),
        ("detect", |n, _| json!([1, -1][n % 2]), "the label"),
        ("detect", |_, row| row["id"].clone(), "ids"),
        ("detect", |n, _| json!(n + 7), "ids"),
        ("detect", |_, row| row["fixed"].clone(), "the fix"),
        ("detect", |_, _| json!("@@ -4 +4 @@\n-old\n+new"), "the fix"),
        ("detect", |_, row| row["code"].clone(), "the function"),
        ("locate", |_, _| json!("strcpy(to, from);"), "the flaw lines"),
        ("locate", |_, _| json!([3]), "the flaw lines"),
        ("assess", |n, _| json!(["LOW", "MEDIUM", "CRITICAL"][n % 3]), "the answer to assess"),
        ("describe", |_, row| row["description"].clone(), "the answer to describe"),
        ("classify", |n, _| json!([20, 89, 416][n % 3]), "the answer to classify"),
        ("classify", |n, _| json!(["input", "query", "lifetime"][n % 3]), "the answer to classify"),
    ];
    let server = Server::saying("No");
    for (task, cell, holds) in cases {
        ask(&lab_with("extra", cell), &server, task, "extra")
            .exits(2)
            .says(&format!("holds {holds}"));
    }
    let lab = lab_with("extra", |_, _| json!("x"));
    for (task, field) in
        [("detect", "label"), ("detect", "id"), ("detect", "lines"), ("classify", "cwe")]
    {
        ask(&lab, &server, task, field).exits(2).says("since that column holds");
    }
    ask(&lab, &server, "detect", "extar").exits(2).says("no such column").says("extra");
    assert!(server.requests().is_empty());
}

#[test]
fn a_kept_column_survives_splitting_twice() {
    let (lab, server) = (lab_with("team", |_, _| json!("red")), Server::saying("No"));
    lab.run("data convert data.jsonl --keep taem -o kept.jsonl").exits(2).says("no column `taem`");
    lab.run("data convert data.jsonl --keep team -o kept.jsonl").exits(0);
    lab.run("data split kept.jsonl -o data.jsonl").exits(0);
    ask(&lab, &server, "detect", "team").exits(0);
    assert!(question(&server.requests()[0]).starts_with("Hint: red."));
}

#[test]
fn a_long_cell_is_cut_before_it_crowds_out_the_code() {
    let (lab, server) = (lab_with("log", |_, _| json!("word ".repeat(5000))), Server::saying("No"));
    lab.write("mine.toml", "detect = '{log} {code}'");
    let flags = format!("{} --prompts mine.toml --max-input 300 --limit 2", server.model());
    assert_eq!(lab.json(&format!("eval --data data.jsonl {flags}"))["results"][0]["cut"], 2);
    let request = &server.requests()[0];
    assert!(question(request).ends_with("();\n}") && question(request).len() < 2000);
}

#[test]
fn two_columns_that_predict_the_label_only_together_are_reported() {
    let lab = Lab::new();
    let row = |n: usize| {
        let (team, shift) = (["red", "blue"][n % 2], ["day", "night"][n / 2 % 2]);
        let code = format!("int f{n}(void) {{ return g{n}(); }}");
        json!({"code": code, "label": (n + n / 2) % 2, "team": team, "shift": shift})
    };
    lab.write_lines("data.jsonl", (0..80).map(row));
    let report = ask(&lab, &Server::saying("No"), "detect", "team} {shift").exits(0).json();
    assert!(warns(&report, "the columns `shift` and `team` together"), "{}", report["warnings"]);
}
