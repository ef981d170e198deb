//! Devign, ReVeal and IVDetect, from raw functions to ranked lines.

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::pseudo_random;
use crate::training::{contents, wait_for_steps};

const METHODS: [&str; 3] = ["devign", "reveal", "ivdetect"];
const QUICK: &str = "train --data data.jsonl --width 16 --batch-size 8 --learning-rate 0.01";

/// Each function reads two variables from `source` or `table`, and passes one to `sink`. It is flawed
/// if that one came from `source`. Both classes have the same tokens in the same places, but for names
/// that stand on either side equally often, so only the edges from a definition to its use tell.
fn planted() -> Vec<Value> {
    let function = |n: usize| {
        let (flawed, split) =
            (n % 2 == 1, ["train", "train", "train", "validation", "test"][n % 5]);
        // A name that is used once or twice has no vector of its own.
        let (tainted, clean) =
            (format!("v{}", pseudo_random(n, 0)), format!("v{}", pseudo_random(n, 1)));
        let filler = |purpose: u64| {
            let count = 2 + pseudo_random(n, purpose) % 2;
            (0..count).map(move |index| format!("note({});", pseudo_random(n + index, purpose) % 5))
        };
        let mut definitions = [format!("{tainted} = source();"), format!("{clean} = table();")];
        definitions.rotate_left(pseudo_random(n, 2) % 2);
        let mut lines = vec!["void f() {".to_owned()];
        let sink = format!("sink({});", if flawed { &tainted } else { &clean });
        for (purpose, line) in (3..).zip(definitions.into_iter().chain([sink])) {
            lines.extend(filler(purpose).chain([line]));
        }
        lines.extend(filler(6).chain(["}".to_owned()]));
        let ends = (1..).zip(&lines).filter(|(_, line)| flawed && line.contains(&tainted));
        json!({
            "id": n, "code": lines.join("\n"), "split": split, "label": u8::from(flawed),
            "lines": Vec::from_iter(ends.map(|(number, _)| number)),
        })
    };
    (0..200).map(function).collect()
}

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write_lines("data.jsonl", planted());
    lab
}

fn learns_and_explains(method: &str) {
    let lab = lab();
    let flags = "--width 32 --batch-size 8 --learning-rate 0.003 --epochs 25 --patience 0";
    lab.run(&format!("train --data data.jsonl --method {method} {flags} --out model")).exits(0);
    let report = lab.test("--task detect,locate --model model --model null:tokens");
    let result = |model: &str, task: &str| {
        let mut results = report["results"].as_array().unwrap().iter();
        results.find(|result| result["model"] == model && result["task"] == task).unwrap()
    };
    let auc = metric(result("model", "detect"), "auc");
    let of_tokens = metric(result("null:tokens", "detect"), "auc");
    assert!(auc > 0.95 && of_tokens < 0.7, "{auc}, and {of_tokens} from the tokens");
    // Two of about fifteen lines are the ends of the planted edge.
    let top = metric(result("model", "locate"), "top_1");
    assert!(top >= 0.9, "{top}");
}

#[test]
fn devign_learns_a_rule_of_the_edges_and_points_at_it() {
    learns_and_explains("devign");
}

#[test]
fn reveal_learns_a_rule_of_the_edges_and_points_at_it() {
    learns_and_explains("reveal");
}

#[test]
fn ivdetect_learns_a_rule_of_the_edges_and_points_at_it() {
    learns_and_explains("ivdetect");
}

#[test]
fn a_kill_threads_and_the_test_split_change_no_byte_and_the_card_repeats_the_run() {
    for method in METHODS {
        let lab = lab();
        let command = format!("{QUICK} --method {method} --epochs 3");
        let record = lab.json(&format!("{command} --out unbroken"));
        assert_eq!(record["second_stage"].is_object(), method == "reveal");

        let killed = format!("{command} --out model --save-every 0");
        let mut child = lab.command(&killed).spawn().unwrap();
        wait_for_steps(&lab, &mut child, 2);
        child.kill().unwrap();
        child.wait().unwrap();
        Ran::from(lab.command(&killed).env("RAYON_NUM_THREADS", "1").output().unwrap()).exits(0);
        assert!(contents(&lab, "model") == contents(&lab, "unbroken"), "{method}");

        let card = lab.read("model/README.md");
        lab.run(card.lines().find_map(|line| line.strip_prefix("    flawlab ")).unwrap()).exits(0);
        assert!(contents(&lab, "model") == contents(&lab, "again"), "{method}");

        // Loaded from its files, it scores as its best epoch did in memory.
        let stage = if method == "reveal" { &record["second_stage"] } else { &record };
        let best = &stage["epochs"][stage["best_epoch"].as_u64().unwrap() as usize - 1];
        let auc = metric(&lab.test("--model model --split validation")["results"][0], "auc");
        assert!((auc - best["validation_score"].as_f64().unwrap()).abs() < 1e-9, "{method}");

        lab.write_lines("data.jsonl", planted().into_iter().filter(|row| row["split"] != "test"));
        lab.run(&format!("{command} --out without")).exits(0);
        let weights = |folder| std::fs::read(lab.path(folder).join("model.safetensors")).unwrap();
        assert!(weights("model") == weights("without"), "{method}");
    }
}

#[test]
fn words_come_from_the_training_split_alone() {
    let lab = Lab::new();
    let with_word_of_split = |mut row: Value| {
        let word = format!("only_in_{}", row["split"].as_str().unwrap());
        row["code"] = row["code"].as_str().unwrap().replace("note", &word).into();
        row
    };
    lab.write_lines("data.jsonl", planted().into_iter().map(with_word_of_split));
    lab.run(&format!("{QUICK} --method reveal --epochs 1 --out model")).exits(0);
    let lexicon = lab.read("model/lexicon.json");
    assert_eq!((lexicon.matches("only_in_").count(), lexicon.contains("only_in_train")), (1, true));
}

#[test]
fn a_function_without_a_graph_is_counted_and_never_called_safe() {
    let lab = Lab::new();
    let mut rows = planted();
    for row in &mut rows[..10] {
        row["code"] = format!("int x{};", row["id"]).into();
    }
    lab.write_lines("data.jsonl", rows.clone());
    lab.run(&format!("{QUICK} --method devign --epochs 1 --max-input 70 --out model"))
        .exits(0)
        .says("6 of 120 training functions have no graph and are left out, 3 of them vulnerable")
        .says("training functions are cut: --max-input is 70 syntax nodes");
    let result = &lab.test("--model model")["results"][0];
    assert_eq!(result["outcomes"], json!({"answered": 38, "not_analysed": 2}));
    assert!(result["cut"].as_u64() > Some(0));
    assert_eq!(
        lab.test("--model model --too-long skip")["results"][0]["outcomes"]["too_long"],
        result["cut"]
    );
    assert_eq!(lab.test("--model model --max-input 999")["results"][0]["cut"], 0);

    lab.write_lines("data.jsonl", rows.drain(..10));
    lab.run("eval --data data.jsonl --model model").exits(4).says("no graph: no function");
    lab.run(&format!("{QUICK} --method reveal --out none"))
        .exits(2)
        .says("none of the training functions");
}

#[test]
fn twenty_raw_functions_become_a_model_that_refuses_other_graphs_and_damage() {
    let lab = Lab::new();
    let record = lab.json(&format!("{QUICK} --paired --method ivdetect --epochs 1 --out model"));
    assert_eq!(record["graph_builder"], json!({"name": "flawlab", "version": 1}));
    assert!(
        lab.json("eval --model model --resamples 100")["results"][0]["metrics"]["auc"].is_object()
    );

    for builder in
        [json!({"name": "joern", "version": 1}), json!({"name": "flawlab", "version": 999})]
    {
        let mut other = record.clone();
        other["graph_builder"] = builder;
        lab.write("model/flawlab.json", other.to_string());
        lab.run("eval --model model")
            .exits(2)
            .says("this flawlab has only the graph builder flawlab");
    }
    lab.write("model/flawlab.json", record.to_string());
    lab.write("model/lexicon.json", r#"{"words": [], "kinds": []}"#);
    lab.run("eval --model model").exits(2).says("vectors should be");
    lab.write("model/model.safetensors", "short");
    lab.run("eval --model model").exits(2).says("model.safetensors");
}

#[test]
fn flags_of_other_methods_are_refused() {
    let lab = Lab::new();
    for (flags, cause) in [
        ("--method devign --base x", "takes no --base"),
        ("--method devign --dropout 0.1", "does not apply"),
        ("--method reveal --task describe", "for detect and locate"),
        ("--method ivdetect --pooling mean", "by a language model"),
    ] {
        lab.run(&format!("{QUICK} --paired {flags} --out model")).exits(2).says(cause);
    }
}
