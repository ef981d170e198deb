//! The `null:` models.

use serde_json::json;

use crate::lab::*;

#[test]
fn the_starter_set_needs_no_data_and_has_no_easy_shortcut() {
    let report = Lab::new().json(
        "eval --model null:coin --model null:length --model null:nearest \
        --task all --resamples 200",
    );
    let detect = &report["results"][0];
    assert!(
        detect["data"].as_str().unwrap().contains("model-labelled")
            && detect["pairs"]["n"].as_u64() >= Some(40)
    );
    assert!(detect["baselines"]["null:shorter"]["net"]["value"].as_f64().unwrap().abs() < 0.15);
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_named_baseline_is_a_result_and_the_others_stay_baselines() {
    let report = Lab::new().eval("--model null:none --model null:all --model null:shorter");
    let results = report["results"].as_array().unwrap();
    assert_eq!(
        results.iter().map(|result| &result["model"]).collect::<Vec<_>>(),
        ["null:none", "null:all", "null:shorter"]
    );
    assert_eq!([0, 1, 2].map(|index| metric(&results[index], "f1")), [0.0, 2.0 / 3.0, 1.0]);
    assert_eq!(results[0]["baselines"]["null:all"]["f1"], results[1]["metrics"]["f1"]);
}

#[test]
fn whitespace_gives_the_label_away_only_until_it_is_normalised() {
    let lab = Lab::new();
    let row = |n: usize| {
        let indent = ["    ", "     "][n % 2];
        json!({
            "code": format!("int f{n}(int a) {{\n{indent}a += {n};\n{indent}return a;\n}}"),
            "label": n % 2,
        })
    };
    lab.write_lines("data.jsonl", (0..100).map(row));
    let (raw, normalised) =
        (lab.eval("--model null:whitespace --normalize none"), lab.eval("--model null:whitespace"));
    assert!(metric(&raw["results"][0], "auc") > 0.95 && warns(&raw, "hitespace"));
    assert!(
        (metric(&normalised["results"][0], "auc") - 0.5).abs() < 0.15
            && !warns(&normalised, "hitespace")
    );
    assert!(
        raw["results"][0]["methods"]["null:whitespace"]
            .as_str()
            .unwrap()
            .contains("cross-validated by group")
    );
}

#[test]
fn nearest_copies_a_relative_only_where_a_split_lets_it() {
    let lab = Lab::new();
    let row = |n: usize| {
        let (family, split) = (n / 2, ["train", "test"][n % 2]);
        let code = format!("void part{n}() {{ family{family}(); family{family}(); }}");
        json!({
            "code": code,
            "cve": format!("CVE-2020-{}", 1000 + family),
            "description": format!("word{family}"),
            "split": split,
        })
    };
    lab.write_lines("data.jsonl", (0..40).map(row));
    let leaky = lab.eval("--model null:nearest --task describe");
    assert!(metric(&leaky["results"][0], "rouge_1") == 1.0 && warns(&leaky, "training"));
    assert_eq!(
        metric(
            &lab.eval("--model null:nearest --task describe --split all")["results"][0],
            "rouge_1"
        ),
        0.0
    );
}

#[test]
fn nearest_finds_a_relatives_flaw_line_where_it_has_moved() {
    let lab = Lab::new();
    lab.write_lines("data.jsonl", [
        json!({"code": "void f() {\n  put(a, n);\n  get(b);\n}", "lines": [2], "split": "train"}),
        json!({"code": "int other() {\n  stop();\n  return 1;\n}", "lines": [3], "split": "train"}),
        json!({"code": "void f() {\n\n  get(b);\n  put(c, n);\n}", "lines": [4], "split": "test"}),
    ]);
    let report = lab.json("eval --data data.jsonl --task locate --model null:nearest");
    assert_eq!(["f1", "top_1"].map(|name| metric(&report["results"][0], name)), [1.0, 1.0]);
}
