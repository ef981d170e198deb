//! Both engines give the same replies, classes and activations.

use flawlab_core::generator::Request;

use super::{activations, classes, folder, on_torch, prompts};
use crate::tests::{ask_all, assert_close, choice, fixture, free, numbers, strings};
use crate::{LocalModel, LocalOptions, ModelSource};

const TOLERANCE: f64 = 1e-3;

/// Every kind of request, for each prompt.
fn requests() -> Vec<Request> {
    let kinds = |(seed, prompt): (u64, &String)| {
        [
            choice(prompt, &["Yes", "No", "Not sure", "Not so"]),
            numbers(prompt, 12, 3),
            free(prompt, 3 + seed as u32),
            Request { temperature: 0.8, seed: Some(seed), ..free(prompt, 5) },
            Request { beams: Some(3), ..free(prompt, 5) },
            Request { score_words: strings(&["the", "function"]), ..free(prompt, 4) },
        ]
    };
    (0..).zip(&prompts()).flat_map(kinds).collect()
}

fn check_replies(source: &ModelSource, requests: &[Request]) {
    let ask = |options| ask_all(&LocalModel::open(source, &options).unwrap(), requests);
    for (at, (native, torch)) in
        ask(LocalOptions::default()).iter().zip(ask(on_torch())).enumerate()
    {
        let what = format!("{source}, request {at}");
        assert_eq!(
            (&torch.text, &torch.stop, torch.usage),
            (&native.text, &native.stop, native.usage),
            "{what}"
        );
        assert_close(&torch.log_probs, &native.log_probs, TOLERANCE, &what);
    }
}

/// Activations are compared relative to their vector's largest number, if that is above 1: a few of
/// SmolLM2's are in the thousands, where the numbers of f32 are themselves 0.001 apart.
fn check_activations(source: &ModelSource, width: usize) {
    let native = activations(source, &LocalOptions::default(), true);
    for (native, torch) in native.iter().zip(activations(source, &on_torch(), true)) {
        let what = source.to_string();
        assert_close(&torch.log_probs, &native.log_probs, TOLERANCE, &what);
        let [native, torch] = [native, &torch].map(|all| [&all.pooled[..], &all.segment].concat());
        assert_eq!(native.len(), torch.len());
        for (native, torch) in native.chunks(width).zip(torch.chunks(width)) {
            let largest = native.iter().fold(1.0, |most: f32, value| most.max(value.abs()));
            assert_close(torch, native, TOLERANCE * f64::from(largest), &what);
        }
    }
}

#[test]
#[ignore = "needs PyTorch"]
fn each_way_of_decoding_gives_the_same_replies() {
    for name in ["tiny-llama", "mistral", "gpt2", "gpt_bigcode", "phi", "qwen3", "t5-gated", "bart"]
    {
        check_replies(&folder(&fixture(name)), &requests());
    }
}

#[test]
#[ignore = "needs PyTorch"]
fn each_kind_of_classifier_gives_the_same_classes() {
    for family in ["bert", "roberta", "qwen2", "t5", "plbart"] {
        let source = folder(&fixture(&format!("{family}-classifier")));
        assert_close(
            &classes(&source, &on_torch()),
            &classes(&source, &LocalOptions::default()),
            TOLERANCE,
            family,
        );
    }
}

#[test]
#[ignore = "needs PyTorch"]
fn each_kind_of_model_gives_the_same_activations() {
    for name in [
        "tiny-llama",
        "mistral",
        "gpt2",
        "t5",
        "roberta-classifier",
        "t5-classifier",
        "qwen2-classifier",
    ] {
        check_activations(&folder(&fixture(name)), 1);
    }
}

#[test]
#[ignore = "needs PyTorch, and downloads SmolLM2 and roberta-base"]
fn real_weights_agree_too() {
    let hub = |repo: &str| ModelSource::Hub { repo: repo.into(), revision: None };
    let smollm2 = hub("HuggingFaceTB/SmolLM2-135M-Instruct");
    let asking = |prompt: &String| Request {
        score_words: strings(&["Yes", "No"]),
        ..free(&format!("{prompt}\nAnswer Yes or No."), 6)
    };
    check_replies(
        &smollm2,
        &[&requests()[..12], &Vec::from_iter(prompts().iter().map(asking))].concat(),
    );
    check_activations(&smollm2, 576);
    check_activations(&hub("FacebookAI/roberta-base"), 1);
}

#[test]
#[ignore = "needs PyTorch"]
fn logits_are_not_rounded_to_the_type_of_the_weights() {
    let options = LocalOptions { dtype: Some(crate::Dtype::Bf16), ..on_torch() };
    let model = LocalModel::open(&folder(&fixture("tiny-llama")), &options).unwrap();
    let replies = ask_all(
        &model,
        &Vec::from_iter(prompts().iter().map(|prompt| choice(prompt, &["a", "b"]))),
    );
    // The difference of two logits of bf16 would have only a few binary digits.
    let is_coarse =
        |difference: f64| ((difference * 4096.0).round() - difference * 4096.0).abs() < 1e-2;
    assert!(!replies.iter().all(|reply| is_coarse(reply.log_probs[0] - reply.log_probs[1])));
}
