//! Training's own backward pass and optimiser, beside PyTorch's.

use std::collections::BTreeMap;

use flawlab_core::Severity;
use flawlab_core::trained::{Contrast, Settings};
use flawlab_kernels::Matrix;
use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::backend::tape::Parameter;
use crate::learn::Terms;
use crate::{Base, Learner, Lesson, Student, Truth};
use flawlab_core::trained::Pace;

/// A tensor's length, and its product with [`waves`].
type Digest = [f32; 2];

#[derive(Deserialize)]
struct Common {
    examples: Vec<Example>,
    class_weights: Vec<f32>,
    rate: f64,
    weight_decay: f64,
    epsilon: f32,
    /// The added loss, and its gradients for the logits and the states.
    svuld: BTreeMap<String, (f64, Digest, Digest)>,
}

#[derive(Deserialize)]
struct Example {
    code: String,
    lines: Vec<u32>,
    class: usize,
    description: String,
}

#[derive(Deserialize)]
struct Expected {
    losses: Vec<f64>,
    /// Whether the script set it to waves, its first gradient, and how the steps moved it.
    tensors: BTreeMap<String, (bool, Digest, Digest)>,
}

fn common() -> Common {
    read_json(&fixture("training.json"))
}

/// `case` is a task, a method, and perhaps a pooling or a contrast.
fn learner(name: &str, case: &str, dropout: f64, recompute: bool) -> (Learner, Vec<Lesson>) {
    let (common, words) = (common(), Vec::from_iter(case.split(' ')));
    let (task, method, variant) = (words[0], words[1], words.get(2));
    let settings: Settings = serde_json::from_value(json!({
        "task": task, "method": method, "normalize": "none", "max_input": 100, "paired": false, "seed": 0,
        "epochs": 1, "patience": 0, "batch_size": 2, "accumulate": 2, "learning_rate": common.rate,
        "warmup": 0.0, "decay": "none", "weight_decay": common.weight_decay, "clip": 1.0, "balance": "none",
        "dropout": dropout, "pooling": variant.map(|_| "mean"), "contrast": variant.filter(|_| method == "svuld"),
        "lora_rank": (method == "lora").then_some(2), "lora_alpha": 6.0,
        "max_output": (task == "describe").then_some(30),
    }))
    .unwrap();
    let base = Base::open(&Source::Folder(fixture(name)), &LocalOptions::default()).unwrap();
    let student = Student::new(base, &settings).unwrap();
    let lesson = |example: &Example| {
        let truth = match task {
            "detect" => Truth::Verdict { vulnerable: example.class == 1, fix: Some("return 0;") },
            "assess" => Truth::Rating(Severity::ALL[example.class]),
            "locate" => Truth::Lines(&example.lines),
            _ => Truth::Description(&example.description),
        };
        student.lesson(&example.code, truth).unwrap()
    };
    let lessons: Vec<_> = common.examples.iter().map(lesson).collect();
    (student.load(lessons.iter(), recompute).unwrap(), lessons)
}

fn batches(lessons: &[Lesson]) -> Vec<Vec<&Lesson>> {
    lessons.chunks(2).map(Vec::from_iter).collect()
}

/// Something of each trained tensor, as a checkpoint would hold it.
fn tensors(learner: &Learner, of: impl Fn(&Parameter) -> Matrix) -> BTreeMap<String, Vec<f32>> {
    let mut all = BTreeMap::new();
    for (stored, own) in &learner.parameters.trained {
        let zeros = vec![0.0; stored.shape.iter().product()];
        stored.put(of(own).values(), all.entry(learner.saved_name(&stored.name)).or_insert(zeros));
    }
    all
}

fn gradients(learner: &Learner) -> BTreeMap<String, Vec<f32>> {
    tensors(learner, |own| own.gradient().unwrap().clone())
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

#[track_caller]
fn assert_digest(found: &[f32], expected: Digest, slack: f32, what: &str) {
    let digest = [dot(found, found).sqrt(), dot(found, &waves(found.len()))];
    assert_close(&digest, &expected, f64::from(2e-3 * expected[0] + slack), what);
}

fn check(name: &str) {
    let (common, cancel) = (common(), Cancel::default());
    let cases: BTreeMap<String, Expected> = read_json(&fixture(name).join("training.json"));
    for (case, Expected { losses, tensors: expected }) in cases {
        let class_weights = if case.contains("describe") { &[][..] } else { &common.class_weights };
        let pace = |number| Pace { number, rate: common.rate, class_weights };
        let start = || {
            let (mut learner, lessons) = learner(name, &case, 0.0, false);
            let names = Vec::from_iter(gradients(&learner).into_keys());
            assert_eq!(names, Vec::from_iter(expected.keys().cloned()), "{name}, {case}");
            for (stored, own) in &learner.parameters.trained {
                if expected[&learner.saved_name(&stored.name)].0 {
                    let whole = waves(stored.shape.iter().product());
                    let whole = Tensor::from_vec(whole, &*stored.shape, &Device::Cpu).unwrap();
                    let part = stored.take((whole / 8.0).unwrap()).unwrap().flatten_all().unwrap();
                    own.values_mut().values_mut().copy_from_slice(&part.to_vec1().unwrap());
                }
            }
            learner.optimizer.epsilon = common.epsilon;
            (learner, lessons)
        };

        let (learner, lessons) = start();
        let loss = learner.add_gradients(&batches(&lessons), &pace(1), &cancel).unwrap();
        assert_close(&[loss], &losses[..1], 1e-4, &format!("{name}, {case}: loss"));
        for (key, found) in gradients(&learner) {
            let what = format!("{name}, {case}: gradient of {key}");
            assert_digest(&found, expected[&key].1, 1e-6, &what);
        }

        let (mut learner, lessons) = start();
        let before = tensors(&learner, |own| own.values().clone());
        let found: Vec<_> = (1..=losses.len())
            .map(|number| learner.step(&batches(&lessons), &pace(number), &cancel).unwrap().loss)
            .collect();
        assert_close(&found, &losses, 1e-3, &format!("{name}, {case}: losses"));
        for (key, after) in tensors(&learner, |own| own.values().clone()) {
            let moved = Vec::from_iter(after.iter().zip(&before[&key]).map(|(new, old)| new - old));
            assert_digest(&moved, expected[&key].2, 1e-5, &format!("{name}, {case}: {key}"));
        }
    }
}

#[test]
fn decoders_learn_as_in_pytorch() {
    ["tiny-llama", "mistral", "qwen2", "qwen3", "phi"].into_iter().for_each(check);
    ["gpt2", "gpt_bigcode", "gpt_bigcode-many-heads"].into_iter().for_each(check);
}

#[test]
fn encoders_learn_as_in_pytorch() {
    ["roberta-classifier", "bert-classifier"].into_iter().for_each(check);
}

#[test]
fn encoder_decoders_learn_as_in_pytorch() {
    ["t5", "t5-gated", "bart", "plbart"].into_iter().for_each(check);
}

#[test]
fn svuld_adds_the_terms_of_its_paper() {
    let logits = Matrix::new(waves(16), 2);
    let states = Matrix::new(waves(40).iter().map(|value| value + 0.5).collect(), 5);
    for (name, contrast) in Contrast::NAMED {
        let (vulnerable, fixed) = (&[true, false, true], &[0, 2]);
        let terms = Terms { contrast, vulnerable, fixed, batch_size: 3, batches: 1 };
        let ((loss, found), expected) = (terms.of(&logits, &states).unwrap(), common().svuld[name]);
        assert_close(&[loss], &[expected.0], 1e-5, name);
        assert_digest(found[0].values(), expected.1, 1e-6, name);
        assert_digest(found[1].values(), expected.2, 1e-6, name);
    }
}

/// PyTorch draws other masks, so dropout is checked without it. None of these has a ReLU's kink.
const WITH_DROPOUT: [(&str, &str); 6] = [
    ("gpt2", "describe full"),
    ("t5-gated", "describe lora"),
    ("roberta-classifier", "describe full"),
    ("roberta-classifier", "detect svuld rdrop"),
    ("roberta-classifier", "detect svuld simdfe"),
    ("roberta-classifier", "detect svuld simcl"),
];

fn loss_at(step: usize, learner: &Learner, lessons: &[Lesson]) -> f64 {
    let pace = Pace { number: step, rate: 0.0, class_weights: &[] };
    learner.add_gradients(&batches(lessons), &pace, &Cancel::default()).unwrap()
}

#[test]
fn under_dropout_the_gradient_is_the_slope_of_the_loss() {
    const STRIDE: f32 = 2e-3;
    for (name, case) in WITH_DROPOUT {
        let (learner, lessons) = learner(name, case, 0.2, false);
        let first = loss_at(1, &learner, &lessons);
        let trained = Vec::from_iter(learner.parameters.trained.iter().map(|(_, own)| own));
        let slopes = Vec::from_iter(trained.iter().map(|own| own.gradient().unwrap().clone()));
        let length = slopes.iter().map(|own| dot(own.values(), own.values())).sum::<f32>().sqrt();
        assert_ne!(first, loss_at(2, &learner, &lessons), "{name}, {case}: each step drops others");

        let [up, down] = [STRIDE, -2.0 * STRIDE].map(|stride| {
            for (own, slope) in trained.iter().zip(&slopes) {
                for (value, slope) in own.values_mut().values_mut().iter_mut().zip(slope.values()) {
                    *value += stride * slope / length;
                }
            }
            loss_at(1, &learner, &lessons)
        });
        let slope = (up - down) as f32 / (2.0 * STRIDE);
        assert_close(&[slope / length], &[1.0], 0.01, &format!("{name}, {case}"));
    }
}

#[test]
fn computing_activations_twice_changes_no_bit() {
    for (name, case) in WITH_DROPOUT {
        let [kept, again] = [false, true].map(|recompute| {
            let (learner, lessons) = learner(name, case, 0.2, recompute);
            assert_eq!(learner.recomputes(), recompute);
            (loss_at(1, &learner, &lessons), gradients(&learner))
        });
        assert!(kept == again, "{name}, {case}");
    }
}
