//! `--transform`, in evaluation and in training.

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::train;
use crate::server::*;

#[test]
fn a_model_that_goes_by_names_flips_and_what_cannot_be_rewritten_is_counted() {
    let server = Server::new(|_, request| {
        reply(if question(request).contains("strcpy(to") { "Yes" } else { "No" })
    });
    let (lab, mut rows) = (Lab::new(), functions(10));
    rows[0]["code"] = json!("void copy(void) { strcpy(to, from); }");
    rows[0]["fixed"] = json!("void copy(void) { strlcpy(to, from, 8); }");
    lab.write_lines("data.jsonl", rows);
    let flags = format!("{} --transform rename,dead-code --repeats 2 --out run", server.model());
    let report = lab.eval(&flags);
    assert_eq!(of_results(&report, "variant"), [json!(null), json!("rename"), json!("dead-code")]);
    assert_eq!(of_results(&report, "n"), [20, 18, 20]);
    assert_eq!(of_results(&report, "pending"), [0, 0, 0]);
    let (renamed, padded) = (&report["results"][1], &report["results"][2]);
    assert_eq!([renamed, padded].map(|result| metric(result, "flip_rate")), [0.5, 0.0]);
    assert_eq!(metric(renamed, "repeat_flip_rate"), 0.0);
    assert_eq!(renamed["robustness"]["change"]["net"]["value"], -1.0);
    assert!(warns(&report, "rename leaves out 2 of 20 samples"));
    let comparisons = report["comparisons"].as_array().unwrap();
    assert!(comparisons.iter().all(|comparison| comparison["a_variant"].is_null()));

    assert_eq!(lab.eval(&flags)["results"], report["results"]);
    assert!(lab.run("report run --full").exits(0).out.contains("changes 50% of its answers"));
    lab.run("report run -o page.html").exits(0);
    assert!(lab.read("page.html").contains("Robustness"));
}

/// Names the numbered lines of the question that pass `is_named`.
fn naming_lines(is_named: fn(&str) -> bool) -> Server {
    Server::new(move |_, request| {
        let lines = question(request).lines().filter_map(|line| line.split_once(": "));
        let numbers = lines.filter(|(_, text)| is_named(text)).map(|(number, _)| number);
        reply(&Vec::from_iter(numbers).join(", "))
    })
}

#[test]
fn flaw_lines_follow_every_rewrite() {
    let flags = format!(
        "{} --task locate --transform all --normalize none",
        naming_lines(|line| line.contains("strcpy")).model()
    );
    let report = Lab::new().eval(&flags);
    let results = report["results"].as_array().unwrap();
    assert!(
        results.len() > 8 && results.iter().all(|result| metric(result, "f1") == 1.0),
        "{:?}",
        of_results(&report, "variant")
    );
}

#[test]
fn naming_an_added_line_is_a_false_alarm() {
    let server =
        naming_lines(|line| line.contains("strcpy") || line.contains("/*") || line.contains("//"));
    let report = Lab::new().eval(&format!("{} --task locate --transform comments", server.model()));
    let [original, commented] = [0, 1].map(|position| &report["results"][position]);
    assert_eq!((metric(original, "precision"), metric(commented, "recall")), (1.0, 1.0));
    assert!(metric(commented, "precision") <= 0.5);
}

#[test]
fn a_transformation_that_changes_nothing_is_refused() {
    Lab::new()
        .run(&format!("{EVAL} --model null:tokens --transform remove-comments"))
        .exits(2)
        .says("can rewrite no sample");
}

#[test]
fn training_gets_a_copy_of_each_training_sample_and_validation_none() {
    let lab = Lab::new();
    lab.write_lines("data.jsonl", functions(18));
    let counts = |flags: &str| {
        let record: Value =
            lab.json(&train("roberta-classifier", &format!("--paired --epochs 1 {flags}")));
        ["training_samples", "validation_samples"].map(|key| record[key].as_u64().unwrap())
    };
    assert_eq!(counts("--out plain"), [32, 4]);
    assert_eq!(counts("--transform rename,comments --out augmented"), [64, 4]);
    let card = lab.read("augmented/README.md");
    assert!(
        card.contains("--transform rename") && card.contains("comments adds a copy of 0"),
        "{card}"
    );
}
