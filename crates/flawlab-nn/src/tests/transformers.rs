//! Against what Transformers computed: see `scripts/make_model_fixtures.py`.

use flawlab_kernels::Kernels;
use serde::Deserialize;

use super::*;
use crate::backend::{Backend, Fast, Plain};
use crate::model::{SequenceChunk, TokenTree};

const TOLERANCE: f64 = 1e-3;

#[derive(Deserialize)]
pub(super) struct Expected {
    logit_stride: usize,
    max_output: u32,
    choices: Vec<String>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    messages: Vec<Message>,
    text: String,
    ids: Vec<u32>,
    logits: Vec<f32>,
    greedy: String,
    greedy_tokens: u64,
    choices: Vec<f64>,
    numbers: Vec<f64>,
}

impl Expected {
    pub(super) fn read(path: &Path) -> Self {
        let expected: Self = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        assert!(!expected.cases.is_empty());
        expected
    }

    fn check_logits<B: Backend>(&self, model: &LocalModel, backend: B, name: &str) {
        let decoder = model.decoder(backend, &Cancel::default()).unwrap();
        for case in &self.cases {
            let cache = &mut decoder.empty_cache();
            let encoder_len = model.decoding.prompts.encoder_tokens(&case.ids);
            let chunk = SequenceChunk {
                cache,
                encoder_len,
                cached: 0,
                tokens: &case.ids,
                tree: Some(TokenTree::ROOT),
            };
            let logits = decoder.forward(&mut [chunk], &Cancel::default()).unwrap();
            let logits: Vec<_> = logits.row(0).iter().copied().step_by(self.logit_stride).collect();
            let errors = logits.iter().zip(&case.logits).map(|(a, b)| (a - b).abs());
            eprintln!("{name}: logits within {:.0e}", errors.fold(0.0, f32::max));
            assert_close(&logits, &case.logits, TOLERANCE, name);
        }
    }

    pub(super) fn check_prompts_and_replies(&self, model: &LocalModel) {
        for case in &self.cases {
            assert_eq!(model.render(&case.messages).unwrap(), case.text);
            assert_eq!(model.decoding.prompts.encode(&case.messages).unwrap(), case.ids);
            assert_eq!(model.count_tokens(&case.messages).unwrap() as usize, case.ids.len());

            let request = |constraint| Request {
                messages: case.messages.clone(),
                constraint,
                max_output: self.max_output,
                ..Request::default()
            };
            let choices = Some(OutputConstraint::Choice(self.choices.clone()));
            let numbers =
                Some(OutputConstraint::Numbers { last: case.numbers.len() as u32, most: 1 });
            let replies = ask_all(model, &[None, choices, numbers].map(request));
            assert_eq!(replies[0].text, case.greedy);
            let usage = replies[0].usage.unwrap();
            assert_eq!(usage.input_tokens, case.ids.len() as u64);
            assert_eq!(usage.output_tokens, case.greedy_tokens);
            assert_close(&replies[1].log_probs, &case.choices, TOLERANCE, "choices");
            assert_close(&replies[2].log_probs, &case.numbers, TOLERANCE, "numbers");
        }
    }
}

fn matches_transformers(name: &str) {
    let model = open(&fixture(name));
    let expected = Expected::read(&fixture(name).join("expected.json"));
    expected.check_logits(&model, Plain, "plain");
    for kernels in Kernels::available() {
        expected.check_logits(&model, Fast { kernels }, kernels.name());
    }
    expected.check_prompts_and_replies(&model);
}

#[test]
fn llama_with_grouped_heads_and_tied_embeddings() {
    matches_transformers("tiny-llama");
}

#[test]
fn llama_with_biases_linear_rope_and_f16_shards() {
    matches_transformers("llama-linear-rope");
}

#[test]
fn llama3_rope_with_one_key_head_and_three_digit_tokens() {
    matches_transformers("llama3-rope");
}

#[test]
fn llama3_rope_as_transformers_4_spells_it() {
    let copy = Scratch::of("llama3-rope");
    let config: Value =
        serde_json::from_slice(&fs::read(copy.file("config.json")).unwrap()).unwrap();
    let mut rope = config["rope_parameters"].as_object().unwrap().clone();
    let copy = copy
        .setting("config.json", "rope_theta", rope.remove("rope_theta").unwrap())
        .setting("config.json", "rope_scaling", rope)
        .setting("config.json", "rope_parameters", Value::Null);
    Expected::read(&copy.file("expected.json")).check_prompts_and_replies(&copy.open());
}

#[test]
fn mistral_with_a_sliding_window_and_pieces_that_mark_spaces() {
    matches_transformers("mistral");
}

#[test]
fn qwen2_with_a_window_in_some_layers() {
    matches_transformers("qwen2");
}

#[test]
fn qwen3_with_normalised_heads() {
    matches_transformers("qwen3");
}

#[test]
fn phi_with_parallel_blocks_partial_rotation_and_a_biased_head() {
    matches_transformers("phi");
}

#[test]
fn gpt2_with_transposed_weights_and_scores_scaled_by_layer() {
    matches_transformers("gpt2");
}

#[test]
fn gpt_bigcode_with_one_key_head_or_many() {
    matches_transformers("gpt_bigcode");
    matches_transformers("gpt_bigcode-many-heads");
}

#[test]
fn t5_with_few_buckets_and_a_scaled_tied_head() {
    matches_transformers("t5");
}

#[test]
fn t5_with_a_gate_its_own_head_and_a_start_token_to_write() {
    matches_transformers("t5-gated");
}

#[test]
fn bart_with_a_deeper_decoder_and_a_forced_start() {
    matches_transformers("bart");
}

#[test]
fn plbart_with_scaled_embeddings_and_a_language_tag() {
    matches_transformers("plbart");
}

fn published_matches_transformers(repo: &str, expected: &str) {
    let OpenedModel::Generator(model) = published(repo) else { panic!("{repo} is a classifier") };
    let expected = Expected::read(&fixture(expected));
    expected.check_logits(&model, Fast { kernels: Kernels::fastest() }, repo);
    expected.check_prompts_and_replies(&model);
}

#[test]
#[ignore = "needs a download from the hub"]
fn real_smollm2_from_the_hub() {
    published_matches_transformers("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm2.json");
}

#[test]
#[ignore = "needs a download from the hub"]
fn real_gpt2_from_the_hub() {
    published_matches_transformers("openai-community/gpt2", "real-gpt2.json");
}

#[test]
#[ignore = "needs a download from the hub"]
fn real_t5_from_the_hub() {
    published_matches_transformers("google-t5/t5-small", "real-t5.json");
}

#[test]
#[ignore = "needs a download of more than a gigabyte from the hub"]
fn large_real_bart_and_flan_t5_from_the_hub() {
    published_matches_transformers("facebook/bart-large-cnn", "real-bart.json");
    published_matches_transformers("google/flan-t5-small", "real-flan-t5.json");
}
