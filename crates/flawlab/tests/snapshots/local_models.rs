//! `eval`, `train` and `probe` with tiny models that run on the CPU.

use crate::inputs::{EVAL, split_functions};
use crate::lab::functions;
use crate::transcript::Transcript;

const TRAIN: &str = "train --data data.jsonl --paired --batch-size 8 --learning-rate 0.01";

fn with_checkpoint(name: &str) -> Transcript {
    let transcript = Transcript::of_local_models();
    transcript.copy_checkpoint(name);
    transcript
}

#[test]
fn prompted_checkpoint() {
    let mut transcript = with_checkpoint("tiny-llama");
    let eval = format!("{EVAL} --paired --model tiny-llama --limit 2 --json");
    transcript.run(&format!("{eval} --shots 1 --task detect,assess,locate"));
    transcript.run(&format!("{eval} --shots 0 --task describe --max-output 4 --temperature 0.8"));
    transcript.run_in_full(&format!("{eval} --shots 0 --show-prompts"));
    transcript.check("eval_checkpoint");
}

#[test]
fn classifier() {
    let mut transcript = with_checkpoint("roberta-classifier");
    transcript.run(&format!("{EVAL} --paired --model roberta-classifier --limit 2 --json"));
    transcript.run(&format!("{EVAL} --paired --model roberta-classifier --task locate"));
    transcript.check("eval_classifier");
}

#[test]
fn stored_models() {
    let mut transcript = Transcript::of_local_models();
    for (folder, data, model, tasks) in [
        ("model-format-1", "data.jsonl", "linevul", "all"),
        ("graph-builder-1", "data.jsonl", "ivdetect", "detect,locate"),
        ("probe-format-1", "pairs.jsonl --paired", "run", "detect"),
    ] {
        transcript.copy_fixture(folder);
        transcript.run(&format!(
            "eval --data {folder}/{data} --model {folder}/{model} --task {tasks} --limit 2 \
             --resamples 100 --out {folder}-run --json"
        ));
    }
    transcript.check("eval_stored_models");
}

#[test]
fn fine_tuning() {
    let mut transcript = with_checkpoint("roberta-classifier");
    transcript.copy_checkpoint("tiny-llama");
    transcript.write_lines("data.jsonl", split_functions(10));
    let full = format!("{TRAIN} --base roberta-classifier --epochs 2 --out full");
    transcript.run(&full);
    transcript.run(&format!("{full} --json"));
    transcript.run(&format!("{full} --seed 1"));
    transcript.run(&format!(
        "{TRAIN} --base tiny-llama --method lora --task assess --epochs 1 --out adapter"
    ));
    transcript.check("train_fine_tuning");
}

#[test]
fn graph_networks() {
    let mut transcript = Transcript::of_local_models();
    transcript.write_lines("data.jsonl", split_functions(10));
    for method in ["devign", "ivdetect"] {
        transcript.run(&format!("{TRAIN} --method {method} --width 8 --epochs 2 --out {method}"));
    }
    transcript.check("train_graph_networks");
}

#[test]
fn probing() {
    let mut transcript = with_checkpoint("planted");
    transcript.copy_checkpoint("planted-oracle");
    transcript.write_lines("data.jsonl", functions(10));
    transcript.run(
        "probe --data data.jsonl --model planted --oracle planted-oracle --folds 3 --steer \
         --steer-pairs 2 --strengths 0.5 --random-directions 1 --resamples 100 --json",
    );
    transcript.check("probe");
}
