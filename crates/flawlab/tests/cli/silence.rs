//! Not answering earns nothing, from the command line to the page.

use serde_json::json;

use crate::lab::*;
use crate::server::*;

#[test]
fn a_model_that_runs_out_of_tokens_is_no_better_than_one_that_guesses() {
    let lab = Lab::new();
    lab.write_lines("data.jsonl", functions(40));
    let knowing_a_quarter = |otherwise: fn() -> Response| {
        Server::new(move |_, request| {
            let code = question(request);
            if (0..10).any(|n| code.contains(&format!("copy{n}("))) {
                reply(if code.contains("strcpy") { "Yes" } else { "No" })
            } else {
                otherwise()
            }
        })
    };
    let guessing = knowing_a_quarter(|| reply("No"));
    let silent = knowing_a_quarter(|| completion(json!({"content": ""}), "length"));
    let models = format!("{} {} --out run", guessing.model(), silent.model());
    let report = lab.eval(&models);
    assert_eq!([0, 1].map(|index| metric(&report["results"][index], "net")), [0.25, 0.25]);
    let first = report["warnings"][0]["text"].as_str().unwrap();
    for words in ["60 of 80", "out_of_tokens", "--max-output"] {
        assert!(first.contains(words), "{first}");
    }
    let text = lab.run("report run").exits(0).out;
    assert!(text.lines().find(|line| line.contains("Warning")).unwrap().contains("left 60 of 80"));
    assert!(lab.run("report run --format html").exits(0).out.contains("30 unanswered (75%)"));

    // A choice of `drop` is remembered.
    lab.eval(&format!("{models} --missing drop"));
    assert_eq!(metric(&lab.json("report run")["results"][1], "net"), 1.0);
}

#[test]
fn a_run_that_stored_drop_as_its_default_is_scored_on_all_that_it_asked() {
    let run = fixture("tests/fixtures/run-format-1");
    for result in Lab::new().json(&format!("report '{run}'"))["results"].as_array().unwrap() {
        assert_eq!(result["protocol"]["missing"], "abstain");
        assert_eq!(
            result["scored"],
            result["n"].as_u64().unwrap() * result["repeats"].as_u64().unwrap()
        );
    }
}
