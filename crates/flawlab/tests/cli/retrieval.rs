//! `--examples nearest`.

use serde_json::{Value, json};

use crate::lab::*;
use crate::planted_data::pseudo_random;
use crate::server::*;

/// A function that shares its names only with those of the same `topic`.
fn function(id: &str, topic: usize, label: usize, cve: usize) -> Value {
    let code = format!("int {id}(void) {{\n open{topic}();\n read{topic}();\n close{topic}();\n}}");
    json!({"id": id, "code": code, "label": label % 2, "cve": format!("CVE-2020-{}", 1000 + cve)})
}

fn retrieve(train: impl Fn(usize) -> Vec<Value>) -> (Value, Server) {
    let (lab, server) = (Lab::new(), Server::saying("No"));
    lab.write_lines("data.jsonl", (0..40).map(|n| function(&format!("test{n}_"), n, n, n)));
    lab.write_lines("train.jsonl", (0..40).flat_map(train));
    let flags = format!("{} --train train.jsonl --examples nearest", server.model());
    (lab.json(&format!("eval --data data.jsonl --resamples 200 {flags}")), server)
}

#[test]
fn near_copies_with_the_same_labels_are_reported_with_no_flag() {
    let (report, server) = retrieve(|n| vec![function(&format!("copy{n}_"), n, n, 100 + n)]);
    assert!(warns(&report, "sees only the answers of the retrieved examples"));
    assert_eq!(report["results"][0]["baselines"]["null:examples"]["accuracy"]["value"], 1.0);
    let request =
        server.requests().into_iter().find(|request| question(request).contains("test7_"));
    let messages = request.unwrap()["messages"].as_array().unwrap().clone();
    assert!(messages.len() == 7 && messages[4]["content"].as_str().unwrap().contains("copy7_"));
    assert_eq!(messages[5]["content"], "Yes");
}

#[test]
fn a_relative_is_never_an_example() {
    let (report, server) = retrieve(|n| {
        let stranger = function(&format!("stranger{n}_"), n, pseudo_random(n, 3), 100 + n);
        vec![function(&format!("relative{n}_"), n, n, n), stranger]
    });
    for n in 0..40 {
        let is_about = |request: &Value| question(request).contains(&format!("test{n}_"));
        let sent = server.requests().into_iter().find(is_about).unwrap().to_string();
        assert!(
            sent.contains(&format!("stranger{n}_")) && !sent.contains(&format!("relative{n}_"))
        );
    }
    assert!(!warns(&report, "The prompts leak"));
}

#[test]
fn retrieving_no_examples_is_refused() {
    let flags = format!("{} --examples nearest --shots 0", Server::saying("No").model());
    Lab::new().run(&format!("{EVAL} {flags}")).exits(2).says("--examples");
}
