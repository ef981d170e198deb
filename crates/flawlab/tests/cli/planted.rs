//! Tiny models learn a rule that is planted in their data, and learn nothing where there is none.

use crate::lab::*;
use crate::planted_data::*;

/// Trains a model and returns its score on the test split.
fn score_after_training(shuffled: bool, base: &str, task: &str, method: &str) -> f64 {
    let (name, task_flags) = match task {
        "detect" => ("auc", ""),
        "assess" => ("f1", ""),
        "locate" => ("top_1", ""),
        _ => ("rouge_1", "--max-output 20"),
    };
    // The encoder's random weights blur its input, and it takes long to undo that.
    let schedule = match (base, task) {
        ("roberta-classifier", "describe") => "0.003 --epochs 40 --patience 0 --decay none",
        ("roberta-classifier", "assess" | "locate") | (_, "describe") => {
            "0.01 --epochs 40 --patience 0"
        }
        _ => "0.01 --epochs 10",
    };
    let flags = format!(
        "--task {task} --method {method} {task_flags} --learning-rate {schedule} --batch-size 8 \
         --dropout 0.01 --out model"
    );
    let lab = Lab::with_rule(shuffled);
    lab.run(&train(base, &flags)).exits(0);
    metric(&lab.test(&format!("--task {task} --model model"))["results"][0], name)
}

/// Chance is 0.5 for detection, a third for severity and descriptions, and a quarter for lines.
fn check(base: &str, task: &str, method: &str) {
    let rule = score_after_training(false, base, task, method);
    let noise = score_after_training(true, base, task, method);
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
