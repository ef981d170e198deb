//! Checkpoints as they are published, against what Transformers and PEFT computed from the same
//! files: see `scripts/make_checkpoint_fixtures.py`.

mod adapters;
mod beams;
mod pickles;
mod tokenizers;

use std::collections::BTreeMap;

use flawlab_core::seed::{self, Stream};
use rand::RngExt;
use serde::Deserialize;

use super::*;
use crate::checkpoint::{Checkpoint, fetch};
use crate::error::Result;

const TOLERANCE: f64 = 1e-3;

#[derive(Deserialize)]
struct Expected {
    texts: Vec<String>,
    tokenizers: BTreeMap<String, tokenizers::Tokens>,
    prompts: Vec<String>,
    choices: Vec<String>,
    /// By model, and then by prompt: of each choice, or of each class.
    log_probs: BTreeMap<String, Vec<Vec<f64>>>,
    beams: BTreeMap<String, beams::Searches>,
}

fn expected() -> Expected {
    read_json(&sample("expected.json"))
}

fn sample(name: &str) -> PathBuf {
    fixture("published").join(name)
}

fn copy_of(name: &str) -> Scratch {
    Scratch::of(&format!("published/{name}"))
}

fn folder(path: &Path) -> Result<Checkpoint> {
    fetch(&ModelSource::Folder(path.to_owned()), &LocalOptions::default())
}

#[track_caller]
fn assert_scores_choices(model: &LocalModel, name: &str) {
    let Expected { prompts, choices, log_probs, .. } = expected();
    let choices: Vec<_> = choices.iter().map(String::as_str).collect();
    assert_eq!(prompts.len(), log_probs[name].len());
    for (prompt, log_probs) in prompts.iter().zip(&log_probs[name]) {
        assert_close(&ask(model, choice(prompt, &choices)).log_probs, log_probs, TOLERANCE, name);
    }
}

/// Copies of `whole` with a few bytes changed, dropped or repeated.
fn mutations(whole: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut stream: Stream = seed::stream(0, &["mutations"]);
    (0..count).map(move |_| {
        let mut bytes = whole.to_vec();
        for _ in 0..stream.random_range(1..=3) {
            let at = stream.random_range(0..bytes.len());
            let run = at..bytes.len().min(at + stream.random_range(1..=8));
            match stream.random_range(0..8) {
                0 => drop(bytes.drain(run)),
                1 => drop(bytes.splice(at..at, bytes[run].to_vec())),
                2 => bytes[run].fill(0xff),
                3 => bytes[at] = stream.random(),
                _ => bytes[at] ^= 1 << stream.random_range(0..8),
            }
        }
        bytes
    })
}
