//! Sequence classifiers, against Transformers and in batches.

use flawlab_core::classifier::{Classified, Classifier};
use flawlab_kernels::Kernels;
use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::LocalClassifier;
use crate::backend::{Fast, Plain};
use crate::classifier::ClassifierNetwork;
use crate::model::{SequenceChunk, TokenTree};

const TINY: [&str; 5] = [
    "roberta-classifier",
    "bert-classifier",
    "qwen2-classifier",
    "t5-classifier",
    "plbart-classifier",
];

#[derive(Deserialize)]
struct Expected {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    code: String,
    max_tokens: Option<u32>,
    ids: Vec<u32>,
    logits: Vec<f64>,
    unknown: u32,
}

fn as_classifier(model: OpenedModel) -> LocalClassifier {
    match model {
        OpenedModel::FineTuned(_) => panic!("no fixture was trained"),
        OpenedModel::Classifier(model) => model,
        OpenedModel::Generator(_) => panic!("it is a generator"),
    }
}

fn classifier(folder: &Path) -> LocalClassifier {
    as_classifier(
        crate::open(&ModelSource::Folder(folder.to_owned()), &LocalOptions::default()).unwrap(),
    )
}

fn classify(model: &LocalClassifier, codes: &[&str], max_tokens: Option<u32>) -> Vec<Classified> {
    let results = Mutex::new(vec![None; codes.len()]);
    let sink =
        |index: usize, result| assert!(results.lock().unwrap()[index].replace(result).is_none());
    model.classify(codes, max_tokens, &Cancel::default(), &sink).unwrap();
    results.into_inner().unwrap().into_iter().map(Option::unwrap).collect()
}

fn matches_transformers(model: &LocalClassifier, expected: &Path, what: &str) {
    let Expected { cases } = read_json(expected);
    assert!(!cases.is_empty());
    for case in cases {
        let found = classify(model, &[&case.code], case.max_tokens).remove(0);
        let probabilities: Vec<_> = match case.logits[..] {
            [only] => vec![1.0 / (1.0 + only.exp()), 1.0 / (1.0 + (-only).exp())],
            ref all => all
                .iter()
                .map(|logit| 1.0 / all.iter().map(|other| (other - logit).exp()).sum::<f64>())
                .collect(),
        };
        let log_probs: Vec<_> = probabilities.into_iter().map(f64::ln).collect();
        assert_eq!(
            (found.tokens as usize, found.unknown_tokens),
            (case.ids.len(), case.unknown),
            "{what}"
        );
        let errors = found.log_probs.iter().zip(&log_probs).map(|(a, b)| (a - b).abs());
        eprintln!("{what}: log-probabilities within {:.0e}", errors.fold(0.0, f64::max));
        assert_close(&found.log_probs, &log_probs, 2e-4, what);
        assert_eq!(model.classes().len(), log_probs.len());
    }
}

#[test]
fn each_family_matches_transformers_on_each_backend() {
    let cancel = Cancel::default();
    for name in TINY {
        let model = classifier(&fixture(name));
        let expected = fixture(name).join("expected.json");
        matches_transformers(&model, &expected, name);

        let Expected { cases } = read_json(&expected);
        let texts: Vec<_> =
            cases.iter().map(|case| model.encode(&case.code, case.max_tokens).unwrap()).collect();
        let plain = model.opened.native().network(Plain, &cancel).unwrap();
        let mut networks: Vec<Box<dyn ClassifierNetwork>> = vec![Box::new(plain)];
        for kernels in Kernels::available() {
            networks
                .push(Box::new(model.opened.native().network(Fast { kernels }, &cancel).unwrap()));
        }
        for network in networks {
            let all = network.class_logits(&texts, &cancel).unwrap();
            assert_eq!(all.len(), cases.len());
            for (logits, case) in all.into_iter().zip(&cases) {
                assert_close(
                    &logits.into_iter().map(f64::from).collect::<Vec<_>>(),
                    &case.logits,
                    1e-4,
                    name,
                );
            }
        }
    }
}

fn mixed_codes() -> Vec<String> {
    (0..70)
        .map(|index| "buffer[i] = 12; ".repeat(index * 7 % 11) + &"x".repeat(index % 3))
        .collect()
}

#[test]
fn classes_do_not_depend_on_the_batch_or_the_threads() {
    let codes = mixed_codes();
    let codes: Vec<_> = codes.iter().map(String::as_str).collect();
    let five_threads = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    for name in TINY {
        let model = classifier(&fixture(name));
        let together = five_threads.install(|| classify(&model, &codes, None));
        for (code, together) in codes.iter().zip(together) {
            let alone = classify(&model, &[code], None).remove(0);
            assert_close(&together.log_probs, &alone.log_probs, 1e-5, name);
            assert_eq!((together.tokens, together.bytes_read), (alone.tokens, alone.bytes_read));
        }
    }
}

#[test]
fn a_cut_text_is_classified_as_the_part_that_was_read() {
    let (model, code) =
        (classifier(&fixture("roberta-classifier")), "return buffer[i];".repeat(60));
    for (max_tokens, tokens) in [(None, 128), (Some(9999), 128), (Some(30), 30), (Some(0), 2)] {
        let cut = classify(&model, &[&code], max_tokens).remove(0);
        assert!(cut.tokens == tokens && cut.bytes_read < code.len());
        let part = classify(&model, &[&code[..cut.bytes_read]], None).remove(0);
        assert_eq!((part.log_probs, part.bytes_read), (cut.log_probs, cut.bytes_read));
    }
}

#[test]
fn a_long_text_runs_in_parts_as_it_would_whole() {
    let cancel = Cancel::default();
    for (name, key) in
        [("qwen2-classifier", "max_position_embeddings"), ("t5-classifier", "n_positions")]
    {
        let copy = Scratch::of(name).setting("config.json", key, 2100);
        let model = classifier(copy.path());
        let texts = [model.encode(&mixed_codes().concat(), None).unwrap()];
        let network =
            model.opened.native().network(Fast { kernels: Kernels::fastest() }, &cancel).unwrap();
        let cache = &mut network.empty_cache();
        let tokens = &texts[0].tokens;
        let encoder_len = texts[0].encoder_len;
        assert!(tokens.len() - encoder_len > 2048);
        let chunk =
            SequenceChunk { cache, encoder_len, cached: 0, tokens, tree: Some(TokenTree::ROOT) };
        let whole = network.forward(&mut [chunk], &cancel).unwrap();
        assert_close(
            &network.class_logits(&texts, &cancel).unwrap()[0],
            whole.values(),
            1e-5,
            name,
        );
    }
}

#[test]
fn a_cancelled_call_stops_after_its_batch() {
    let model = classifier(&fixture("bert-classifier"));
    let codes = mixed_codes();
    let cancel = Cancel::default();
    let codes: Vec<_> = codes.iter().map(String::as_str).collect();
    let count = Mutex::new(0);
    let sink = |_, _| {
        *count.lock().unwrap() += 1;
        cancel.cancel();
    };
    model.classify(&codes, None, &cancel, &sink).unwrap();
    assert!((1..codes.len() / 2).contains(&count.into_inner().unwrap()));
}

#[test]
fn classes_have_the_checkpoints_names_in_the_order_of_their_ids() {
    let named = json!({"2": "high", "0": "low", "1": "medium"});
    let copy = Scratch::of("qwen2-classifier").setting("config.json", "id2label", named);
    assert_eq!(classifier(copy.path()).classes(), ["low", "medium", "high"]);
    assert_eq!(classifier(&fixture("roberta-classifier")).classes(), ["LABEL_0", "LABEL_1"]);
    assert_eq!(classifier(&fixture("bert-classifier")).classes(), ["not LABEL_0", "LABEL_0"]);
}

#[test]
fn old_berts_names_for_its_norms_are_read() {
    let copy = Scratch::of("bert-classifier").with_weights(|tensors| {
        let old = |name: String| {
            name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        };
        *tensors = tensors.drain().map(|(name, tensor)| (old(name), tensor)).collect();
    });
    matches_transformers(&classifier(copy.path()), &copy.file("expected.json"), "gamma and beta");
}

#[test]
fn broken_weights_give_an_error_and_no_class() {
    let copy = Scratch::of("bert-classifier").with_weights(|tensors| {
        tensors.insert("classifier.bias".into(), Tensor::new(&[f32::NAN], &Device::Cpu).unwrap());
    });
    let result =
        classifier(copy.path()).classify(&["x"], None, &Cancel::default(), &|_, _| panic!());
    assert!(result.unwrap_err().to_string().contains("not finite"));
}

fn published_matches_transformers(repo: &str, expected: &str) {
    matches_transformers(&as_classifier(published(repo)), &fixture(expected), repo);
}

#[test]
#[ignore = "needs a download from the hub"]
fn real_bert_from_the_hub() {
    published_matches_transformers("cross-encoder/ms-marco-MiniLM-L6-v2", "real-bert.json");
}

#[test]
#[ignore = "needs a download of more than a gigabyte from the hub"]
fn large_real_bart_from_the_hub() {
    published_matches_transformers("facebook/bart-large-mnli", "real-bart-classifier.json");
}

/// It is published without a head, so it gets the one that the script gave it, as a second shard.
#[cfg(unix)]
#[test]
#[ignore = "needs a download from the hub"]
fn real_roberta_from_the_hub() {
    let download = |file| published_file("FacebookAI/roberta-base", file);
    let copy = Scratch::empty();
    for file in ["config.json", "tokenizer.json"] {
        fs::copy(download(file), copy.file(file)).unwrap();
    }
    std::os::unix::fs::symlink(download("model.safetensors"), copy.file("body.safetensors"))
        .unwrap();
    let shapes: [(_, &[usize]); 4] = [
        ("dense.weight", &[768, 768]),
        ("dense.bias", &[768]),
        ("out_proj.weight", &[2, 768]),
        ("out_proj.bias", &[2]),
    ];
    let head = HashMap::from(shapes.map(|(name, shape)| {
        let values = Tensor::from_vec(waves(shape.iter().product()), shape, &Device::Cpu).unwrap();
        (format!("classifier.{name}"), (values / 8.0).unwrap())
    }));
    candle_core::safetensors::save(&head, copy.file("head.safetensors")).unwrap();
    let index =
        json!({"weight_map": {"roberta": "body.safetensors", "classifier": "head.safetensors"}});
    let copy = copy.with("model.safetensors.index.json", index.to_string()).setting(
        "config.json",
        "architectures",
        json!(["RobertaForSequenceClassification"]),
    );
    matches_transformers(&classifier(copy.path()), &fixture("real-roberta.json"), "roberta-base");
}
