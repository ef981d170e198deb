//! Batches, padding and shared prefixes change nothing in architectures that only PyTorch has.

use std::process::Command;

use serde::Deserialize;
use serde_json::json;

use super::{activations, classes, folder, in_checkout, on_torch, prompts, python};
use crate::LocalModel;
use crate::tests::{Scratch, ask_all, assert_close, choice, fixture, free, read_json, tiny, user};

const DECODERS: [&str; 15] = [
    "qwen3_moe",
    "gpt_oss",
    "gemma3_text",
    "starcoder2",
    "granite",
    "smollm3",
    "yarn",
    "phi3",
    "deepseek_v2",
    "qwen3_5",
    "mistral3",
    "gemma3",
    "mamba",
    "mamba2",
    "recurrent_gemma",
];
const CHOICES: [&str; 3] = ["Yes", "No", "Not sure"];
const MAX_OUTPUT: u32 = 5;

#[derive(Deserialize)]
struct Answer {
    log_probs: Vec<f64>,
    greedy: Vec<u32>,
    last_of_first_layer: Vec<f32>,
}

#[test]
#[ignore = "needs PyTorch"]
fn each_answers_as_it_does_alone_in_plain_transformers() {
    // The last is past the length at which Phi-3 changes its rotary embedding.
    let texts = [prompts(), vec![prompts()[0].clone() + &"x = y + 1;\n".repeat(160)]].concat();
    let encoder = tiny().decoding.prompts;
    let question = |text: &String| {
        let choices = CHOICES.map(|choice| encoder.encode_reply(choice).unwrap());
        json!({"prompt": encoder.encode(&user(text)).unwrap(), "choices": choices, "max_output": MAX_OUTPUT})
    };
    assert!(encoder.encode(&user(&texts[4])).unwrap().len() > 1024);
    let out = Scratch::empty()
        .with("questions.json", json!(Vec::from_iter(texts.iter().map(question))).to_string());
    let script = in_checkout("crates/flawlab-torch/tests/tiny_checkpoints.py");
    let made = Command::new(python())
        .args([&script, &fixture("tiny-llama"), out.path()])
        .args(DECODERS)
        .output()
        .unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));

    // Transformers 4 wrote an infinity as Python spells it.
    let mut config: serde_json::Value = read_json(&out.file("mamba2/config.json"));
    config["time_step_limit"] = "LIMIT".into();
    let out =
        out.with("mamba2/config.json", config.to_string().replace("\"LIMIT\"", "[0.0, Infinity]"));

    let requests = Vec::from_iter(
        texts.iter().flat_map(|text| [choice(text, &CHOICES), free(text, MAX_OUTPUT)]),
    );
    for name in DECODERS {
        let answers: Vec<Answer> = read_json(&out.file(name).join("answers.json"));
        let source = folder(&out.file(name));
        let replies = ask_all(&LocalModel::open(&source, &on_torch()).unwrap(), &requests);
        for (replies, answer) in replies.chunks(2).zip(&answers) {
            assert_close(&replies[0].log_probs, &answer.log_probs, 1e-3, name);
            let text = encoder.vocabulary.decode_continuation(&answer.greedy).unwrap();
            assert_eq!(replies[1].text, text.strip_prefix(' ').unwrap_or(&text), "{name}");
        }
        for (found, answer) in activations(&source, &on_torch(), false).iter().zip(&answers) {
            assert_close(&found.pooled[..32], &answer.last_of_first_layer, 1e-3, name);
        }
    }
}

#[test]
#[ignore = "needs PyTorch"]
fn classifiers_and_adapters_answer_as_they_do_in_transformers_and_peft() {
    let vocabulary = tiny().decoding.prompts.vocabulary;
    let tokens = |text: &String| {
        let tokens = vocabulary.encode_text(text, 2048).unwrap().tokens;
        if tokens.is_empty() { vec![0] } else { tokens }
    };
    let out = Scratch::empty()
        .with("texts.json", json!(Vec::from_iter(super::texts().iter().map(tokens))).to_string());
    let script = in_checkout("crates/flawlab-torch/tests/tiny_classifiers.py");
    let made = Command::new(python())
        .args([&script, &fixture("tiny-llama"), out.path()])
        .output()
        .unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    for name in ["modernbert", "xlnet", "convbert", "dora", "resized"] {
        let expected: Vec<Vec<f64>> = read_json(&out.file(name).join("answers.json"));
        assert_close(
            &classes(&folder(&out.file(name)), &on_torch()),
            &expected.concat(),
            1e-3,
            name,
        );
    }
}
