//! The model card.

use flawlab_core::trained::{Pooling, Record};
use flawlab_core::{Task, printable};
use flawlab_nn::Student;
use serde_json::{Value, json};

/// The command that repeats the run, with every setting spelt out.
fn command(record: &Record) -> String {
    let mut words = vec![format!("--data={}", record.data), format!("--base={}", record.base)];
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

/// How another program gets the model's answers.
fn reading(record: &Record, student: &Student) -> String {
    let (settings, class) = (&record.settings, student.class());
    let loading = match (class, student.saves_adapter()) {
        ("BartForTokenClassification" | "PLBartForTokenClassification", _) => {
            "Transformers has no class for it: it is the base's encoder with a linear `classifier`."
                .to_owned()
        }
        (_, true) => {
            format!("It is a LoRA adapter, which PEFT loads over the base as a `{class}`.")
        }
        (_, false) => format!("Transformers loads it as a `{class}`."),
    };
    let output = match (settings.task, settings.pooling) {
        (Task::Locate, _) => " A line's label is that of its last token.",
        (_, Some(Pooling::Mean)) => " A function's logits are the mean of its tokens' logits.",
        (Task::Describe, _) if class.ends_with("LM") || class.ends_with("LMHeadModel") => {
            " The code is followed by a line that says `// Description`."
        }
        _ => "",
    };
    let threshold = record.best().and_then(|epoch| epoch.threshold);
    let threshold = threshold.map_or(String::new(), |threshold| {
        format!(" It flags from a probability of {threshold:.4}.")
    });
    let (normalize, max_input) = (&settings.normalize, settings.max_input);
    format!(
        "{loading} It reads bare code, after `--normalize {normalize}`, cut to {max_input} tokens.{output}{threshold}"
    )
}

pub(crate) fn write(record: &Record, student: &Student) -> String {
    let Record {
        flawlab, data_hash, base_hash, training_samples, validation_samples, metric, ..
    } = record;
    let (task, method) = (record.settings.task, record.settings.method.name());
    let library = if student.saves_adapter() { "peft" } else { "transformers" };
    let hub_name = record.base.strip_prefix("hf:").and_then(|named| named.split('@').next());
    let base_model =
        hub_name.map_or(String::new(), |name| format!("base_model: {}\n", json!(name)));
    let epochs = (1..).zip(&record.epochs).map(|(number, epoch)| {
        let kept = if record.best_epoch == Some(number) { " (kept)" } else { "" };
        format!(
            "| {number}{kept} | {:.4} | {:.4} | {:.3} |\n",
            epoch.training_loss, epoch.validation_loss, epoch.validation_score
        )
    });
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

flawlab {flawlab} fine-tuned it with the method `{method}`, on {training_samples} samples. This repeats the run:

    {command}

The data's hash is `{data_hash}`, and the base's `{base_hash}`. Both keep their own licences.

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
        reading = reading(record, student),
        epochs = epochs.collect::<String>(),
    )
}
