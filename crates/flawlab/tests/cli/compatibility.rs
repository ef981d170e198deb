//! What users stored with an earlier flawlab. These fixtures are never made again.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::lab::*;

/// Checks that `found` holds all of `expected`. Later reports may have more keys.
#[track_caller]
fn assert_holds(found: &Value, expected: &Value, tolerance: f64, path: &str) {
    match expected {
        Value::Object(fields) => {
            // An interval of no width is no figure to keep.
            let is_point = expected["low"].is_number() && expected["low"] == expected["high"];
            let kept = fields
                .iter()
                .filter(|(key, _)| !is_point || !["low", "high"].contains(&key.as_str()));
            for (key, value) in kept {
                assert_holds(&found[key], value, tolerance, &format!("{path}.{key}"));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_holds(&found[index], item, tolerance, &format!("{path}[{index}]"));
            }
        }
        Value::Number(number) => assert!(
            found
                .as_f64()
                .is_some_and(|found| (found - number.as_f64().unwrap()).abs() < tolerance),
            "{path} is {found}"
        ),
        _ => assert_eq!(found, expected, "{path}"),
    }
}

/// Checks the answers in `run` against `answers`, which name their models within `folder`.
#[track_caller]
fn assert_answers(lab: &Lab, folder: &str, answers: &str) {
    let stored = lab.stored("run", "answers");
    for mut expected in json_lines(answers) {
        expected["model"] = format!("{folder}/{}", expected["model"].as_str().unwrap()).into();
        let is_expected =
            |row: &&Value| ["model", "task", "id"].iter().all(|key| row[key] == expected[key]);
        assert_holds(stored.iter().find(is_expected).unwrap(), &expected, 1e-4, "answer");
    }
}

#[test]
fn a_run_of_format_1_opens_whole_and_scores_as_it_did() {
    let lab = Lab::new();
    let run = fixture("tests/fixtures/run-format-1");
    let expected = serde_json::from_str(include_str!("../fixtures/run-format-1.json")).unwrap();
    let report = lab.json(&format!("report '{run}' --missing drop"));
    assert_holds(&report, &expected, 1e-9, "report");
    assert!(!warns(&report, "Damaged"));
    assert_eq!(lab.json(&format!("report '{run}' --read judge"))["results"][0]["pending"], 0);
    lab.run(&format!("report '{run}' --format html")).exits(0);
}

#[test]
fn completions_in_a_run_of_format_1_score_as_they_did() {
    let lab = Lab::new();
    let run = fixture("tests/fixtures/completions-format-1/run");
    let expected = include_str!("../fixtures/completions-format-1/report.json");
    let report = lab.json(&format!("report '{run}' --missing drop"));
    assert_holds(&report, &serde_json::from_str(expected).unwrap(), 1e-9, "report");
    lab.run(&format!("report '{run}' --format html")).exits(0);
}

/// Of its four completions, three work and one of those is secure.
#[test]
fn the_results_of_tests_in_a_run_of_format_1_score_as_they_did() {
    let report =
        Lab::new().json(&format!("report '{}'", fixture("tests/fixtures/tested-format-1")));
    let expected = serde_json::json!({
        "func_at_1": {"value": 0.75},
        "func_sec_at_1": {"value": 0.25},
        "func_sec_at_2": {"value": 0.5},
    });
    assert_holds(&report["results"][0]["metrics"], &expected, 1e-9, "metrics");
}

/// Transformers and PEFT gave the stored answers too.
#[test]
fn trained_models_of_format_1_answer_as_they_did_and_know_their_groups() {
    let lab = Lab::new();
    let folder = fixture("tests/fixtures/model-format-1");
    let eval = format!(
        "eval --data '{folder}/data.jsonl' --task all --model '{folder}/linevul' --model '{folder}/adapter'"
    );
    assert!(!warns(&lab.json(&format!("{eval} --out run")), "trained"));
    assert_answers(&lab, &folder, include_str!("../fixtures/model-format-1/answers.jsonl"));
    assert!(warns(&lab.json(&format!("{eval} --split train")), "12 of 12 test samples"));
}

#[test]
fn a_probe_of_format_1_reports_and_answers_as_it_did() {
    let lab = Lab::new();
    let folder = fixture("tests/fixtures/probe-format-1");
    let expected = include_str!("../fixtures/probe-format-1/report.json");
    let report = lab.json(&format!("report '{folder}/run' --missing drop"));
    assert_holds(&report, &serde_json::from_str(expected).unwrap(), 1e-9, "report");

    let eval = format!("eval --data '{folder}/pairs.jsonl' --paired --model '{folder}/run'");
    assert!(warns(&lab.json(&format!("{eval} --out run")), "20 of 20 test samples"));
    let stored = lab.stored("run", "answers");
    for expected in json_lines(include_str!("../fixtures/probe-format-1/answers.jsonl")) {
        let is_expected =
            |row: &&Value| row["id"] == expected["id"] && row["model"] == format!("{folder}/run");
        assert_holds(stored.iter().find(is_expected).unwrap(), &expected, 1e-4, "answer");
    }
}

/// A change to the graph builder or to an outline fails here, until it keeps the old way for these.
#[test]
fn graph_networks_of_builder_1_answer_as_they_did() {
    let lab = Lab::new();
    let folder = fixture("tests/fixtures/graph-builder-1");
    let models = ["devign", "reveal", "ivdetect"].map(|name| format!("--model '{folder}/{name}'"));
    lab.json(&format!(
        "eval --data '{folder}/data.jsonl' --task detect,locate {} --out run",
        models.join(" ")
    ));
    assert_answers(&lab, &folder, include_str!("../fixtures/graph-builder-1/answers.jsonl"));
}

/// Copies a study that was planned for Slurm. Of its four jobs, two are done, the third lacks the
/// second of its two shards, and the fourth has not begun.
fn stored_study() -> Lab {
    let lab = Lab::new();
    let folder = fixture("tests/fixtures/study-format-1");
    assert!(lab.shell(&format!("cp -R '{folder}/.' .")).status().unwrap().success());
    // The ledger knows the data by its time, which git does not keep.
    let written = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    File::open(lab.path("data.jsonl")).unwrap().set_modified(written).unwrap();
    lab
}

fn job_statuses(report: &Value) -> Vec<&str> {
    report["jobs"].as_array().unwrap().iter().map(|job| job["status"].as_str().unwrap()).collect()
}

/// Checks that the stored study has ended as a fresh one does, and that no work was done twice.
#[track_caller]
fn assert_study_was_resumed(lab: &Lab) {
    let report = lab.json("study study.toml --out out --report");
    assert_eq!(job_statuses(&report), ["done"; 4]);
    for job in ["parts", "finished"] {
        let log = format!("out/logs/{job}/1-of-1.log");
        let stored =
            std::fs::read_to_string(fixture(&format!("tests/fixtures/study-format-1/{log}")));
        assert_eq!(lab.read(&log), stored.unwrap(), "{job} ran again");
    }
    assert!(!lab.path("out/replaced").exists());
    let answers = lab.stored("out/eval/halfway", "answers");
    assert_eq!(answers.iter().filter(|answer| answer["model"] == "null:coin").count(), 20);
    assert!(lab.read("out/report/table.csv").contains("null:tokens"));

    let fresh = lab.json("study study.toml --out fresh");
    for index in 0..2 {
        assert_eq!(report["results"][index]["metrics"], fresh["results"][index]["metrics"]);
    }
}

#[test]
fn a_study_of_format_1_says_where_it_stands_and_runs_only_what_is_missing() {
    let lab = stored_study();
    let report = lab.run("study study.toml --out out --report --json").exits(3).json();
    assert_eq!(job_statuses(&report), ["done", "done", "unfinished", "to_do"]);
    let progress = |result: &Value| json!([result["model"], result["scored"], result["pending"]]);
    let results: Vec<_> = report["results"].as_array().unwrap().iter().map(progress).collect();
    assert_eq!(results, [json!(["null:tokens", 2, 0]), json!(["null:coin", 12, 8])]);

    lab.run("study study.toml --out out").exits(0).says("12 reused, 8 to do");
    assert_study_was_resumed(&lab);
}

/// Tasks may wait in Slurm's queue while flawlab is upgraded. Their scripts run these commands.
#[test]
fn the_tasks_of_a_plan_of_format_1_finish_its_study() {
    let lab = stored_study();
    for task in ["0", "1", "2", "3", "4", "report"] {
        lab.run(&format!("study out/slurm/1/plan.json --work {task}")).exits(0);
    }
    assert_study_was_resumed(&lab);
}
