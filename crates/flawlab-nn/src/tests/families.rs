//! Each family as its checkpoints are really published, and what must be refused of it.

use flawlab_core::generator::Stop;
use serde_json::json;

use super::transformers::Expected;
use super::*;

const CONFIG: &str = "config.json";

fn answers_as_before(copy: Scratch) {
    Expected::read(&copy.file("expected.json")).check_prompts_and_replies(&copy.open());
}

fn renamed(name: &str, from: &str, to: &str) -> Scratch {
    Scratch::of(name).with_weights(|tensors| {
        assert!(tensors.keys().any(|name| name.starts_with(from)));
        *tensors =
            tensors.drain().map(|(name, tensor)| (name.replacen(from, to, 1), tensor)).collect();
    })
}

#[test]
fn tensors_are_found_under_their_other_names() {
    answers_as_before(renamed("gpt2", "transformer.", ""));
    answers_as_before(renamed("bart", "model.", "").setting(
        CONFIG,
        "architectures",
        json!(["BartModel"]),
    ));
    answers_as_before(renamed("plbart", "model.shared.", "model.decoder.embed_tokens."));
    answers_as_before(renamed("t5", "shared.", "lm_head."));
}

#[test]
fn t5_as_transformers_4_spells_it() {
    for (name, tied) in [("t5", Value::Null), ("t5-gated", false.into())] {
        let copy = Scratch::of(name).setting(CONFIG, "tie_word_embeddings", tied);
        let copy = copy.setting(CONFIG, "scale_decoder_outputs", Value::Null);
        answers_as_before(copy.setting(CONFIG, "dense_act_fn", Value::Null));
    }
}

#[test]
fn a_head_that_was_untied_is_used_and_a_bias_of_zeros_may_be_left_out() {
    let flat = Scratch::of("bart").with_weights(|tensors| {
        tensors.remove("final_logits_bias").unwrap();
        tensors
            .insert("lm_head.weight".into(), tensors["model.shared.weight"].zeros_like().unwrap());
    });
    let log_probs = ask(&flat.open(), choice("x", &["a", "b"])).log_probs;
    assert_close(&log_probs, &[-(340_f64.ln()); 2], 1e-5, "equal logits");
}

#[test]
fn what_cannot_run_is_refused_on_opening() {
    let with = |name, key, value: Value| Scratch::of(name).setting(CONFIG, key, value);
    let class = |name, class| with(name, "architectures", json!([class]));
    for (copy, cause) in [
        (class("roberta-classifier", "RobertaModel"), "no head that classifies"),
        (class("bert-classifier", "BertForMaskedLM"), "ForSequenceClassification"),
        (class("gpt2", "GPT2LMHeadCustomModel"), "hf:bigcode/gpt_bigcode-santacoder"),
        (class("t5", "T5EncoderModel"), "T5EncoderModel"),
        (class("gpt2", "GPT2ForSequenceClassification"), "no score.weight"),
        (with("bert-classifier", "position_embedding_type", json!("relative_key")), "relative_key"),
        (with("bert-classifier", "num_hidden_layers", json!(1)), "bert.encoder.layer.1."),
        (with("bert-classifier", "num_attention_heads", json!(3)), "does not divide"),
        (with("roberta-classifier", "is_decoder", json!(true)), "is_decoder"),
        (with("roberta-classifier", "pad_token_id", json!(u64::MAX)), "no positions"),
        (with("roberta-classifier", "id2label", json!({"1": "bad"})), "id2label"),
        (
            with("roberta-classifier", "problem_type", json!("multi_label_classification")),
            "multi_label",
        ),
        (with("phi", "rope_parameters", json!({"partial_rotary_factor": 0.3})), "turn 3 of 10"),
        (with("t5", "relative_attention_num_buckets", json!(1)), "buckets"),
        (with("t5", "num_layers", json!(1)), "encoder.block.1."),
        (with("bart", "decoder_layers", json!(2)), "decoder.layers.2."),
        (with("bart", "d_model", json!("wide")), "d_model"),
        (with("bart", "tie_word_embeddings", json!(false)), "do not share"),
    ] {
        match crate::open(&ModelSource::Folder(copy.path().into()), &LocalOptions::default()).err()
        {
            Some(error) if !error.is_resumable() => {
                assert!(error.to_string().contains(cause), "{error}")
            }
            other => panic!("{cause}: {other:?}"),
        }
    }
}

#[test]
fn a_reply_stops_where_learnt_positions_end() {
    for name in ["gpt2", "bart"] {
        let model = open(&fixture(name));
        let window = model.window().unwrap();
        let overhead = model.count_tokens(&user("~")).unwrap() - 1;
        let filling = |room: u32| free(&"~".repeat((window - overhead - room) as usize), 50);
        let reply = ask(&model, filling(3));
        assert_eq!((reply.stop, reply.usage.unwrap().output_tokens), (Stop::Length, 3));
        assert!(matches!(ask(&model, filling(0)).stop, Stop::TooLong(_)));
    }
}

#[test]
fn prompts_that_the_tokenizer_garbles_are_warned_of() {
    let (t5, llama) = (open(&fixture("t5")), tiny());
    ask(&t5, free("return -1;", 1));
    assert_eq!(t5.observed().warnings, [""; 0]);
    for model in [&t5, &llama] {
        ask(model, free("if (i < 1) { return -1; }", 1));
    }
    let warnings = t5.observed().warnings;
    assert!(matches!(&warnings[..], [only] if only.contains("unknown")));
    ask(&t5, free("{}", 1));
    assert_eq!(t5.observed().warnings, warnings);
    assert_eq!(llama.observed().warnings, [""; 0]);
}
