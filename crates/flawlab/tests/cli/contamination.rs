//! `--exclude` and `--cutoff`.

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::train;
use crate::server::*;

#[test]
fn what_overlaps_the_test_data_is_not_trained_on() {
    let (lab, mut rows) = (Lab::new(), functions(30));
    // The usual functions are so alike that they overlap as near copies.
    for (n, row) in rows.iter_mut().enumerate() {
        let code = |call| format!("void f{n}(char *a{n}, char *b{n}) {{ {call}(a{n}, b{n}); }}");
        (row["code"], row["fixed"]) = (json!(code("strcpy")), json!(code("safe_copy")));
        row["lines"] = json!([1]);
    }
    lab.write_lines("data.jsonl", rows[..20].to_vec());
    // One row shares only a CVE, and the test data is laid out in its own way.
    let mut tested = rows[17..].to_vec();
    tested[0]["code"] = json!("int other(void) { return 1; }");
    let renamed = |row: &Value| json!({"func": row["code"], "target": 1, "cve": row["cve"]});
    lab.write_lines("test.jsonl", tested.iter().map(renamed));

    lab.run("data convert data.jsonl --exclude test.jsonl -o clean.jsonl")
        .exits(0)
        .says("left out 3 of 20");
    assert_eq!(json_lines(&lab.read("clean.jsonl")).last().unwrap()["id"], "id16");
    lab.run("data convert data.jsonl --exclude data.jsonl -o none.jsonl")
        .exits(2)
        .says("leaves none");

    for (flags, remembers) in [("--out all", true), ("--exclude test.jsonl --out clean", false)] {
        lab.run(&train("roberta-classifier", &format!("--paired --epochs 1 {flags}"))).exits(0);
        let model = flags.rsplit(' ').next().unwrap();
        let report = lab.json(&format!("eval --data test.jsonl --model {model} --resamples 100"));
        assert_eq!(warns(&report, "may come from memory"), remembers);
    }
    assert!(lab.read("clean/README.md").contains("--exclude test.jsonl"));
}

#[test]
fn a_model_that_knows_only_old_samples_falls_after_the_cutoff() {
    let (lab, mut rows) = (Lab::new(), functions(41));
    for (n, row) in rows.iter_mut().enumerate() {
        row["date"] = json!(["2024-06-30", "2024-07-01", "2024"][n / 20]);
    }
    lab.write_lines("data.jsonl", rows);
    let server = Server::new(|_, request| {
        let is_known = (0..20).any(|n| question(request).contains(&format!("copy{n}(")));
        reply(if is_known && question(request).contains("strcpy") { "Yes" } else { "No" })
    });
    lab.run(&format!("{EVAL} {} --cutoff 2030", server.model())).exits(2).says("0 after it");
    assert!(server.requests().is_empty());

    let around = &lab.eval(&format!("{} --cutoff 2024-06 --out run", server.model()))["cutoff"][0];
    let nets = ["before", "after", "difference"].map(|side| around[side]["net"]["value"].clone());
    assert_eq!((json!(nets), &around["undated"]), (json!([1.0, 0.0, -1.0]), &json!(2)));
    assert!(around["difference"]["net"]["high"].as_f64().unwrap() < 0.0);
    assert!(lab.run("report run").exits(0).out.contains("Up to 2024-06-30 and after it"));
    lab.run("report run --cutoff 2001").exits(2).says("--cutoff");
}
