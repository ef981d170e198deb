//! PEFT adapters.

use flawlab_core::classifier::{Classified, Classifier};
use serde_json::json;

use super::*;

const SETTINGS: &str = "adapter_config.json";
const WEIGHTS: &str = "adapter_model.safetensors";

fn over(base: &Path) -> Scratch {
    copy_of("lora-llama").setting(SETTINGS, "base_model_name_or_path", base.to_str())
}

fn lora() -> Scratch {
    over(&sample("llama"))
}

fn with_tensors(change: impl FnOnce(&mut HashMap<String, Tensor>)) -> Scratch {
    let copy = lora();
    let mut tensors = candle_core::safetensors::load(copy.file(WEIGHTS), &Device::Cpu).unwrap();
    change(&mut tensors);
    candle_core::safetensors::save(&tensors, copy.file(WEIGHTS)).unwrap();
    copy
}

#[test]
fn ranks_alphas_patterns_and_saved_modules_match_peft() {
    assert_scores_choices(&open(&sample("lora-llama")), "lora-llama");
}

#[test]
fn changed_embeddings_leave_a_tied_head_as_peft_does() {
    for name in ["lora-embeddings", "lora-copied", "lora-resized"] {
        assert_scores_choices(&open(&sample(name)), name);
    }
}

#[test]
fn transposed_layers_biases_a_head_and_an_encoder_decoder_match_peft() {
    for name in ["lora-gpt2", "lora-t5"] {
        assert_scores_choices(&open(&sample(name)), name);
    }
}

fn classifier(path: &Path) -> crate::LocalClassifier {
    match crate::open(&ModelSource::Folder(path.to_owned()), &LocalOptions::default()).unwrap() {
        OpenedModel::FineTuned(_) => panic!("no fixture was trained"),
        OpenedModel::Classifier(classifier) => classifier,
        OpenedModel::Generator(_) => panic!("{path:?} is a generator"),
    }
}

#[test]
fn a_saved_head_makes_a_classifier_that_matches_peft() {
    let Expected { prompts, log_probs, .. } = expected();
    let codes: Vec<_> = prompts.iter().map(String::as_str).collect();
    for name in ["classifier-llama", "classifier-roberta"] {
        let found = Mutex::new(vec![Vec::new(); codes.len()]);
        let sink =
            |index: usize, result: Classified| found.lock().unwrap()[index] = result.log_probs;
        classifier(&sample(name)).classify(&codes, None, &Cancel::default(), &sink).unwrap();
        assert_close(
            &found.into_inner().unwrap().concat(),
            &log_probs[name].concat(),
            TOLERANCE,
            name,
        );
    }
}

#[test]
fn a_config_beside_the_adapter_names_its_classes() {
    assert_eq!(classifier(&sample("classifier-llama")).classes(), ["LABEL_0", "LABEL_1"]);
    let copy = copy_of("classifier-llama")
        .setting(SETTINGS, "base_model_name_or_path", sample("llama").to_str())
        .with("config.json", json!({"id2label": {"0": "vulnerable", "1": "safe"}}).to_string());
    assert_eq!(classifier(copy.path()).classes(), ["vulnerable", "safe"]);
}

#[test]
fn settings_saved_by_a_windows_editor_or_shell_give_the_same_model() {
    let json: Value = serde_json::from_slice(&fs::read(lora().file(SETTINGS)).unwrap()).unwrap();
    let text = format!("\u{feff}{json:#}").replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        assert_eq!(lora().with(SETTINGS, bytes).open().identity(), lora().open().identity());
    }
}

#[test]
fn the_identity_follows_the_adapter_and_its_base_but_not_their_paths() {
    let identity = open(&sample("lora-llama")).identity();
    let moved = copy_of("llama");
    assert_eq!(over(moved.path()).open().identity(), identity);
    assert_ne!(moved.open().identity(), identity);

    let mut shard = fs::read(moved.file("pytorch_model-2.bin")).unwrap();
    *shard.last_mut().unwrap() ^= 1;
    let other_base = moved.with("pytorch_model-2.bin", shard);
    let retrained =
        with_tensors(|tensors| tensors.values_mut().for_each(|old| *old = old.neg().unwrap()));
    for changed in [over(other_base.path()), retrained, lora().setting(SETTINGS, "lora_alpha", 4)] {
        assert_ne!(changed.open().identity()["weights"], identity["weights"]);
    }
}

#[test]
fn an_adapters_own_tokenizer_and_template_are_used() {
    let pieces = fs::read(sample("llama/tokenizer.model")).unwrap();
    let copy = lora()
        .with("tokenizer.model", pieces)
        .with("chat_template.jinja", "[{{ messages[0].content }}]");
    assert_eq!(copy.open().render(&user("a")).unwrap(), "[a]");
}

#[test]
fn a_merged_model_with_settings_left_beside_it_is_a_model() {
    let copy = copy_of("llama").with(SETTINGS, fs::read(lora().file(SETTINGS)).unwrap());
    assert_scores_choices(&copy.open(), "llama");
}

#[test]
fn what_is_unsupported_or_does_not_fit_is_said_on_opening() {
    let set = |key, value: Value| lora().setting(SETTINGS, key, value);
    let renamed = |from: &'static str, to: &'static str| {
        with_tensors(|tensors| {
            *tensors =
                tensors.drain().map(|(name, tensor)| (name.replace(from, to), tensor)).collect();
        })
    };
    for (copy, cause) in [
        (set("use_dora", json!(true)), "use_dora"),
        (set("peft_type", json!("PREFIX_TUNING")), "PREFIX_TUNING"),
        (set("init_lora_weights", json!("pissa")), "pissa"),
        (set("layer_replication", json!([[0, 2]])), "layer_replication"),
        (set("task_type", json!("TOKEN_CLS")), "TOKEN_CLS"),
        (renamed("lora_B.weight", "lora_magnitude_vector"), "lora_magnitude_vector"),
        (renamed("layers.1.", "layers.9."), "the base has no model.layers.9."),
        (renamed("q_proj.lora_B", "k_proj.lora_B"), "only one of the two"),
        (set("r", json!(3)), "should be [3, "),
        (set("r", json!("2")), "not a number"),
        (set("use_rslora", json!("true")), "neither true nor false"),
        (set("rank_pattern", json!({"(": 1})), "rank_pattern"),
        (set("base_model_name_or_path", Value::Null), "base_model_name_or_path"),
        (set("base_model_name_or_path", json!("/gone/llama")), "/gone/llama when it was trained"),
        (over(&sample("lora-copied")), "an adapter itself"),
        (over(&fixture("tiny-llama")), "does not fit its base"),
        (lora().without(WEIGHTS), "without adapter_model.safetensors"),
        (lora().with(WEIGHTS, ""), "adapter_model.safetensors is damaged"),
        (lora().with(SETTINGS, "{"), "adapter_config.json is damaged"),
    ] {
        let source = ModelSource::Folder(copy.path().to_owned());
        let error = LocalModel::open(&source, &LocalOptions::default()).err();
        assert!(
            matches!(&error, Some(text) if !text.is_resumable() && text.to_string().contains(cause)),
            "{cause}: {error:?}"
        );
    }
}
