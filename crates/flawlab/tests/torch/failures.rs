//! A full device, weights that do not fit their config, and code that nobody asked for.

use std::fs;

use serde_json::json;

use crate::lab::*;
use crate::support::*;

fn on_small_device(lab: &Lab, tokens: usize, arguments: &str) -> Ran {
    let worker = format!("'{}' '{}' {tokens}", python(), helper_script("small_device.py"));
    lab.with_worker(&worker, &format!("{arguments} --engine torch")).output().unwrap().into()
}

/// Copies tiny-llama to `name`, with some settings changed.
fn copy_with(lab: &Lab, name: &str, settings: &serde_json::Value) {
    fs::create_dir(lab.path(name)).unwrap();
    for file in fs::read_dir(tiny_base("tiny-llama")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), lab.path(name).join(file.file_name())).unwrap();
    }
    let mut config = lab.read_json(&format!("{name}/config.json"));
    config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    lab.write(&format!("{name}/config.json"), config.to_string());
}

#[test]
#[ignore = "needs PyTorch"]
fn a_batch_that_runs_out_of_memory_is_halved_and_gives_the_same_answers() {
    let lab = Lab::with_rule(false);
    let model = tiny_base("tiny-llama");
    let eval = format!("{FEW} --model '{model}' --shots 0 --task detect,describe --max-output 8");
    // The trials of batching, which belong to loading, take 28 tokens.
    on_small_device(&lab, 20, &format!("{eval} --out small")).exits(3).says("the model's weights");
    on_small_device(&lab, 30, &format!("{eval} --out small")).exits(3).says("lower --max-input");
    fs::remove_file(lab.path("ran-out")).unwrap();
    on_small_device(&lab, 200, &format!("{eval} --out small")).exits(0);
    assert!(lab.path("ran-out").exists());
    lab.run(&format!("{eval} --engine native --out native")).exits(0);
    assert_same_answers(&lab, "small", "native");
}

#[test]
#[ignore = "needs PyTorch"]
fn training_takes_smaller_passes_on_a_small_device() {
    let lab = Lab::with_rule(false);
    let command = train("tiny-llama", &format!("{QUICK} --balance none --dropout 0"));
    lab.torch(&format!("{command} --engine torch --out large")).exits(0);
    for (flags, out) in [("", "one"), ("--batch-size 4 --processes 2", "two")] {
        on_small_device(&lab, 70, &format!("{command} {flags} --out {out}")).exits(0);
        fs::remove_file(lab.path("ran-out")).unwrap();
        assert_close(&lab.losses(out), &lab.losses("large"), out);
    }
    on_small_device(&lab, 5, &format!("{command} --out none")).exits(3).says("--method lora");
}

#[test]
#[ignore = "needs PyTorch"]
fn no_tensor_is_left_random_or_left_out() {
    let lab = Lab::with_rule(false);
    let cases = [
        ("deeper", json!({"num_hidden_layers": 3}), "no model.layers.2."),
        ("shallower", json!({"num_hidden_layers": 1}), "has no place"),
        ("wider", json!({"intermediate_size": 40}), "should be [32, 40]"),
    ];
    for (name, settings, words) in cases {
        copy_with(&lab, name, &settings);
        lab.torch(&format!("{FEW} --engine torch --model {name}")).exits(2).says(words);
    }
}

#[test]
#[ignore = "needs PyTorch"]
fn the_code_of_a_checkpoint_runs_only_if_that_checkpoint_is_named() {
    let lab = Lab::with_rule(false);
    let classes = json!({"AutoConfig": "mine.MyConfig", "AutoModelForCausalLM": "mine.MyModel"});
    copy_with(
        &lab,
        "custom",
        &json!({"model_type": "mine", "architectures": ["MyModel"], "auto_map": classes}),
    );
    copy_with(
        &lab,
        "usual",
        &json!({"auto_map": classes, "_attn_implementation": "someone/kernels"}),
    );
    let code = "import pathlib\nimport transformers\npathlib.Path('ran').touch()\n\
                class MyConfig(transformers.LlamaConfig):\n    model_type = 'mine'\n\
                class MyModel(transformers.LlamaForCausalLM):\n    config_class = MyConfig\n";
    for file in ["custom/mine.py", "usual/mine.py", "torch.py"] {
        lab.write(file, code);
    }
    let eval = format!("{FEW} --shots 0 --engine torch");
    lab.torch(&format!("{eval} --model usual --out usual-run")).exits(0);
    let refused = lab.torch(&format!("{eval} --model custom --trust-remote-code usual"));
    refused.exits(2).says("pass --trust-remote-code custom");
    assert!(!lab.path("ran").exists());

    lab.torch(&format!("{eval} --model custom --trust-remote-code custom --out custom-run"))
        .exits(0);
    assert!(lab.path("ran").exists());
    assert_same_answers(&lab, "custom-run", "usual-run");
}
