//! The task `classify`.

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::*;
use crate::server::*;

/// Each function's CWEs, and what the model says of it.
const CASES: [(&str, &str); 8] = [
    ("CWE-787", "CWE-787"),
    ("CWE-787", "It is CWE-125, I think."),
    ("CWE-787", "CWE-416"),
    ("CWE-20, CWE-416", "Not CWE-20. Final answer: **CWE-416**"),
    ("CWE-190", "CWE-369"),
    ("CWE-190", "I have no idea."),
    ("NVD-CWE-Other", "CWE-20"),
    ("NVD-CWE-noinfo", "CWE-20"),
];

fn lab() -> Lab {
    let (lab, mut rows) = (Lab::new(), functions(CASES.len()));
    for (row, (cwes, _)) in rows.iter_mut().zip(CASES) {
        row["cwe"] = json!(cwes);
    }
    lab.write_lines("data.jsonl", rows);
    lab
}

#[track_caller]
fn check(result: &Value) {
    assert_eq!(result["n"], 6);
    // F1 is 1/2 for CWE-787 and 2/3 for CWE-416, and 0 for the other three.
    let expected = [("accuracy", 2.0 / 6.0), ("accuracy_family", 3.0 / 6.0), ("f1", 7.0 / 30.0)];
    for (name, value) in expected {
        assert!((metric(result, name) - value).abs() < 1e-12, "{name}: {}", metric(result, name));
    }
}

#[test]
fn exact_and_family_matches_are_scored() {
    let server = Server::new(|_, request| {
        let n = (0..CASES.len()).find(|n| question(request).contains(&format!("copy{n}(")));
        reply(CASES[n.unwrap()].1)
    });
    let lab = lab();
    let result = &lab.eval(&format!("{} --task classify --out run", server.model()))["results"][0];
    check(result);
    assert_eq!(result["confusion_matrix"]["CWE-190"], json!({"CWE-369": 1, "unanswered": 1}));
    // Of 36 ways to match an answer with a sample, 3 for CWE-787 and 2 for CWE-416 are right.
    let by_chance = result["baselines"]["null:rate"]["accuracy"]["value"].as_f64().unwrap();
    assert!((by_chance - 5.0 / 36.0).abs() < 1e-12);
    assert_eq!(result["baselines"]["null:majority"]["accuracy"]["value"], 0.5);

    assert!(lab.run("report run --full").exits(0).out.contains("Confusion matrix"));
    lab.run("report run -o page.html").exits(0);
    assert!(lab.read("page.html").contains("Confusion matrix"));
    let rows = json_lines(&lab.run("report run --format samples").exits(0).out);
    assert_eq!(rows.iter().filter(|row| row["truth"] == row["answer"]).count(), 2);
}

#[test]
fn a_file_gives_cwes_in_a_column_of_that_name() {
    let lab = lab();
    let cwes = [json!("CWE-787"), json!(125), json!("cwe-416"), json!(["CWE-416"]), json!("369")];
    lab.write_lines(
        "answers.jsonl",
        (0..).zip(cwes).map(|(n, cwe)| json!({"id": format!("id{n}"), "cwe": cwe})),
    );
    check(&lab.eval("--model file:answers.jsonl --task classify")["results"][0]);
}

#[test]
fn a_cwe_beside_a_verdict_leaves_detection_alone() {
    let lab = Lab::new();
    lab.write_lines(
        "answers.jsonl",
        (0..10).map(|n| json!({"id": format!("id{n}"), "text": "Yes", "cwe": "CWE-120"})),
    );
    let report = lab.json("eval --data data.jsonl --model file:answers.jsonl --resamples 100");
    assert_eq!(metric(&report["results"][0], "recall"), 1.0);
}

#[test]
fn a_local_model_can_name_only_real_cwes() {
    let lab = lab();
    let flags =
        format!("--model '{}' --task classify --shots 0 --limit 2", tiny_base("tiny-llama"));
    assert_eq!(lab.eval(&flags)["results"][0]["outcomes"], json!({"answered": 2}));
}

#[test]
fn a_classifier_learns_a_planted_rule() {
    let (lab, mut rows) = (Lab::new(), planted(false));
    for row in rows.iter_mut().filter(|row| row["label"] == 1) {
        let by_rating = json!({"low": "CWE-125", "medium": "CWE-476", "high": "CWE-190"});
        row["cwe"] = by_rating[row["severity"].as_str().unwrap()].clone();
    }
    lab.write_lines("data.jsonl", rows);
    let flags = "--task classify --epochs 12 --learning-rate 0.01 --dropout 0 --out model";
    let record = lab.json(&train("roberta-classifier", flags));
    assert_eq!(record["settings"]["cwes"], json!(["CWE-125", "CWE-190", "CWE-476"]));
    assert!(metric(&lab.test("--model model --task classify")["results"][0], "accuracy") > 0.9);

    // Without its record, it is a classifier like any from Transformers.
    std::fs::remove_file(lab.path("model/flawlab.json")).unwrap();
    assert!(metric(&lab.test("--model model --task classify")["results"][0], "accuracy") > 0.9);
}
