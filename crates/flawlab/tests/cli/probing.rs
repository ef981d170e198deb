//! `probe`, on a tiny model that holds `strcpy` along one axis and never says so.

use std::fs;

use serde_json::{Value, json};

use crate::lab::*;

fn model(name: &str) -> String {
    format!("'{}'", fixture(&format!("../flawlab-nn/tests/fixtures/{name}")))
}

fn probe(arguments: &str) -> String {
    format!("probe --data pairs.jsonl --model {} {arguments}", model("planted"))
}

/// Every other fix is shorter than its function.
fn pairs(numbers: std::ops::Range<usize>) -> impl Iterator<Item = Value> {
    numbers.map(|n| {
        let code =
            |call: &str| format!("void f{n}(char *a) {{\n  {call}(a, b{});\n}}", n * 37 % 101);
        let fix =
            [["put", "set", "cp"], ["copy_at_most", "bounded_set", "move_with_care"]][n % 2][n % 3];
        json!({"id": format!("p{n}"), "code": code("strcpy"), "fixed": code(fix), "label": 1})
    })
}

fn lab_with(count: usize) -> Lab {
    let lab = Lab::new();
    lab.write_lines("pairs.jsonl", pairs(0..count));
    lab
}

/// Returns the result of one way of asking the model, such as `logits`.
fn result_of<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["results"].as_array().unwrap().iter().find(|result| result["way"] == name).unwrap()
}

fn control(report: &Value, name: &str, metric: &str) -> f64 {
    result_of(report, "probe")["baselines"][name][metric]["value"].as_f64().unwrap()
}

#[test]
fn it_finds_the_planted_direction_and_steering_along_it_flips_the_verdict() {
    let lab = lab_with(60);
    let steering = "--steer --steer-pairs 10 --strengths 0.5 --random-directions 4";
    let report =
        lab.json(&probe(&format!("--oracle {} {steering} --out run", model("planted-oracle"))));
    let ways: Vec<_> =
        report["results"].as_array().unwrap().iter().map(|result| &result["way"]).collect();
    assert_eq!(ways, ["text", "logits", "oracle", "probe"]);
    assert!(report["results"].as_array().unwrap().iter().all(|result| result["scored"] == 120));
    assert_eq!(
        ["pair_rank", "pair_rank_balanced"].map(|name| metric(result_of(&report, "probe"), name)),
        [1.0; 2]
    );
    assert_eq!(
        ["flag_rate", "pair_rank"].map(|name| metric(result_of(&report, "text"), name)),
        [0.0, 0.5]
    );
    assert!((control(&report, "null:shuffled-labels", "pair_rank") - 0.5).abs() < 0.2);
    assert_eq!(control(&report, "null:tokens", "pair_rank"), 1.0);
    let strata = ["pair_rank_added", "pair_rank_removed", "pair_rank_balanced"];
    assert_eq!(strata.map(|name| control(&report, "null:shorter", name)), [1.0, 0.0, 0.5]);

    let saved: Value = serde_json::from_str(&lab.read("run/probe.json")).unwrap();
    let direction: Vec<f64> = serde_json::from_value(saved["direction"].clone()).unwrap();
    assert!(
        direction[0] > 0.95 * direction.iter().map(|x| x * x).sum::<f64>().sqrt(),
        "{direction:?}"
    );
    let steered = report["probes"][0]["steering"].as_array().unwrap();
    let rates: Vec<_> = steered.iter().map(|row| metric(row, "flag_rate")).collect();
    assert_eq!((&steered[2]["direction"], &steered[2]["strength"]), (&json!("probe"), &json!(0.5)));
    assert_eq!(rates[..3], [0.0, 0.0, 1.0]);
    assert!(rates.len() == 11 && rates[3..].iter().sum::<f64>() <= 2.0, "{rates:?}");
    assert_eq!(report["probes"][0]["layers"].as_array().unwrap().len(), 8);

    assert_eq!(lab.json("report run"), report);
    let page = lab.run("report run --format html").exits(0).out;
    for title in
        ["Ways of asking", "Pair rank by layer", "Where the fix removed code", "Steering: net"]
    {
        assert!(page.contains(title), "{title}");
    }
    for format in ["text", "markdown", "latex", "csv"] {
        assert!(
            lab.run(&format!("report run --full --format {format}"))
                .exits(0)
                .out
                .contains("probe at ")
        );
    }
}

#[test]
fn a_saved_probe_answers_in_eval_as_it_did_on_the_data_that_it_was_tested_on() {
    let lab = lab_with(12);
    lab.write_lines("train.jsonl", pairs(10..40));
    lab.write("prompts.toml", "detect = 'Safe?\\n{code}\\nSay.'".replace('\'', "\""));
    let report = lab.json(&probe(
        "--train train.jsonl --fit-on functions --prompts prompts.toml --normalize none --out run",
    ));
    assert!(warns(&report, "that the probe did not learn from: 2."));
    assert_eq!(metric(result_of(&report, "probe"), "accuracy"), 1.0);

    assert!(!warns(
        &lab.json("eval --data pairs.jsonl --paired --model run --out again"),
        "trained"
    ));
    let probed = lab.stored("run", "answers");
    let again: Vec<_> = lab
        .stored("again", "answers")
        .into_iter()
        .filter(|answer| answer["model"] == "run")
        .collect();
    assert_eq!(again.len(), 24);
    for answer in again {
        let first = probed
            .iter()
            .find(|stored| stored["variant"] == "probe" && stored["id"] == answer["id"]);
        assert!(
            (first.unwrap()["score"].as_f64().unwrap() - answer["score"].as_f64().unwrap()).abs()
                < 1e-5
        );
    }
    assert!(warns(
        &lab.json("eval --data train.jsonl --paired --model run"),
        "56 of 60 test samples"
    ));

    let mut saved: Value = serde_json::from_str(&lab.read("run/probe.json")).unwrap();
    saved["model"] = model("tiny-llama").trim_matches('\'').into();
    lab.write("run/probe.json", saved.to_string());
    lab.run("eval --data pairs.jsonl --model run").exits(2).says("not those that it was fitted on");
}

#[test]
fn lost_and_damaged_work_is_done_again_to_the_same_result() {
    let lab = lab_with(12);
    let command = probe("--steer --strengths 1 --random-directions 1 --out run");
    let whole = lab.json(&command);
    lab.run(&command).exits(0).says("steering").says("96 reused, 0 to do");

    for stem in ["answers", "steering"] {
        let file = &lab.files("run", stem).pop().unwrap();
        let bytes = fs::read(file).unwrap();
        fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
    }
    lab.run("report run").exits(3).says("steered answers missing");
    fs::remove_file(lab.path("run/probe-fit.json")).unwrap();
    let cached = fs::read_dir(&lab.files("cache/activations-v1", "")[0]).unwrap().next();
    fs::write(cached.unwrap().unwrap().path(), [7; 100]).unwrap();
    assert_eq!(
        lab.run(&format!("{command} --json")).exits(0).says("23 reused, 1 to do").json(),
        whole
    );
    lab.run(&format!("{command} --folds 4")).exits(2).says("other settings");
}

#[test]
fn every_kind_of_local_model_is_asked_in_the_ways_that_it_has() {
    let lab = lab_with(12);
    let trained = format!("'{}'", fixture("tests/fixtures/model-format-1/linevul"));
    let describer = format!("'{}'", fixture("tests/fixtures/model-format-1/adapter"));
    for (model, expected) in [
        (model("t5"), &["text", "logits", "probe"][..]),
        (format!("{} --free --max-output 2", model("planted")), &["text", "logits", "probe"]),
        (trained, &["logits", "probe"]),
        (describer, &["probe"]),
    ] {
        let report = lab.json(&format!("probe --data pairs.jsonl --no-cache --model {model}"));
        let results = report["results"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(results.iter().map(|result| &result["way"])),
            expected,
            "{model}"
        );
        assert!(
            results.iter().all(|result| result["pending"] == 0)
                && result_of(&report, "probe")["scored"] == 24
        );
        assert!(lab.files(results[0]["run"].as_str().unwrap(), "activations").is_empty());
    }
    assert!(!lab.path("cache/activations-v1").exists());
}

#[test]
fn pairs_that_do_not_fit_and_samples_without_a_fix_are_counted() {
    let lab = Lab::new();
    let long = "x = y + 1;\n".repeat(60);
    let others = [
        json!({"id": "long", "code": "int g();", "fixed": long, "label": 1}),
        json!({"id": "alone", "code": "int h();", "label": 0}),
    ];
    lab.write_lines("pairs.jsonl", pairs(0..12).chain(others));
    let report = lab.json(&probe("--max-input 200 --too-long skip"));
    assert!(warns(&report, "in no pair: 1."));
    for name in ["text", "logits", "probe"] {
        assert_eq!(result_of(&report, name)["outcomes"], json!({"answered": 24, "too_long": 2}));
    }
    assert!(report["probes"][0]["findings"][1].as_str().unwrap().contains("cannot show"));
    assert_eq!(result_of(&lab.json(&probe("--max-input 200")), "probe")["cut"], 1);
}

#[test]
fn what_cannot_be_probed_is_said_before_any_run_is_made() {
    let lab = lab_with(12);
    lab.write_lines("few.jsonl", pairs(0..4));
    lab.write_lines("single.jsonl", [json!({"code": "int f();", "label": 1})]);
    let [planted, encoder, oracle] = ["planted", "roberta-classifier", "planted-oracle"].map(model);
    for (data, model, cause) in [
        ("pairs", "openai:any".to_owned(), "has no activations"),
        ("few", planted.clone(), "too few pairs"),
        ("single", planted.clone(), "has no pairs"),
        ("pairs", format!("{planted} --train single.jsonl"), "the training data"),
        ("pairs", format!("{encoder} --steer"), "answers in words"),
        ("pairs", format!("{planted} --oracle {planted}"), "no adapter"),
        ("pairs", format!("{} --oracle {oracle}", model("tiny-llama")), "planted-oracle"),
    ] {
        lab.run(&format!("probe --data {data}.jsonl --model {model}")).exits(2).says(cause);
    }
    assert!(!lab.path("flawlab-runs").exists());
}
