//! Each kind of reply, mostly on a model whose probabilities are known.

use std::collections::HashSet;

use candle_core::DType;
use flawlab_core::generator::Stop;
use serde_json::json;

use super::*;

const END: &str = "<|im_end|>";

/// A model whose next token depends only on the last: for each token, the probabilities of those
/// that follow. Tokens are spelt as in the tokenizer, where a prompt ends in `Ċ` and `Ġ` is a
/// space.
fn chain(rules: &[(&str, &[(&str, f32)])]) -> Scratch {
    let copy = Scratch::of("tiny-llama");
    let tokenizer = tokenizers::Tokenizer::from_file(copy.file("tokenizer.json")).unwrap();
    let id = |token: &str| tokenizer.token_to_id(token).expect(token) as usize;
    copy.with_weights(|tensors| {
        let (size, width) = tensors["model.embed_tokens.weight"].dims2().unwrap();
        tensors.values_mut().for_each(|tensor| *tensor = tensor.zeros_like().unwrap());
        // Each rule has a dimension, which the final norm scales to exactly 1.
        let (mut embeddings, mut head) = (vec![0.0_f32; size * width], vec![-40.0; size * width]);
        for (dimension, (token, next)) in rules.iter().enumerate() {
            embeddings[id(token) * width + dimension] = 1000.0;
            for (token, probability) in *next {
                head[id(token) * width + dimension] = probability.ln();
            }
        }
        let table = |values| Tensor::from_vec(values, (size, width), &Device::Cpu).unwrap();
        let gain = Tensor::ones(width, DType::F32, &Device::Cpu).unwrap() / (width as f64).sqrt();
        tensors.insert("model.embed_tokens.weight".into(), table(embeddings));
        tensors.insert("lm_head.weight".into(), table(head));
        tensors.insert("model.norm.weight".into(), gain.unwrap());
    })
}

#[track_caller]
fn assert_probabilities(log_probs: &[f64], expected: &[f64]) {
    let found: Vec<_> = log_probs.iter().map(|log_prob| log_prob.exp()).collect();
    assert_close(&found, expected, 1e-5, "probabilities");
}

#[test]
fn a_choice_of_two_tokens_gets_the_product_of_their_probabilities() {
    let copy = chain(&[
        ("Ċ", &[("Q", 0.6), ("Z", 0.4)]),
        ("Q", &[("X", 0.5), ("J", 0.3), (END, 0.2)]),
        ("Z", &[("X", 0.9), (END, 0.1)]),
    ]);
    let model = copy.open();
    let request = choice("?", &["QX", "QJ", "ZX"]);
    let reply = ask(&model, request.clone());
    assert_probabilities(&reply.log_probs, &[0.3, 0.18, 0.36]);
    assert_eq!((&*reply.text, reply.usage.unwrap().output_tokens), ("ZX", 2));
    assert!(reply.seconds > 0.0);

    // At half the temperature, the odds are squared: 0.36² in 0.3² + 0.18² + 0.36², or 51%.
    let seeded = |seed| Request { temperature: 0.5, seed: Some(seed), ..request.clone() };
    let replies = ask_all(&model, &(0..1000).map(seeded).collect::<Vec<_>>());
    assert!((475..555).contains(&replies.iter().filter(|reply| reply.text == "ZX").count()));
}

#[test]
fn a_number_is_not_credited_with_those_that_start_like_it() {
    let copy = chain(&[
        ("Ċ", &[("1", 0.7), ("3", 0.3)]),
        ("1", &[("2", 0.8), ("9", 0.1), (END, 0.1)]),
        ("2", &[(",", 0.6), (END, 0.4)]),
        ("3", &[("0", 0.5), (END, 0.3), (",", 0.2)]),
        (",", &[("Ġ", 1.0)]),
        ("Ġ", &[("9", 0.2), ("3", 0.8)]),
    ]);
    let model = copy.open();
    let reply = ask(&model, numbers("?", 12, 5));
    let mut expected = [0.0; 12];
    (expected[0], expected[2], expected[11]) = (0.07, 0.15, 0.56);
    assert_probabilities(&reply.log_probs, &expected);
    assert_eq!((&*reply.text, reply.usage.unwrap().output_tokens), ("12, 3", 5));

    assert_eq!(ask(&model, numbers("?", 12, 1)).text, "12");
    assert_eq!(ask(&model, numbers("?", 11, 5)).text, "3");
    assert_eq!(ask(&model, Request { max_output: 4, ..numbers("?", 12, 5) }).text, "12");
}

#[test]
fn a_list_holds_distinct_numbers_in_range_however_hot_the_sampling() {
    for name in ["tiny-llama", "llama3-rope", "mistral"] {
        let limits = [(1, 3), (2, 9), (11, 11), (25, 3), (120, 6)];
        let requests: Vec<_> = (0..60)
            .zip(limits.iter().cycle())
            .map(|(seed, &(last, most))| Request {
                temperature: 100.0,
                seed: Some(seed),
                ..numbers("?", last, most)
            })
            .collect();
        let mut longest = 0;
        for (reply, &(last, most)) in
            ask_all(&open(&fixture(name)), &requests).iter().zip(limits.iter().cycle())
        {
            let listed: Vec<u32> =
                reply.text.split(", ").map(|item| item.parse().unwrap()).collect();
            assert!(listed.iter().all(|number| (1..=last).contains(number)), "{}", reply.text);
            assert_eq!(listed.iter().collect::<HashSet<_>>().len(), listed.len());
            assert!(listed.len() <= most as usize);
            assert_eq!(reply.log_probs.len(), last as usize);
            assert!(reply.log_probs.iter().all(|log_prob| log_prob.is_finite()));
            longest = longest.max(listed.len());
        }
        assert!(longest >= 3);
    }
}

/// Writes "QJ: Z.X" and ends.
fn sentence() -> Scratch {
    chain(&[
        ("Ċ", &[("Q", 1.0)]),
        ("Q", &[("J", 1.0)]),
        ("J", &[(":", 1.0)]),
        (":", &[("Ġ", 1.0)]),
        ("Ġ", &[("Z", 0.5), ("K", 0.3), ("k", 0.2)]),
        ("Z", &[(".", 1.0)]),
        (".", &[("X", 1.0)]),
        ("X", &[(END, 1.0)]),
    ])
}

#[test]
fn a_free_reply_ends_at_an_end_token_a_stop_string_or_its_budget() {
    let copy = sentence();
    let ending = |model: &LocalModel, max_output, stop: &[&str]| {
        let reply = ask(model, Request { stop: strings(stop), ..free("?", max_output) });
        (reply.text, reply.stop, reply.usage.unwrap_or_default().output_tokens)
    };
    let model = copy.open();
    assert_eq!(ending(&model, 99, &[""]), ("QJ: Z.X".into(), Stop::Finished, 8));
    assert_eq!(ending(&model, 8, &[]), ("QJ: Z.X".into(), Stop::Finished, 8));
    assert_eq!(ending(&model, 3, &["X"]), ("QJ:".into(), Stop::Length, 3));
    assert_eq!(ending(&model, 0, &[]), (String::new(), Stop::Length, 0));
    assert_eq!(ending(&model, 99, &["X", ": Z"]), ("QJ".into(), Stop::Finished, 5));

    let colon = model.decoding.prompts.encode_reply(":").unwrap();
    let copy = copy.setting("generation_config.json", "eos_token_id", json!([399, colon[0]]));
    assert_eq!(ending(&copy.open(), 99, &[]), ("QJ".into(), Stop::Finished, 3));
}

#[test]
fn words_are_scored_where_the_reply_answers_in_any_capitals() {
    let copy = sentence();
    let model = copy.open();
    let scoring = |words| ask(&model, Request { score_words: strings(words), ..free("?", 99) });
    let reply = scoring(&["k", "z", "Q"]);
    assert_eq!(reply.text, "QJ: Z.X");
    assert_probabilities(&reply.log_probs, &[0.5, 0.5, 0.0]);
    assert_eq!(scoring(&["k", "Q"]).log_probs, [0.0; 0]);
}

#[test]
fn sampling_follows_the_seed() {
    let seeded = |seed| Request { temperature: 1.0, seed: Some(seed), ..free("?", 20) };
    let replies = ask_all(&tiny(), &[1, 2, 1].map(seeded));
    assert_eq!(replies[0].text, replies[2].text);
    assert_ne!(replies[0].text, replies[1].text);
}

#[test]
fn the_window_ends_a_reply_and_refuses_a_prompt_without_cutting_it() {
    let length = tiny().count_tokens(&user("?")).unwrap();
    let copy = sentence().setting("config.json", "max_position_embeddings", length + 2);
    let model = copy.open();
    assert_eq!(model.window(), Some(length + 2));
    let requests = [free("?", 9), free("?QQ", 9), choice("?", &["QJ"]), choice("?", &["Q", "QJQ"])];
    let replies = ask_all(&model, &requests);
    assert_eq!((&*replies[0].text, &replies[0].stop), ("QJ", &Stop::Length));
    assert!(matches!(replies[1].stop, Stop::TooLong(_)));
    assert_eq!(replies[2].stop, Stop::Finished);
    assert!(matches!(replies[3].stop, Stop::TooLong(_)));
}

#[test]
fn an_output_as_long_as_the_window_is_refused_before_any_inference() {
    let copy = Scratch::of("tiny-llama").setting("config.json", "max_position_embeddings", 512);
    let model = copy.open();
    let _without_weights = copy.without("model.safetensors");
    let requests = [free("a", 8), free("b", 512)];
    let result = model.generate(&requests, &Cancel::default(), &|_, _| panic!("it answered"));
    assert!(
        matches!(result, Err(cause) if !cause.is_resumable() && cause.to_string().contains("--max-output"))
    );
}

#[test]
fn logits_that_are_not_numbers_are_a_failure_and_never_an_answer() {
    let copy = Scratch::of("tiny-llama").with_weights(|tensors| {
        let keys = tensors.get_mut("model.layers.0.self_attn.k_proj.weight").unwrap();
        *keys = (&*keys * f64::NAN).unwrap();
    });
    for reply in
        ask_all(&copy.open(), &[free("a", 4), choice("b", &["x", "y"]), numbers("c", 3, 1)])
    {
        assert!(matches!(reply.stop, Stop::Failed(cause) if cause.contains("not finite")));
    }
}
