//! A tiny checkpoint with random weights, from the command line.

use serde_json::json;

use crate::lab::*;

fn model(name: &str) -> String {
    format!("--model '{}' --limit 4", fixture(&format!("../flawlab-nn/tests/fixtures/{name}")))
}

fn tiny() -> String {
    model("tiny-llama") + " --shots 1"
}

#[test]
fn held_to_the_legal_answers_even_a_random_model_answers_and_scores() {
    let lab = Lab::new();
    let report = lab.eval(&format!("{} --task detect,assess,locate --out run", tiny()));
    for result in report["results"].as_array().unwrap() {
        assert_eq!(result["outcomes"], json!({"answered": 4}));
        assert!(
            result["methods"][result["model"].as_str().unwrap()]
                .as_str()
                .unwrap()
                .contains("held to the legal answers")
        );
    }
    assert_eq!(report["results"][0]["metrics"]["auc"]["n"], 4);
    // It ranks all four lines that normalising leaves.
    assert_eq!(metric(&report["results"][2], "top_4"), 1.0);

    let shown = json_lines(&lab.run(&format!("{EVAL} {} --show-prompts", tiny())).exits(0).out);
    let stored = lab.stored("run", "prompts");
    assert!(
        shown.len() == 4
            && shown.iter().all(|line| stored.iter().any(|sent| sent["prompt"] == line["prompt"]))
    );
}

#[test]
fn free_generation_says_so_and_its_noise_is_no_verdict() {
    let result = &Lab::new().eval(&format!("{} --free --max-output 4", tiny()))["results"][0];
    assert!(result["methods"].to_string().contains("free generation"));
    assert!(result["outcomes"]["answered"].is_null());
}

#[test]
fn another_number_type_misses_the_cache() {
    let lab = Lab::new();
    lab.eval(&tiny());
    lab.run(&format!("{EVAL} {} --out again", tiny()))
        .exits(0)
        .says("4 of them came from the cache");
    assert!(
        !lab.run(&format!("{EVAL} {} --dtype bf16", tiny()))
            .exits(0)
            .err
            .contains("came from the cache")
    );
}

#[test]
fn a_classifier_answers_the_task_that_its_classes_fit() {
    let lab = Lab::new();
    let classifier = model("roberta-classifier");
    let report = lab.eval(&format!("{classifier} --task all --max-input 6"));
    let [result] = &report["results"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        (&result["task"], &result["metrics"]["auc"]["n"], &result["cut"]),
        (&json!("detect"), &json!(4), &json!(4))
    );
    assert_eq!(result["pairs"]["identical_after_truncation"], 2);
    lab.run(&format!("{EVAL} {classifier} --max-input 6"))
        .exits(0)
        .says("4 of them came from the cache");
    lab.run(&format!("{EVAL} {classifier} --task locate"))
        .exits(2)
        .says("answers only --task detect");
}

#[test]
fn an_encoder_decoder_is_prompted_like_any_other_model() {
    let report = Lab::new().eval(&format!("{} --shots 1 --task detect,assess", model("t5")));
    assert_eq!(
        [0, 1].map(|index| &report["results"][index]["outcomes"]),
        [&json!({"answered": 4}); 2]
    );
}
