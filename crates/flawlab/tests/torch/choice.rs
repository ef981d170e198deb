//! Which engine runs a model, what is recorded of it, and what is said where PyTorch is missing.

use crate::lab::*;
use crate::support::*;

fn eval() -> String {
    format!("{FEW} --model '{}' --shots 0", tiny_base("tiny-llama"))
}

fn without_python(lab: &Lab, arguments: &str) -> Ran {
    lab.command(arguments).env("FLAWLAB_PYTHON", "/no/such/python").output().unwrap().into()
}

#[test]
#[ignore = "needs PyTorch"]
fn a_run_records_its_engine_and_the_cache_tells_engines_apart() {
    let lab = Lab::with_rule(false);
    // There is no GPU here, or it is not wanted, so `auto` is the native engine.
    lab.torch(&format!("{} --device cpu --out auto", eval())).exits(0);
    for run in ["torch", "again"] {
        lab.torch(&format!("{} --engine torch --device cpu --out {run}", eval())).exits(0);
    }
    let is_cached = |run| lab.answers(run).iter().any(|answer| answer["cached"] == true);
    assert_eq!(["auto", "torch", "again"].map(is_cached), [false, false, true]);
    for words in [r#""engine": "torch""#, r#""device": "cpu""#, r#""transformers": "5."#] {
        assert!(
            lab.read("torch/manifest.json").contains(words)
                && !lab.read("auto/manifest.json").contains(words)
        );
    }
    lab.torch(&format!("{} --device cuda:99", eval())).exits(2).says("--device: ");
    lab.wait_for_no_workers();
}

#[test]
#[ignore = "needs PyTorch"]
fn a_python_without_the_packages_is_named_with_the_cure() {
    let lab = Lab::with_rule(false);
    // Without `site`, it has none of its packages.
    let bare = |arguments: &str| {
        Ran::from(lab.with_worker(&format!("'{}' -S", python()), arguments).output().unwrap())
    };
    bare(&format!("{} --engine torch", eval()))
        .exits(2)
        .says("it lacks torch, transformers")
        .says("flawlab[torch]");
    bare(&eval()).exits(0);
}

#[test]
fn without_python_only_what_needs_pytorch_fails() {
    let lab = Lab::with_rule(false);
    without_python(&lab, &eval()).exits(0);
    for flags in ["--engine torch", "--device cuda", "--dtype nf4"] {
        without_python(&lab, &format!("{} {flags}", eval()))
            .exits(2)
            .says("/no/such/python")
            .says("flawlab[torch]");
    }
    std::fs::create_dir(lab.path("new")).unwrap();
    lab.write("new/config.json", r#"{"model_type": "gemma3_text"}"#);
    std::fs::copy(tiny_base("tiny-llama/model.safetensors"), lab.path("new/model.safetensors"))
        .unwrap();
    without_python(&lab, &format!("{FEW} --model new"))
        .exits(2)
        .says("gemma3_text")
        .says("flawlab[torch]");
    without_python(&lab, &format!("{FEW} --model new --engine native"))
        .exits(2)
        .says("Use --engine torch");
}

#[test]
fn flags_for_pytorch_are_refused_where_it_does_not_run() {
    let lab = Lab::with_rule(false);
    let training = train("tiny-llama", "--out model");
    let refused = [
        (format!("{} --engine native --device cuda", eval()), "--device needs PyTorch"),
        (format!("{FEW} --model null:all --engine torch"), "a local language model"),
        (format!("{training} --engine native --processes 2"), "--processes needs PyTorch"),
        (format!("{training} --fsdp"), "--fsdp needs --processes"),
        (
            "train --data data.jsonl --method devign --out model --processes 2".into(),
            "only on the native engine",
        ),
    ];
    for (command, words) in refused {
        without_python(&lab, &command).exits(2).says(words);
    }
}
