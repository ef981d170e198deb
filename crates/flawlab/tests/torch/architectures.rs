//! Architectures that the native engine lacks go through every command.

use serde_json::json;

use crate::lab::*;
use crate::support::*;

fn check(names: &[&str]) {
    let lab = Lab::with_rule(false);
    lab.make_checkpoints(names);
    let mut models = String::new();
    for name in names {
        let probe = "probe --data data.jsonl --limit 24 --resamples 100 --steer \
                     --steer-pairs 2 --strengths 1";
        let report = lab
            .torch(&format!("{probe} --random-directions 1 --model {name} --json"))
            .exits(0)
            .json();
        assert!(
            report["results"].as_array().unwrap().iter().any(|result| result["way"] == "probe")
        );

        let flags = "--method lora --epochs 3 --limit 48 --learning-rate 0.01";
        lab.torch(&format!("train --data data.jsonl --base {name} {flags} --out {name}-lora"))
            .exits(0);
        let epochs = &lab.read_json(&format!("{name}-lora/flawlab.json"))["epochs"];
        assert!(
            epochs[2]["training_loss"].as_f64() < epochs[0]["training_loss"].as_f64(),
            "{name}: {epochs}"
        );
        models += &format!(" --model {name} --model {name}-lora");
    }
    let report = lab.torch(&format!("{FEW} {models} --json")).exits(0).json();
    let outcomes = Vec::from_iter(
        report["results"].as_array().unwrap().iter().map(|result| &result["outcomes"]),
    );
    assert_eq!(outcomes, vec![&json!({"answered": 8}); 2 * names.len()]);
}

#[test]
#[ignore = "needs PyTorch"]
fn mixtures_of_experts_are_evaluated_probed_and_trained() {
    check(&["qwen3_moe", "gpt_oss"]);
}

#[test]
#[ignore = "needs PyTorch"]
fn gemma_3_and_starcoder_2_are_evaluated_probed_and_trained() {
    check(&["gemma3_text", "starcoder2"]);
}

#[test]
#[ignore = "needs PyTorch"]
fn gpt_oss_is_asked_for_its_final_channel() {
    let lab = Lab::with_rule(false);
    lab.make_checkpoints(&["gpt_oss"]);
    let shown = lab.torch(&format!("{FEW} --model gpt_oss --shots 0 --show-prompts")).exits(0);
    assert!(
        shown.out.contains("<|end|><|start|>assistant<|channel|>final<|message|>"),
        "{}",
        shown.out
    );
}
