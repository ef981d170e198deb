//! Data with a rule planted in it, and tiny models with random weights to learn it.

use serde_json::{Value, json};

use crate::lab::*;

/// Each flaw's line, rating and description.
const FLAWS: [(&str, &str, &str); 3] = [
    ("p[i]++;", "low", "bad index"),
    ("*q=*r;", "medium", "null pointer"),
    ("n<<=m;", "high", "shift too far"),
];

/// Scatters numbers, the same way each time.
pub fn mixed(number: usize, purpose: u64) -> usize {
    flawlab_core::seed::number(purpose, &[&number.to_string()]) as usize
}

/// Two of three functions have a flaw, in place of a harmless line. If `shuffled`, each has the
/// truth of another, which only a leak of labels could predict.
pub fn planted(shuffled: bool) -> Vec<Value> {
    let flaw_of =
        |n| (!mixed(n, 0).is_multiple_of(3)).then(|| (FLAWS[mixed(n, 1) % 3], mixed(n, 2) % 4 + 1));
    let function = |n: usize| {
        let split = ["train", "train", "train", "validation", "test"][n % 5];
        let mut lines = [3, 4, 5, 6].map(|purpose| format!("x={};", mixed(n, purpose) % 1000));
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

    /// The report of `eval` on the test split.
    #[track_caller]
    pub fn test(&self, arguments: &str) -> Value {
        self.json(&format!("eval --data data.jsonl --resamples 100 {arguments}"))
    }
}

pub fn train(base: &str, flags: &str) -> String {
    format!("train --data data.jsonl --base '{}' {flags}", tiny_base(base))
}

/// The score on the test split.
fn learnt(shuffled: bool, base: &str, task: &str, method: &str) -> f64 {
    let (name, own) = match task {
        "detect" => ("auc", ""),
        "assess" => ("f1", ""),
        "locate" => ("top_1", ""),
        _ => ("rouge_1", "--max-output 20"),
    };
    // The encoder's random weights blur its input, and it takes long to undo that.
    let pace = match (base, task) {
        ("roberta-classifier", "describe") => "0.003 --epochs 40 --patience 0 --decay none",
        ("roberta-classifier", "assess" | "locate") | (_, "describe") => {
            "0.01 --epochs 40 --patience 0"
        }
        _ => "0.01 --epochs 10",
    };
    let flags = format!(
        "--task {task} --method {method} {own} --learning-rate {pace} --batch-size 8 --dropout 0.01 --out model"
    );
    let lab = Lab::with_rule(shuffled);
    lab.run(&train(base, &flags)).exits(0);
    metric(&lab.test(&format!("--task {task} --model model"))["results"][0], name)
}

/// Chance is 0.5 for detection, a third for severity and descriptions, and a quarter for lines.
fn check(base: &str, task: &str, method: &str) {
    let [rule, noise] = [false, true].map(|shuffled| learnt(shuffled, base, task, method));
    let most = if task == "detect" { 0.75 } else { 0.6 };
    assert!(rule > 0.9 && noise < most, "{base}, {task}, {method}: {rule} and {noise} shuffled");
}

macro_rules! every_task {
    ($($name:ident: $base:literal $method:literal),+) => {$(
        mod $name {
            #[test]
            fn learns_to_detect() { super::check($base, "detect", $method) }
            #[test]
            fn learns_to_assess() { super::check($base, "assess", $method) }
            #[test]
            fn learns_to_locate() { super::check($base, "locate", $method) }
            #[test]
            fn learns_to_describe() { super::check($base, "describe", $method) }
        }
    )+};
}

every_task!(
    a_decoder: "tiny-llama" "full",
    an_encoder: "roberta-classifier" "full",
    an_encoder_decoder: "t5" "full",
    an_adapter: "tiny-llama" "lora"
);

#[test]
fn linevul_learns_to_detect() {
    check("roberta-classifier", "detect", "linevul");
}

#[test]
fn svuld_learns_to_detect_with_each_contrast() {
    for contrast in ["rdrop", "simdfe", "simcl"] {
        check("roberta-classifier", "detect", &format!("svuld --contrast {contrast}"));
    }
}
