//! Tests of whole models. They are inside the crate to see tokens, logits and batch sizes.

mod activations;
mod batching;
mod checkpoints;
mod classifiers;
mod families;
mod formats;
mod gradients;
mod hub;
mod kernels;
mod learning;
mod prompts;
mod replies;
mod transformers;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use candle_core::{Device, Tensor};
use flawlab_core::Cancel;
use flawlab_core::generator::{Generator, Legal, Message, Reply, ReplySink, Request, Role};
use serde_json::Value;
use tempfile::TempDir;

use crate::backend::Backend;
use crate::model::Network;
use crate::{Local, LocalModel, LocalOptions, Source};

impl LocalModel {
    fn read(folder: &crate::checkpoint::Folder, dtype: crate::Dtype) -> crate::error::Result<Self> {
        Self::new(folder, crate::opened::Opened::read(folder, dtype)?)
    }

    fn decoder<B: Backend>(&self, backend: B, cancel: &Cancel) -> crate::error::Result<Network<B>> {
        self.opened.network(backend, cancel)
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Numbers that look random, as the script that made the fixtures has them.
fn waves(count: usize) -> Vec<f32> {
    (0..count).map(|index| ((index * index) as f64).sin() as f32).collect()
}

fn is_required() -> bool {
    std::env::var("FLAWLAB_TEST_TOOLS").is_ok_and(|tools| tools == "required")
}

/// Whether to download and run checkpoints of more than a gigabyte.
fn runs_large() -> bool {
    let asked = std::env::var("FLAWLAB_TEST_LARGE").is_ok_and(|large| large == "1");
    if !asked {
        eprintln!("skipped: set FLAWLAB_TEST_LARGE=1");
    }
    asked
}

/// `None` if it cannot be downloaded now, and need not be.
fn published(repo: &str) -> Option<Local> {
    let source = Source::Hub { repo: repo.into(), revision: None };
    match crate::open(&source, &LocalOptions::default()) {
        Err(flawlab_core::ModelError::Unavailable(cause)) if !is_required() => {
            eprintln!("skipped: {cause}");
            None
        }
        opened => Some(opened.unwrap()),
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn open(folder: &Path) -> LocalModel {
    LocalModel::open(&Source::Folder(folder.to_owned()), &LocalOptions::default()).unwrap()
}

fn tiny() -> LocalModel {
    open(&fixture("tiny-llama"))
}

/// A copy of a fixture that a test may change.
struct Scratch(TempDir);

impl Scratch {
    fn of(name: &str) -> Self {
        let copy = Self(tempfile::tempdir().unwrap());
        for file in fs::read_dir(fixture(name)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.0.path().join(file.file_name())).unwrap();
        }
        copy
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.file(name), content).unwrap();
        self
    }

    fn without(self, name: &str) -> Self {
        fs::remove_file(self.file(name)).unwrap();
        self
    }

    fn setting(self, name: &str, key: &str, value: impl Into<Value>) -> Self {
        let mut json: Value = serde_json::from_slice(&fs::read(self.file(name)).unwrap()).unwrap();
        json[key] = value.into();
        self.with(name, json.to_string())
    }

    fn with_weights(self, change: impl FnOnce(&mut HashMap<String, Tensor>)) -> Self {
        let path = self.file("model.safetensors");
        let mut tensors = candle_core::safetensors::load(&path, &Device::Cpu).unwrap();
        change(&mut tensors);
        candle_core::safetensors::save(&tensors, &path).unwrap();
        self
    }

    fn open(&self) -> LocalModel {
        open(self.0.path())
    }
}

fn user(text: &str) -> Vec<Message> {
    vec![Message::new(Role::User, text)]
}

fn free(text: &str, max_output: u32) -> Request {
    Request { messages: user(text), max_output, ..Request::default() }
}

fn choice(text: &str, choices: &[&str]) -> Request {
    Request { legal: Some(Legal::Choice(strings(choices))), ..free(text, 16) }
}

fn numbers(text: &str, last: u32, most: u32) -> Request {
    Request { legal: Some(Legal::Numbers { last, most }), ..free(text, 64) }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

/// The replies in the order of their requests, each of which must get exactly one.
fn collect(count: usize, run: impl FnOnce(&ReplySink<'_>)) -> Vec<Reply> {
    let replies = Mutex::new(vec![None; count]);
    run(&|index, reply| assert!(replies.lock().unwrap()[index].replace(reply).is_none()));
    replies.into_inner().unwrap().into_iter().map(Option::unwrap).collect()
}

fn ask_all(model: &LocalModel, requests: &[Request]) -> Vec<Reply> {
    collect(requests.len(), |sink| model.generate(requests, &Cancel::default(), sink).unwrap())
}

fn ask(model: &LocalModel, request: Request) -> Reply {
    ask_all(model, &[request]).remove(0)
}

#[track_caller]
fn assert_close<T: Copy + Into<f64>>(found: &[T], expected: &[T], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected) = (found.into(), expected.into());
        assert!((found - expected).abs() <= tolerance, "{what}[{index}]: {found}, not {expected}");
    }
}
