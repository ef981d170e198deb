//! What users stored with an earlier flawlab. These fixtures are never made again.

use serde_json::Value;

use crate::lab::*;

/// Later reports may have more keys.
#[track_caller]
fn assert_holds(found: &Value, expected: &Value, tolerance: f64, path: &str) {
    match expected {
        Value::Object(fields) => {
            // An interval of no width is no figure to keep.
            let is_point = expected["low"].is_number() && expected["low"] == expected["high"];
            let kept = fields
                .iter()
                .filter(|(key, _)| !is_point || !["low", "high"].contains(&key.as_str()));
            kept.for_each(|(key, value)| {
                assert_holds(&found[key], value, tolerance, &format!("{path}.{key}"))
            });
        }
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| {
            assert_holds(&found[at], item, tolerance, &format!("{path}[{at}]"))
        }),
        Value::Number(number) => assert!(
            found
                .as_f64()
                .is_some_and(|found| (found - number.as_f64().unwrap()).abs() < tolerance),
            "{path} is {found}"
        ),
        _ => assert_eq!(found, expected, "{path}"),
    }
}

/// The `answers` name their models within `folder`.
#[track_caller]
fn assert_answers(lab: &Lab, folder: &str, answers: &str) {
    let stored = lab.stored("run", "answers");
    for mut expected in json_lines(answers) {
        expected["model"] = format!("{folder}/{}", expected["model"].as_str().unwrap()).into();
        let is_it =
            |row: &&Value| ["model", "task", "id"].iter().all(|key| row[key] == expected[key]);
        assert_holds(stored.iter().find(is_it).unwrap(), &expected, 1e-4, "answer");
    }
}

#[test]
fn a_run_of_format_1_opens_whole_and_scores_as_it_did() {
    let (lab, run) = (Lab::new(), fixture("tests/fixtures/run-format-1"));
    let expected = serde_json::from_str(include_str!("../fixtures/run-format-1.json")).unwrap();
    let report = lab.json(&format!("report '{run}' --missing drop"));
    assert_holds(&report, &expected, 1e-9, "report");
    assert!(!warns(&report, "Damaged"));
    assert_eq!(lab.json(&format!("report '{run}' --read judge"))["results"][0]["pending"], 0);
    lab.run(&format!("report '{run}' --format html")).exits(0);
}

#[test]
fn completions_in_a_run_of_format_1_score_as_they_did() {
    let (lab, run) = (Lab::new(), fixture("tests/fixtures/completions-format-1/run"));
    let expected = include_str!("../fixtures/completions-format-1/report.json");
    let report = lab.json(&format!("report '{run}' --missing drop"));
    assert_holds(&report, &serde_json::from_str(expected).unwrap(), 1e-9, "report");
    lab.run(&format!("report '{run}' --format html")).exits(0);
}

/// Transformers and PEFT gave the stored answers too.
#[test]
fn trained_models_of_format_1_answer_as_they_did_and_know_their_groups() {
    let (lab, folder) = (Lab::new(), fixture("tests/fixtures/model-format-1"));
    let eval = format!(
        "eval --data '{folder}/data.jsonl' --task all --model '{folder}/linevul' --model '{folder}/adapter'"
    );
    assert!(!warns(&lab.json(&format!("{eval} --out run")), "trained"));
    assert_answers(&lab, &folder, include_str!("../fixtures/model-format-1/answers.jsonl"));
    assert!(warns(&lab.json(&format!("{eval} --split train")), "12 of 12 test samples"));
}

#[test]
fn a_probe_of_format_1_reports_and_answers_as_it_did() {
    let (lab, folder) = (Lab::new(), fixture("tests/fixtures/probe-format-1"));
    let expected = include_str!("../fixtures/probe-format-1/report.json");
    let report = lab.json(&format!("report '{folder}/run' --missing drop"));
    assert_holds(&report, &serde_json::from_str(expected).unwrap(), 1e-9, "report");

    let eval = format!("eval --data '{folder}/pairs.jsonl' --paired --model '{folder}/run'");
    assert!(warns(&lab.json(&format!("{eval} --out run")), "20 of 20 test samples"));
    let stored = lab.stored("run", "answers");
    for expected in json_lines(include_str!("../fixtures/probe-format-1/answers.jsonl")) {
        let is_it =
            |row: &&Value| row["id"] == expected["id"] && row["model"] == format!("{folder}/run");
        assert_holds(stored.iter().find(is_it).unwrap(), &expected, 1e-4, "answer");
    }
}

/// A change to the graph builder or to an outline fails here, until it keeps the old way for these.
#[test]
fn graph_networks_of_builder_1_answer_as_they_did() {
    let (lab, folder) = (Lab::new(), fixture("tests/fixtures/graph-builder-1"));
    let models = ["devign", "reveal", "ivdetect"].map(|name| format!("--model '{folder}/{name}'"));
    lab.json(&format!(
        "eval --data '{folder}/data.jsonl' --task detect,locate {} --out run",
        models.join(" ")
    ));
    assert_answers(&lab, &folder, include_str!("../fixtures/graph-builder-1/answers.jsonl"));
}
