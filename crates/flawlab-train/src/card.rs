//! The model card.

use flawlab_core::printable;
use flawlab_run::trained::{Epoch, TrainingRecord};
use serde_json::{Value, json};

/// What the card says about using this kind of model.
pub(crate) struct CardUsage {
    /// The library that loads the model, as the hub names it.
    pub library: &'static str,
    /// How another program gets the model's answers.
    pub text: String,
    /// What `--max-input` counts.
    pub unit: &'static str,
}

/// The command that repeats the run, with every setting spelt out.
fn command(record: &TrainingRecord) -> String {
    let mut words = vec![format!("--data={}", record.data)];
    if !record.base.is_empty() {
        words.push(format!("--base={}", record.base));
    }
    words.extend_from_slice(&record.source_flags);
    words.extend(record.excluded.iter().map(|data| format!("--exclude={data}")));
    let transforms = &record.settings.transforms;
    words.extend(transforms.iter().map(|transform| format!("--transform={transform}")));
    for (key, value) in json!(record.settings).as_object().into_iter().flatten() {
        let flag = format!("--{}", key.replace('_', "-"));
        match value {
            Value::Null | Value::Bool(false) | Value::Array(_) => {}
            Value::Bool(true) => words.push(flag),
            Value::String(text) => words.push(format!("{flag}={text}")),
            number => words.push(format!("{flag}={number}")),
        }
    }
    if !record.engine.is_empty() {
        words.push(format!("--engine={}", record.engine_name()));
    }
    let quoted = |word: &String| {
        let word = printable(word);
        let Some((flag, value)) = word.split_once('=') else { return word.to_string() };
        match shlex::try_quote(value) {
            Ok(value) => format!("{flag} {value}"),
            Err(_) => flag.to_owned(),
        }
    };
    format!("flawlab train {} --out again", words.iter().map(quoted).collect::<Vec<_>>().join(" "))
}

/// The paragraph on what the model reads and how it answers.
fn reading(record: &TrainingRecord, CardUsage { text, unit, .. }: &CardUsage) -> String {
    let threshold = record.best().and_then(|epoch| epoch.threshold);
    let threshold = threshold.map_or(String::new(), |threshold| {
        format!(" It flags from a probability of {threshold:.4}.")
    });
    let normalize = &record.settings.normalize;
    let max_input = record.settings.max_input;
    format!(
        "It reads bare code, after `--normalize {normalize}`, cut to {max_input} {unit}.\
         {threshold} {text}"
    )
}

/// The rows of the table of epochs.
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

/// The model card, as Markdown with the hub's front matter.
pub(crate) fn write(record: &TrainingRecord, usage: &CardUsage) -> String {
    let TrainingRecord {
        flawlab,
        data_hash,
        base_hash,
        training_samples,
        validation_samples,
        metric,
        ..
    } = record;
    let (task, method) = (record.settings.task, record.settings.method);
    let sources = if base_hash.is_empty() {
        format!("The data's hash is `{data_hash}`, and it keeps its own licence.")
    } else {
        format!(
            "The data's hash is `{data_hash}`, and the base's `{base_hash}`. Both keep their own \
             licences."
        )
    };
    let hub_name = record.base.strip_prefix("hf:").and_then(|named| named.split('@').next());
    let base_model =
        hub_name.map_or(String::new(), |name| format!("base_model: {}\n", json!(name)));
    let mut epochs = rows("", &record.epochs, record.best_epoch);
    if let Some(stage) = &record.second_stage {
        epochs += &rows("Second stage, ", &stage.epochs, Some(stage.best_epoch));
    }
    let mut warnings = String::new();
    if !record.finished {
        warnings += "- Its training has not finished.\n";
    }
    for warning in &record.warnings {
        warnings += &format!("- {warning}\n");
    }
    format!(
        "---
library_name: {library}
{base_model}tags: [code, flawlab]
---

# A model to {task} flaws

flawlab {flawlab} trained it with the method `{method}`, on {training_samples} samples. \
This repeats the run:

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

- The {validation_samples} validation samples chose the epoch, so their score flatters the model. \
`flawlab eval` gives one on test data, with its interval and baselines.
{warnings}",
        command = command(record),
        reading = reading(record, usage),
        library = usage.library,
    )
}
