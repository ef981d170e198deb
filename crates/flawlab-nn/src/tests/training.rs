//! Training's own backward pass and optimiser, beside PyTorch's.

use std::collections::BTreeMap;

use flawlab_core::Severity;
use flawlab_kernels::Matrix;
use flawlab_optim::{StepSettings, TensorFile};
use flawlab_run::trained::{Contrast, TrainSettings};
use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::backend::tape::Parameter;
use crate::training::ContrastiveLoss;
use crate::training::{Design, NativeTrainer};
use crate::{BaseModel, FineTuningSetup, Target, Trainer, TrainingExample};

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
    tensors: BTreeMap<String, ExpectedTensor>,
}

/// The fixture holds these as an array, in this order.
#[derive(Deserialize)]
struct ExpectedTensor {
    /// Whether the script set the tensor to [`waves`] before the first step.
    starts_as_waves: bool,
    first_gradient: Digest,
    /// How all the steps moved it.
    change: Digest,
}

fn common() -> Common {
    read_json(&fixture("training.json"))
}

/// `case` is a task, a method, and perhaps a pooling or a contrast.
pub(super) fn setup(
    name: &str,
    case: &str,
    dropout: f64,
    options: &LocalOptions,
) -> (FineTuningSetup, Vec<TrainingExample>) {
    let (common, words) = (common(), Vec::from_iter(case.split(' ')));
    let (task, method, variant) = (words[0], words[1], words.get(2));
    let settings: TrainSettings = serde_json::from_value(json!({
        "task": task, "method": method, "normalize": "none", "max_input": 100, "paired": false, "seed": 0,
        "epochs": 1, "patience": 0, "batch_size": 2, "accumulate": 2, "learning_rate": common.rate,
        "warmup": 0.0, "decay": "none", "weight_decay": common.weight_decay, "clip": 1.0, "balance": "none",
        "dropout": dropout, "pooling": variant.map(|_| "mean"),
        "contrast": variant.filter(|_| method == "svuld"),
        "lora_rank": (method == "lora").then_some(2), "lora_alpha": 6.0,
        "max_output": (task == "describe").then_some(30),
    }))
    .unwrap();
    let base = BaseModel::open(&ModelSource::Folder(fixture(name)), options).unwrap();
    let setup = FineTuningSetup::new(base, &settings).unwrap();
    let example = |example: &Example| {
        let target = match task {
            "detect" => Target::Label { vulnerable: example.class == 1, fix: Some("return 0;") },
            "assess" => Target::Rating(Severity::ALL[example.class]),
            "locate" => Target::Lines(&example.lines),
            _ => Target::Description(&example.description),
        };
        setup.example(&example.code, target).unwrap()
    };
    let examples: Vec<_> = common.examples.iter().map(example).collect();
    (setup, examples)
}

fn trainer(
    name: &str,
    case: &str,
    dropout: f64,
    gradient_checkpointing: bool,
) -> (NativeTrainer, Vec<TrainingExample>) {
    let (setup, examples) = setup(name, case, dropout, &LocalOptions::default());
    let Design::Native(config) = setup.design.clone() else { panic!("it trains on PyTorch") };
    let trainer =
        NativeTrainer::load(setup, *config, &Vec::from_iter(&examples), gradient_checkpointing);
    (trainer.unwrap(), examples)
}

pub(super) fn batches(examples: &[TrainingExample]) -> Vec<Vec<&TrainingExample>> {
    examples.chunks(2).map(Vec::from_iter).collect()
}

/// Something of each trained tensor, as a checkpoint would hold it.
fn tensors(
    trainer: &NativeTrainer,
    of: impl Fn(&Parameter) -> Matrix,
) -> BTreeMap<String, Vec<f32>> {
    let mut all = BTreeMap::new();
    for (spec, parameter) in &trainer.parameters.trained {
        let zeros = vec![0.0; spec.shape.iter().product()];
        spec.put(
            of(parameter).values(),
            all.entry(trainer.to_export().saved_name(&spec.name)).or_insert(zeros),
        );
    }
    all
}

fn gradients(trainer: &NativeTrainer) -> BTreeMap<String, Vec<f32>> {
    tensors(trainer, |parameter| parameter.gradient().unwrap().clone())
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
        let step_settings =
            |number| StepSettings { number, learning_rate: common.rate, class_weights };
        let start = || {
            let (mut trainer, examples) = trainer(name, &case, 0.0, false);
            let names = Vec::from_iter(gradients(&trainer).into_keys());
            assert_eq!(names, Vec::from_iter(expected.keys().cloned()), "{name}, {case}");
            for (spec, parameter) in &trainer.parameters.trained {
                if expected[&trainer.to_export().saved_name(&spec.name)].starts_as_waves {
                    let whole = waves(spec.shape.iter().product());
                    let whole = Tensor::from_vec(whole, &*spec.shape, &Device::Cpu).unwrap();
                    let part = spec.take((whole / 8.0).unwrap()).unwrap().flatten_all().unwrap();
                    parameter.values_mut().values_mut().copy_from_slice(&part.to_vec1().unwrap());
                }
            }
            trainer.optimizer.epsilon = common.epsilon;
            (trainer, examples)
        };

        let (trainer, examples) = start();
        let loss = trainer.add_gradients(&batches(&examples), &step_settings(1), &cancel).unwrap();
        assert_close(&[loss], &losses[..1], 1e-4, &format!("{name}, {case}: loss"));
        for (key, found) in gradients(&trainer) {
            let what = format!("{name}, {case}: gradient of {key}");
            assert_digest(&found, expected[&key].first_gradient, 1e-6, &what);
        }

        let (mut trainer, examples) = start();
        let before = tensors(&trainer, |parameter| parameter.values().clone());
        let found: Vec<_> = (1..=losses.len())
            .map(|number| {
                trainer.step(&batches(&examples), &step_settings(number), &cancel).unwrap().loss
            })
            .collect();
        assert_close(&found, &losses, 1e-3, &format!("{name}, {case}: losses"));
        for (key, after) in tensors(&trainer, |parameter| parameter.values().clone()) {
            let moved = Vec::from_iter(after.iter().zip(&before[&key]).map(|(new, old)| new - old));
            assert_digest(&moved, expected[&key].change, 1e-5, &format!("{name}, {case}: {key}"));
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
    for &contrast in <Contrast as strum::VariantArray>::VARIANTS {
        let name: &str = contrast.into();
        let (vulnerable, fixed) = (&[true, false, true], &[0, 2]);
        let terms = ContrastiveLoss { contrast, vulnerable, fixed, batch_size: 3, batches: 1 };
        let (loss, [of_logits, of_states]) = terms.of(&logits, &states).unwrap();
        let (expected_loss, logits_digest, states_digest) = common().svuld[name];
        assert_close(&[loss], &[expected_loss], 1e-5, name);
        assert_digest(of_logits.values(), logits_digest, 1e-6, name);
        assert_digest(of_states.values(), states_digest, 1e-6, name);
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

fn loss_at(step: usize, trainer: &NativeTrainer, examples: &[TrainingExample]) -> f64 {
    let step_settings = StepSettings { number: step, learning_rate: 0.0, class_weights: &[] };
    trainer.add_gradients(&batches(examples), &step_settings, &Cancel::default()).unwrap()
}

#[test]
fn under_dropout_the_gradient_is_the_slope_of_the_loss() {
    const STRIDE: f32 = 2e-3;
    for (name, case) in WITH_DROPOUT {
        let (trainer, examples) = trainer(name, case, 0.2, false);
        let first = loss_at(1, &trainer, &examples);
        let trained =
            Vec::from_iter(trainer.parameters.trained.iter().map(|(_, parameter)| parameter));
        let slopes =
            Vec::from_iter(trained.iter().map(|parameter| parameter.gradient().unwrap().clone()));
        let length = slopes
            .iter()
            .map(|parameter| dot(parameter.values(), parameter.values()))
            .sum::<f32>()
            .sqrt();
        assert_ne!(
            first,
            loss_at(2, &trainer, &examples),
            "{name}, {case}: each step drops others"
        );

        let [up, down] = [STRIDE, -2.0 * STRIDE].map(|stride| {
            for (parameter, slope) in trained.iter().zip(&slopes) {
                for (value, slope) in
                    parameter.values_mut().values_mut().iter_mut().zip(slope.values())
                {
                    *value += stride * slope / length;
                }
            }
            loss_at(1, &trainer, &examples)
        });
        let slope = (up - down) as f32 / (2.0 * STRIDE);
        assert_close(&[slope / length], &[1.0], 0.01, &format!("{name}, {case}"));
    }
}

#[test]
fn computing_activations_twice_changes_no_bit() {
    for (name, case) in WITH_DROPOUT {
        let [kept, again] = [false, true].map(|gradient_checkpointing| {
            let (trainer, examples) = trainer(name, case, 0.2, gradient_checkpointing);
            assert_eq!(trainer.memory_options().checkpoints_activations, gradient_checkpointing);
            (loss_at(1, &trainer, &examples), gradients(&trainer))
        });
        assert!(kept == again, "{name}, {case}");
    }
}

#[test]
fn the_state_file_holds_flat_tensors_under_the_names_that_interrupted_runs_have() {
    let (trainer, _) = trainer("gpt2", "describe full", 0.0, false);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.safetensors");
    trainer.save_state(&path).unwrap();
    let file = TensorFile::open(&path).unwrap();
    let name = "transformer.h.0.attn.c_attn.weight";
    let parts = trainer.parameters.trained.iter().filter(|(spec, _)| spec.name == name);
    let (_, third_part) = Vec::from_iter(parts)[2];
    let weights = third_part.values().values().to_vec();
    let read = |kind| file.read(&format!("{name}#2/{kind}"), &[weights.len()]).unwrap();
    assert_eq!(read("weights"), weights);
    assert_eq!(read("means"), vec![0.0; weights.len()]);
    assert_eq!(read("squares"), vec![0.0; weights.len()]);
}
