//! Beam search.

use flawlab_core::generator::Stop;
use flawlab_kernels::Kernels;

use super::*;
use crate::backend::{Fast, Plain};
use crate::engine::EngineLimits;
use crate::tests::batching::{ROOMY, engine, run};

/// A model with more end tokens than its own, so that beams end at different lengths.
#[derive(Deserialize)]
pub(super) struct Searches {
    end_tokens: Vec<u32>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    prompt: String,
    beams: u32,
    max_output: u32,
    stop: Vec<String>,
    text: String,
    tokens: u64,
}

fn search(text: &str, beams: u32, max_output: u32) -> Request {
    Request { beams: Some(beams), ..free(text, max_output) }
}

#[test]
fn replies_equal_those_of_transformers_in_any_batch_and_on_either_backend() {
    let searches = expected().beams;
    assert_eq!(searches.len(), 3);
    for (name, Searches { end_tokens, cases }) in searches {
        let ends = serde_json::json!({"eos_token_id": end_tokens}).to_string();
        let copy = copy_of(&name).with("generation_config.json", ends);
        let model = copy.open();
        let request = |case: &Case| Request {
            stop: case.stop.clone(),
            ..search(&case.prompt, case.beams, case.max_output)
        };
        let requests: Vec<_> = cases.iter().map(request).collect();
        let cramped = EngineLimits { rows: 7, sequences: 3, ..ROOMY };
        for replies in [
            ask_all(&model, &requests),
            run(
                &model,
                &mut engine(&model, Fast { kernels: Kernels::fastest() }, cramped),
                &requests,
            ),
            run(&model, &mut engine(&model, Plain, ROOMY), &requests),
        ] {
            for ((reply, case), request) in replies.iter().zip(&cases).zip(&requests) {
                let found = (&reply.text, reply.usage.unwrap().output_tokens);
                assert_eq!(found, (&case.text, case.tokens), "{name}: {request:?}");
                assert!(reply.stop == Stop::Finished || case.tokens == u64::from(case.max_output));
            }
        }
    }
}

/// A search keeps its earlier nodes in the cache. Choices are scored without that.
#[test]
fn kept_nodes_give_the_logits_of_a_whole_tree_in_every_family() {
    use crate::model::{SequenceChunk, TokenTree};
    for name in ["mistral", "qwen2", "phi", "gpt_bigcode", "t5", "bart", "plbart"] {
        let model = open(&fixture(name));
        let network =
            model.decoder(Fast { kernels: Kernels::fastest() }, &Cancel::default()).unwrap();
        let tokens = model.decoding.prompts.encode(&user("int x;")).unwrap();
        let encoder_len = model.decoding.prompts.encoder_tokens(&tokens);
        let forward = |cache: &mut _, cached, tree: &TokenTree| {
            let chunk = SequenceChunk {
                cache,
                encoder_len,
                cached,
                tokens: &tokens[cached..],
                tree: Some(tree),
            };
            network.forward(&mut [chunk], &Cancel::default()).unwrap().values().to_vec()
        };
        let mut whole = TokenTree::default();
        let mut grown = TokenTree::default();
        let mut cache = network.empty_cache();
        let (mut logits, mut leaves) = (forward(&mut cache, 0, &grown), [0; 3]);
        for depth in 0..30 {
            grown.keep_computed();
            let parents = [leaves[depth % 3], leaves[0], leaves[2]];
            for (index, parent) in parents.into_iter().enumerate() {
                let token = (5 + depth + index) as u32;
                leaves[index] = grown.child(parent, token);
                whole.child(parent, token);
            }
            logits.extend(forward(&mut cache, tokens.len(), &grown));
        }
        assert_close(&logits, &forward(&mut network.empty_cache(), 0, &whole), 1e-3, name);
    }
}

#[test]
fn each_step_computes_one_row_for_each_beam() {
    let model = tiny();
    let mut engine = engine(&model, Fast { kernels: Kernels::fastest() }, ROOMY);
    let usage = run(&model, &mut engine, &[search("int x;", 4, 10)])[0].usage.unwrap();
    assert_eq!(engine.rows_computed as u64, usage.input_tokens + 4 * 9);
}

#[test]
fn a_word_is_scored_where_the_best_reply_gives_it() {
    // A search of one step finds the greedy token, which is then scored either way.
    let model = tiny();
    let prompts = (0..200).map(|number| format!("x{number}"));
    let greedy = prompts.map(|prompt| (ask(&model, free(&prompt, 1)).text, prompt));
    let mut words = greedy.filter(|(text, _)| {
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphabetic())
    });
    let (word, prompt) = words.next().unwrap();
    let scoring =
        |request| ask(&model, Request { score_words: strings(&[&word, "No"]), ..request });
    let expected = scoring(free(&prompt, 1)).log_probs;
    assert_eq!(expected.len(), 2);
    assert_close(&scoring(search(&prompt, 3, 1)).log_probs, &expected, 1e-4, "words");
}

#[test]
fn constrained_decoding_ignores_beams_and_impossible_searches_are_refused() {
    let (model, constrained) = (tiny(), choice("int x;", &["Yes", "No"]));
    let wide = ask(&model, Request { beams: Some(4), ..constrained.clone() });
    assert_close(&wide.log_probs, &ask(&model, constrained).log_probs, 1e-4, "constrained");
    for request in
        [search("a", 0, 4), search("a", 65, 4), Request { temperature: 0.5, ..search("a", 2, 4) }]
    {
        let result = model.generate(&[request], &Cancel::default(), &|_, _| {});
        assert!(
            matches!(result, Err(cause) if !cause.is_resumable() && cause.to_string().contains("--beams"))
        );
    }
    let mut small = engine(&model, Plain, EngineLimits { longest_prompt: 100, ..ROOMY });
    let replies = run(&model, &mut small, &[search("a", 10, 20), search("a", 2, 20)]);
    assert!(matches!(&replies[0].stop, Stop::Failed(cause) if cause.contains("--beams")));
    assert!(replies[1].usage.is_some());
}
