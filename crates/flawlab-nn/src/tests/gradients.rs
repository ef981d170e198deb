//! Every weight of every definition gets the gradient that PyTorch gives it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use candle_core::{DType, Var};
use serde::Deserialize;

use super::*;
use crate::backend::Plain;
use crate::model::{SequenceChunk, TokenTree, stored_name};

#[derive(Deserialize)]
struct Expected {
    ids: Vec<u32>,
    #[serde(rename = "source")]
    encoder_len: usize,
    /// Each gradient's length, and its product with [`waves`].
    gradients: BTreeMap<String, [f32; 2]>,
}

fn check(name: &str) {
    let Expected { ids, encoder_len, gradients } = read_json(&fixture(name).join("gradients.json"));
    let opened =
        match crate::open(&ModelSource::Folder(fixture(name)), &LocalOptions::default()).unwrap() {
            OpenedModel::Generator(model) => model.opened,
            OpenedModel::Classifier(model) => model.opened,
            OpenedModel::FineTuned(_) => panic!("no fixture was trained"),
        };
    let variables = RefCell::new(BTreeMap::new());
    let variable = |name: &str, shape: &[usize]| {
        let fresh = Var::from_tensor(&opened.native().tensor(name, shape)?.to_dtype(DType::F32)?)?;
        let name = stored_name(name, |name| gradients.contains_key(name));
        Ok(variables.borrow_mut().entry(name).or_insert(fresh).as_tensor().clone())
    };
    let network = Network::load(Plain, opened.native().config.clone(), variable).unwrap();
    let (tokens, encoder_len) = match &opened.outline.classes {
        Some(classes) => classes.token.sequence(ids),
        None => (ids, encoder_len),
    };
    let cache = &mut network.empty_cache();
    let chunk = SequenceChunk {
        cache,
        encoder_len,
        cached: 0,
        tokens: &tokens,
        tree: Some(TokenTree::ROOT),
    };
    let logits = network.logits(&mut [chunk], &Cancel::default()).unwrap().unwrap();
    let factors = Tensor::new(&waves(logits.elem_count() + 1)[1..], &Device::Cpu).unwrap();
    let found = logits.broadcast_mul(&factors).unwrap().sum_all().unwrap().backward().unwrap();

    let mut variables = variables.into_inner();
    // PyTorch does not train it.
    variables.remove("final_logits_bias");
    assert!(variables.keys().eq(gradients.keys()), "{name}: {:?}", variables.keys());
    for (weight, variable) in variables {
        let what = format!("{name}: {weight}");
        let gradient = found.get(&variable).unwrap_or_else(|| panic!("{what} has no gradient"));
        let gradient: Vec<f32> = gradient.flatten_all().unwrap().to_vec1().unwrap();
        let dot = |other: &[f32]| gradient.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
        let (length, expected) = (dot(&gradient).sqrt(), gradients[&weight]);
        // A bias of the keys moves all of a query's scores alike, which a softmax undoes.
        let can_vanish = weight.ends_with("k_proj.bias") || weight.ends_with("key.bias");
        assert!(length.is_finite() && (length > 1e-4 || can_vanish), "{what}: {length}");
        let tolerance = f64::from(1e-3 * expected[0] + 2e-6);
        assert_close(&[length, dot(&waves(gradient.len()))], &expected, tolerance, &what);
    }
}

#[test]
fn decoders() {
    let rotary =
        ["tiny-llama", "llama-linear-rope", "llama3-rope", "mistral", "qwen2", "qwen3", "phi"];
    rotary.into_iter().for_each(check);
    ["gpt2", "gpt_bigcode", "gpt_bigcode-many-heads", "qwen2-classifier"]
        .into_iter()
        .for_each(check);
}

#[test]
fn encoders() {
    ["roberta-classifier", "bert-classifier"].into_iter().for_each(check);
}

#[test]
fn encoder_decoders() {
    ["t5", "t5-gated", "bart", "plbart", "t5-classifier", "plbart-classifier"]
        .into_iter()
        .for_each(check);
}
