//! Data with a rule planted in it, and tiny models with random weights to learn it.

use serde_json::{Value, json};

use crate::lab::*;

/// Each flaw's line, rating and description.
const FLAWS: [(&str, &str, &str); 3] = [
    ("p[i]++;", "low", "bad index"),
    ("*q=*r;", "medium", "null pointer"),
    ("n<<=m;", "high", "shift too far"),
];

/// Returns a number that looks random, and is the same on every run.
pub fn pseudo_random(number: usize, purpose: u64) -> usize {
    flawlab_core::seed::number(purpose, &[&number.to_string()]) as usize
}

/// Two of three functions have a flaw, in place of a harmless line. If `shuffled`, each has the
/// truth of another, which only a leak of labels could predict.
pub fn planted(shuffled: bool) -> Vec<Value> {
    let flaw_of = |n| {
        (!pseudo_random(n, 0).is_multiple_of(3))
            .then(|| (FLAWS[pseudo_random(n, 1) % 3], pseudo_random(n, 2) % 4 + 1))
    };
    let function = |n: usize| {
        let split = ["train", "train", "train", "validation", "test"][n % 5];
        let mut lines =
            [3, 4, 5, 6].map(|purpose| format!("x={};", pseudo_random(n, purpose) % 1000));
        if let Some(((text, ..), line)) = flaw_of(n) {
            lines[line - 1] = text.to_owned();
        }
        let code = lines.join("\n");
        match flaw_of(if shuffled { n + 1000 } else { n }) {
            None => json!({"id": n, "code": code, "split": split, "label": 0}),
            Some(((_, severity, description), line)) => json!({
                "id": n, "code": code, "split": split, "label": 1, "lines": [line], "severity": severity,
                "description": description, "fixed": code.replace(&lines[line - 1], "x=0;"),
            }),
        }
    };
    (0..300).map(function).collect()
}

pub fn tiny_base(name: &str) -> String {
    fixture(&format!("../flawlab-nn/tests/fixtures/{name}"))
}

impl Lab {
    pub fn with_rule(shuffled: bool) -> Self {
        let lab = Self::new();
        lab.write_lines("data.jsonl", planted(shuffled));
        lab
    }

    /// Returns the report of `eval` on the test split.
    #[track_caller]
    pub fn test(&self, arguments: &str) -> Value {
        self.json(&format!("eval --data data.jsonl --resamples 100 {arguments}"))
    }
}

pub fn train(base: &str, flags: &str) -> String {
    format!("train --data data.jsonl --base '{}' {flags}", tiny_base(base))
}
