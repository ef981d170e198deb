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
mod prompts;
mod replies;
mod torch;
mod training;
mod transformers;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use candle_core::{Device, Tensor};
use flawlab_core::Cancel;
use flawlab_core::generator::{
    Generator, Message, OutputConstraint, Reply, ReplySink, Request, Role,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::backend::Backend;
use crate::checkpoint::Checkpoint;
use crate::model::Network;
use crate::native::NativeCheckpoint;
use crate::opened::{OpenedCheckpoint, Purpose, Runner};
use crate::{LocalModel, LocalOptions, ModelSource, OpenedModel};

impl OpenedCheckpoint {
    fn native(&self) -> &NativeCheckpoint {
        let Runner::Native(native) = &self.runner else { panic!("it runs on PyTorch") };
        native
    }
}

impl LocalModel {
    fn read(folder: &Checkpoint, options: &LocalOptions) -> crate::error::Result<Self> {
        Self::new(folder, OpenedCheckpoint::read(folder, options, Purpose::Answers)?)
    }

    fn decoder<B: Backend>(&self, backend: B, cancel: &Cancel) -> crate::error::Result<Network<B>> {
        self.opened.native().network(backend, cancel)
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Numbers that look random, as the script that made the fixtures has them.
fn waves(count: usize) -> Vec<f32> {
    (0..count).map(|index| ((index * index) as f64).sin() as f32).collect()
}

/// Opens a model from the hub.
fn published(repo: &str) -> OpenedModel {
    let source = ModelSource::Hub { repo: repo.into(), revision: None };
    crate::open(&source, &LocalOptions::default()).unwrap()
}

/// Fetches one file of a model on the hub, and returns its path in the cache.
fn published_file(repo: &str, file: &str) -> PathBuf {
    let hub = flawlab_store::hub::Hub::from_environment();
    hub.model(repo).unwrap().download(file, "main").unwrap()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn open(folder: &Path) -> LocalModel {
    LocalModel::open(&ModelSource::Folder(folder.to_owned()), &LocalOptions::default()).unwrap()
}

fn tiny() -> LocalModel {
    open(&fixture("tiny-llama"))
}

/// A copy of a fixture that a test may change.
struct Scratch {
    directory: TempDir,
}

impl Scratch {
    fn empty() -> Self {
        Self { directory: tempfile::tempdir().unwrap() }
    }

    fn path(&self) -> &Path {
        self.directory.path()
    }

    fn of(name: &str) -> Self {
        let copy = Self::empty();
        for file in fs::read_dir(fixture(name)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
        }
        copy
    }

    fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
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
        open(self.path())
    }
}

fn user(text: &str) -> Vec<Message> {
    vec![Message::new(Role::User, text)]
}

fn free(text: &str, max_output: u32) -> Request {
    Request { messages: user(text), max_output, ..Request::default() }
}

fn choice(text: &str, choices: &[&str]) -> Request {
    Request { constraint: Some(OutputConstraint::Choice(strings(choices))), ..free(text, 16) }
}

fn numbers(text: &str, last: u32, most: u32) -> Request {
    Request { constraint: Some(OutputConstraint::Numbers { last, most }), ..free(text, 64) }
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
