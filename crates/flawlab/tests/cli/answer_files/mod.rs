//! `file:` with the files that other programs write.

mod columns;
mod formats;
mod ids;

use serde_json::{Value, json};

use crate::lab::*;

const TRUTH: [u8; 8] = [1, 0, 0, 1, 1, 0, 1, 0];
/// These are right about five of the eight, which neither the truth nor a shift by one row is.
const GUESS: [u8; 8] = [1, 1, 0, 0, 1, 0, 1, 1];
const RIGHT: f64 = 0.625;
/// The probability of "vulnerable" behind each guess.
const PROBABILITY: [f64; 8] = [0.9, 0.6, 0.1, 0.3, 0.8, 0.2, 0.7, 0.75];
const AUC: f64 = 13.0 / 16.0;

fn code(row: usize) -> String {
    format!(
        "int take{row}(int *cells, int at)\n{{\n  int step = {row};\n  return cells[at + step];\n}}"
    )
}

/// Returns a lab whose data has these fields beside its code and label.
fn lab_with(fields: impl Fn(usize) -> Value) -> Lab {
    let lab = Lab::new();
    let sample = |row| with(json!({"func": code(row), "target": TRUTH[row]}), fields(row));
    lab.write_lines("data.jsonl", (0..8).map(sample));
    lab
}

fn numbered_from(first: usize) -> Lab {
    lab_with(|row| json!({"idx": first + row}))
}

fn with(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn word(label: u8) -> &'static str {
    ["No", "Yes"][usize::from(label)]
}

impl Lab {
    fn write_table(&self, header: &str, line: impl Fn(usize) -> String) -> &Self {
        let lines = (0..8).map(line).filter(|line| !line.is_empty());
        self.write(
            "answers",
            format!("{header}\n{}\n", lines.collect::<Vec<_>>().join("\n")).trim_start(),
        );
        self
    }

    fn write_records(&self, record: impl Fn(usize) -> Value) -> &Self {
        self.write_lines("answers", (0..8).map(record));
        self
    }

    fn score(&self, flags: &str) -> Ran {
        self.run(&format!(
            "eval --data data.jsonl --model file:answers --resamples 100 --json {flags}"
        ))
    }

    #[track_caller]
    fn result(&self, flags: &str) -> Value {
        self.score(flags).exits(0).json()["results"][0].clone()
    }

    #[track_caller]
    fn has_accuracy(&self, flags: &str, accuracy: f64) {
        assert_eq!(metric(&self.result(flags), "accuracy"), accuracy);
    }

    #[track_caller]
    fn has_guesses_and_ranking(&self, flags: &str) {
        let result = self.result(flags);
        assert_eq!(["accuracy", "auc"].map(|name| metric(&result, name)), [RIGHT, AUC]);
    }

    #[track_caller]
    fn refuses(&self, words: &str) -> &Self {
        self.score("").exits(2).says(words);
        self
    }
}
