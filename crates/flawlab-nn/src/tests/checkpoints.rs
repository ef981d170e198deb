//! Files that cannot run, and the identity of those that can.

use candle_core::DType;
use serde_json::json;

use super::*;
use crate::Dtype;
use crate::checkpoint::spare_memory;

const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";
const WAY_OUT: &str = "openai:NAME@URL";

fn llama() -> Scratch {
    Scratch::of("tiny-llama")
}

#[track_caller]
fn refusal(path: &Path) -> String {
    match LocalModel::open(&ModelSource::Folder(path.to_owned()), &LocalOptions::default()).err() {
        Some(error) if !error.is_resumable() => error.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn what_flawlab_cannot_run_is_named_with_the_way_out() {
    let integers = llama().with_weights(|tensors| {
        tensors.values_mut().for_each(|tensor| *tensor = tensor.to_dtype(DType::U8).unwrap());
    });
    for (copy, cause) in [
        (llama().setting(CONFIG, "model_type", "mamba"), "mamba"),
        (llama().setting(CONFIG, "hidden_act", "mish"), "mish"),
        (llama().setting(CONFIG, "rope_scaling", json!({"type": "yarn"})), "yarn"),
        (llama().setting(CONFIG, "partial_rotary_factor", 0.5), "partial"),
        (llama().setting(CONFIG, "quantization_config", json!({})), "quantised"),
        (llama().setting(CONFIG, "architectures", json!(["LlamaModel"])), "LlamaModel"),
        (llama().without(WEIGHTS).with("tf_model.h5", ""), "no weights"),
        (llama().without(WEIGHTS).without(CONFIG).with("q4.gguf", ""), "GGUF"),
        (llama().with("chat_template.jinja", "{% for"), "chat template"),
        (llama().with("chat_template.jinja", "{{ messages[0].content[0].text }}"), "leaves out"),
        (integers, "U8"),
    ] {
        let message = refusal(copy.path());
        assert!(message.contains(cause) && message.contains(WAY_OUT), "{message}");
    }
    let message = spare_memory(1 << 60).unwrap_err().to_string();
    assert!(message.contains("GiB of memory") && message.contains(WAY_OUT), "{message}");
}

#[test]
fn a_damaged_file_is_named_on_opening() {
    let weights = fs::read(fixture("tiny-llama").join(WEIGHTS)).unwrap();
    let sharded = || Scratch::of("llama-linear-rope");
    let index = "model.safetensors.index.json";
    for (copy, cause) in [
        (llama().with(WEIGHTS, &weights[..weights.len() - 1]), "model.safetensors is damaged"),
        (llama().with(WEIGHTS, &weights[..100]), "model.safetensors is damaged"),
        (llama().with(WEIGHTS, ""), "model.safetensors is damaged"),
        (llama().with(WEIGHTS, "<html>Sign in</html>"), "model.safetensors is damaged"),
        (llama().with(WEIGHTS, "version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
        (llama().with(CONFIG, "{"), "config.json is damaged"),
        (llama().with(CONFIG, "[]"), "config.json is damaged"),
        (llama().without(CONFIG), "no config.json"),
        (llama().without("tokenizer.json"), "no tokenizer"),
        (
            llama().with("tokenizer.json", "{\"decoder\": {\"type\": \"By"),
            "tokenizer.json is damaged",
        ),
        (llama().with("tokenizer.json", "{}"), "tokenizer.json is damaged"),
        (llama().setting(CONFIG, "num_attention_heads", 0), "num_attention_heads is 0"),
        (llama().setting(CONFIG, "num_key_value_heads", 3), "does not divide"),
        (llama().setting(CONFIG, "num_hidden_layers", 3), "no model.layers.2."),
        (llama().setting(CONFIG, "num_hidden_layers", 1), "model.layers.1."),
        (llama().setting(CONFIG, "num_hidden_layers", u64::MAX), "layers"),
        (llama().setting(CONFIG, "vocab_size", 7), "should be [7, 32]"),
        (llama().setting(CONFIG, "tie_word_embeddings", false), "no lm_head.weight"),
        (sharded().without("model-00002-of-00003.safetensors"), "model-00002-of-00003"),
        (sharded().setting(index, "weight_map", json!({"a": "../a"})), "not in the folder"),
    ] {
        let message = refusal(copy.path());
        assert!(message.contains(cause), "{message}");
    }
    assert!(refusal(&fixture("nowhere")).contains("nowhere"));
    assert!(refusal(&fixture("tiny-llama").join(CONFIG)).contains("name the model's folder"));
}

#[test]
fn files_saved_by_a_windows_editor_give_the_same_prompts() {
    let mut copy = llama();
    for name in [CONFIG, "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"] {
        let text = fs::read_to_string(copy.file(name)).unwrap().replace('\n', "\r\n");
        copy = copy.with(name, format!("\u{feff}{text}"));
    }
    assert_eq!(copy.open().render(&user("a")).unwrap(), tiny().render(&user("a")).unwrap());
}

fn other_weights(copy: Scratch) -> Scratch {
    let mut bytes = fs::read(copy.file(WEIGHTS)).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    copy.with(WEIGHTS, bytes)
}

#[test]
fn the_identity_follows_the_contents_and_not_the_path() {
    let identity = tiny().identity();
    let copy = llama();
    assert_eq!(copy.open().identity(), identity);
    for (copy, key) in [
        (other_weights(copy), "weights"),
        (llama().setting(CONFIG, "rms_norm_eps", 0.1), "config"),
        (llama().setting("generation_config.json", "eos_token_id", 9), "config"),
        (llama().setting("tokenizer.json", "post_processor", Value::Null), "tokenizer"),
        (llama().setting("tokenizer_config.json", "bos_token", "<|im_end|>"), "tokenizer"),
        (llama().with("chat_template.jinja", "{{ messages }}"), "template"),
    ] {
        let changed =
            copy.open().identity().into_iter().filter(|(key, hash)| identity[key] != *hash);
        assert_eq!(changed.map(|(key, _)| key).collect::<Vec<_>>(), [key]);
    }
}

#[test]
fn a_dtype_rounds_the_weights_and_changes_the_identity() {
    let request = choice("int x;", &["Yes", "No"]);
    let exact = ask(&tiny(), request.clone()).log_probs;
    for (dtype, tolerance) in [(Dtype::Bf16, 0.3), (Dtype::F16, 0.05)] {
        let options = LocalOptions { dtype: Some(dtype), ..LocalOptions::default() };
        let model =
            LocalModel::open(&ModelSource::Folder(fixture("tiny-llama")), &options).unwrap();
        assert_ne!(model.identity(), tiny().identity());
        let rounded = ask(&model, request.clone()).log_probs;
        assert_ne!(rounded, exact);
        assert_close(&rounded, &exact, tolerance, dtype.into());
    }
}

#[test]
fn weights_load_only_to_generate_and_must_be_those_that_were_hashed() {
    let copy = llama();
    let model = copy.open();
    let _replaced = copy.with(WEIGHTS, "other weights");
    assert!(model.count_tokens(&user("a")).unwrap() > 0);
    model.generate(&[], &Cancel::default(), &|_, _| {}).unwrap();
    let result = model.generate(&[free("a", 1)], &Cancel::default(), &|_, _| {});
    assert!(
        matches!(result, Err(cause) if !cause.is_resumable() && cause.to_string().contains("has changed"))
    );
}
