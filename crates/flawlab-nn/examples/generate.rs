//! Answers requests with a local model, and nothing more: what `benchmarks/inference.py` times.
//!
//! `generate FOLDER < requests.jsonl > replies.jsonl`

use std::error::Error;
use std::io::{self, Write};
use std::sync::OnceLock;

use flawlab_core::Cancel;
use flawlab_core::generator::{Generator, Request};
use flawlab_nn::{LocalModel, LocalOptions, Source};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).ok_or("name the model's folder")?;
    let model = LocalModel::open(&Source::Folder(folder.into()), &LocalOptions::default())?;
    let requests = serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter();
    let requests: Vec<Request> = requests.collect::<Result<_, _>>()?;
    let replies = vec![OnceLock::new(); requests.len()];
    model.generate(&requests, &Cancel::default(), &|index, reply| {
        replies[index].get_or_init(|| reply);
    })?;
    let mut out = io::stdout().lock();
    for reply in &replies {
        writeln!(out, "{}", serde_json::to_string(&reply.get())?)?;
    }
    Ok(())
}
