//! The model card.

use flawlab_core::printable;
use flawlab_core::trained::{Epoch, Record};
use serde_json::{Value, json};

/// What the card says about using this kind of model.
pub(crate) struct Usage {
    /// As the hub names it.
    pub library: &'static str,
    pub text: String,
    /// What `--max-input` counts.
    pub unit: &'static str,
}

/// The command that repeats the run, with every setting spelt out.
fn command(record: &Record) -> String {
    let mut words = vec![format!("--data={}", record.data)];
    words.extend((!record.base.is_empty()).then(|| format!("--base={}", record.base)));
    words.extend_from_slice(&record.source_flags);
    for (key, value) in json!(record.settings).as_object().into_iter().flatten() {
        let flag = format!("--{}", key.replace('_', "-"));
        words.extend(match value {
            Value::Null | Value::Bool(false) => None,
            Value::Bool(true) => Some(flag),
            Value::String(text) => Some(format!("{flag}={text}")),
            number => Some(format!("{flag}={number}")),
        });
    }
    let quoted = |word: &String| {
        let word = printable(word);
        let (flag, value) = word.split_once('=').unwrap_or((&word, ""));
        shlex::try_quote(value)
            .ok()
            .filter(|_| word.contains('='))
            .map_or(flag.to_owned(), |value| format!("{flag} {value}"))
    };
    format!("flawlab train {} --out again", words.iter().map(quoted).collect::<Vec<_>>().join(" "))
}

fn reading(record: &Record, Usage { text, unit, .. }: &Usage) -> String {
    let threshold = record.best().and_then(|epoch| epoch.threshold);
    let threshold = threshold.map_or(String::new(), |threshold| {
        format!(" It flags from a probability of {threshold:.4}.")
    });
    let (normalize, max_input) = (&record.settings.normalize, record.settings.max_input);
    format!(
        "It reads bare code, after `--normalize {normalize}`, cut to {max_input} {unit}.{threshold} {text}"
    )
}

fn rows(stage: &str, epochs: &[Epoch], best: Option<usize>) -> String {
    let row = |(number, epoch): (usize, &Epoch)| {
        let kept = if best == Some(number) { " (kept)" } else { "" };
        format!(
            "| {stage}{number}{kept} | {:.4} | {:.4} | {:.3} |\n",
            epoch.training_loss, epoch.validation_loss, epoch.validation_score
        )
    };
    (1..).zip(epochs).map(row).collect()
}

pub(crate) fn write(record: &Record, usage: &Usage) -> String {
    let Record {
        flawlab, data_hash, base_hash, training_samples, validation_samples, metric, ..
    } = record;
    let (task, method) = (record.settings.task, record.settings.method.name());
    let sources = match base_hash.is_empty() {
        true => format!("The data's hash is `{data_hash}`, and it keeps its own licence."),
        false => format!(
            "The data's hash is `{data_hash}`, and the base's `{base_hash}`. Both keep their own licences."
        ),
    };
    let hub_name = record.base.strip_prefix("hf:").and_then(|named| named.split('@').next());
    let base_model =
        hub_name.map_or(String::new(), |name| format!("base_model: {}\n", json!(name)));
    let mut epochs = rows("", &record.epochs, record.best_epoch);
    if let Some(stage) = &record.second_stage {
        epochs += &rows("Second stage, ", &stage.epochs, Some(stage.best_epoch));
    }
    let unfinished = (!record.finished).then_some("Its training has not finished.");
    let warnings: String = unfinished
        .into_iter()
        .chain(record.warnings.iter().map(String::as_str))
        .map(|text| format!("- {text}\n"))
        .collect();
    format!(
        "---
library_name: {library}
{base_model}tags: [code, flawlab]
---

# A model to {task} flaws in C and C++

flawlab {flawlab} trained it with the method `{method}`, on {training_samples} samples. This repeats the run:

    {command}

{sources}

## Use

    flawlab eval --model THIS_FOLDER --task {task} --data TEST_DATA

{reading}

## Training

| Epoch | Training loss | Validation loss | Validation `{metric}` |
|---|---|---|---|
{epochs}
![Loss by step](loss.svg)

## Limits

- The {validation_samples} validation samples chose the epoch, so their score flatters the model. `flawlab eval` gives one on test data, with its interval and baselines.
{warnings}",
        command = command(record),
        reading = reading(record, usage),
        library = usage.library,
    )
}
