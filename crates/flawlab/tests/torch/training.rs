//! A model that one engine has trained is the same model in the other.

use serde_json::Value;

use crate::lab::*;
use crate::support::*;

/// Trains each case with `engine`, and evaluates all of them with both engines.
fn check(engine: &str, task: &str, cases: &[(&str, &str)]) {
    let lab = Lab::with_rule(false);
    let mut models = String::new();
    for (at, (base, flags)) in cases.iter().enumerate() {
        lab.torch(&train(
            base,
            &format!("{flags} {QUICK} --task {task} --engine {engine} --out m{at}"),
        ))
        .exits(0);
        models += &format!(" --model m{at}");
    }
    for engine in ["native", "torch"] {
        lab.torch(&format!("{FEW} --task {task} {models} --engine {engine} --out {engine}"))
            .exits(0);
    }
    assert_same_answers(&lab, "native", "torch");
}

const DETECTORS: [(&str, &str); 3] = [
    ("bert-classifier", "--method lora"),
    ("gpt2", "--method lora"),
    ("roberta-classifier", "--method svuld --contrast simcl --paired"),
];
const LOCATORS: [(&str, &str); 2] =
    [("roberta-classifier", "--method linevul"), ("tiny-llama", "")];
const DESCRIBERS: [(&str, &str); 2] = [
    ("roberta-classifier", "--method lora --max-output 6 --decoder-layers 1"),
    ("t5", "--method lora --max-output 6"),
];
const ASSESSORS: [(&str, &str); 1] = [("t5", "")];

fn check_all_tasks(engine: &str) {
    check(engine, "detect", &DETECTORS);
    check(engine, "assess", &ASSESSORS);
    check(engine, "locate", &LOCATORS);
    check(engine, "describe", &DESCRIBERS);
}

#[test]
#[ignore = "needs PyTorch"]
fn what_pytorch_trains_the_native_engine_runs() {
    check_all_tasks("torch");
}

#[test]
#[ignore = "needs PyTorch"]
fn what_the_native_engine_trains_pytorch_runs() {
    check_all_tasks("native");
}

#[test]
#[ignore = "needs PyTorch"]
fn lora_over_four_bits_learns_and_is_evaluated_over_four_bits() {
    let lab = Lab::with_rule(false);
    let flags = "--method lora --dtype nf4 --epochs 3 --learning-rate 0.01 --out model";
    lab.torch(&train("tiny-llama", flags)).exits(0);
    let report = lab
        .torch("eval --data data.jsonl --split validation --model model --out run --json")
        .exits(0)
        .json();
    let record = lab.read_json("model/flawlab.json");
    let best =
        &record["epochs"][record["best_epoch"].as_u64().unwrap() as usize - 1]["validation_score"];
    let auc = metric(&report["results"][0], "auc");
    assert!(auc > 0.8, "{auc}");
    assert_close(&[auc], &[best.as_f64().unwrap()], "the validation AUC");
    assert!(lab.read("run/manifest.json").contains(r#""dtype": "nf4""#));
    assert_ne!(record["engine"]["bitsandbytes"], Value::Null);
}
