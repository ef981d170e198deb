//! Several files of templates in one run, and templates with several turns.

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

#[test]
fn each_file_is_a_variant_with_its_own_settings() {
    let (lab, server) = (Lab::new(), Server::new(|_, request| decent(request)));
    // A stem may be the name of another kind of variant.
    lab.write("context.toml", "detect = 'Is this code safe? {code}'");
    lab.write("hinted.toml", "shots = 1\ndetect = 'Is it vulnerable to {cwe}? {code}'");
    let flags =
        format!("{} --prompts context.toml --prompts hinted.toml --prompts role", server.model());
    let report = lab.eval(&format!("{flags} --out run"));
    assert_eq!(of_results(&report, "variant"), ["context", "hinted", "role"]);
    let results = report["results"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(results.iter().map(|result| metric(result, "net"))),
        [-0.7, 0.7, 0.7]
    );
    let has_control = |result: &Value| result["baselines"]["null:column:cwe"].is_object();
    assert_eq!(Vec::from_iter(results.iter().map(has_control)), [false, true, false]);

    let is_net = |comparison: &&Value| comparison["metric"] == "net";
    let comparison = report["comparisons"].as_array().unwrap().iter().find(is_net).unwrap();
    assert_eq!((&comparison["n"], &comparison["difference"]["value"]), (&json!(20), &json!(-1.4)));
    let hinted =
        server.requests().into_iter().find(|request| question(request).contains("CWE-120"));
    assert_eq!(hinted.unwrap()["messages"].as_array().unwrap().len(), 3);

    let asked = server.requests().len();
    assert_eq!(lab.eval(&format!("{flags} --out run"))["results"], report["results"]);
    assert!(server.requests().len() <= asked + 3);
}

#[test]
fn two_files_with_one_stem_are_refused() {
    let (lab, server) = (Lab::new(), Server::saying("No"));
    lab.write("role.toml", "detect = '{code}'");
    lab.run(&format!("{EVAL} {} --prompts role.toml --prompts role", server.model()))
        .exits(2)
        .says("`role`");
}

#[test]
fn the_model_replies_to_each_turn_and_only_its_last_reply_is_read() {
    let server = Server::new(|_, request| {
        let messages = request["messages"].as_array().unwrap();
        match messages.len() {
            2 if question(request).contains("copy3(") => error(400, "content_filter", "filtered"),
            2 if question(request).contains("strcpy") => {
                reply("<think>Hm.</think>No check is made.")
            }
            2 => reply("Yes, it is bounded."),
            _ => reply(if messages[2]["content"] == "No check is made." { "Yes" } else { "No" }),
        }
    });
    let lab = Lab::new();
    lab.write(
        "chat.toml",
        "system = 'You read {language}.'\ndetect = ['Describe {code}', 'Is it vulnerable?']",
    );
    let result =
        &lab.eval(&format!("{} --prompts chat.toml --out run", server.model()))["results"][0];
    assert_eq!(
        (metric(result, "net"), &result["outcomes"]),
        (0.9, &json!({"answered": 18, "refused": 2}))
    );
    assert_eq!(result["usage"]["output_tokens"], 18 * 20);
    assert_eq!(server.requests()[0]["messages"][0]["content"], "You read C or C++.");
    let prompts = lab.stored("run", "prompts");
    assert!(
        prompts.iter().any(|prompt| prompt["prompt"].as_str().unwrap().contains("it is bounded"))
    );
}

#[test]
fn a_local_model_is_free_until_the_last_turn() {
    let lab = Lab::new();
    let model = format!("--model '{}'", fixture("../flawlab-nn/tests/fixtures/tiny-llama"));
    lab.write("chat.toml", "constrain = true\ndetect = ['What is {code}', 'Bad?']");
    lab.eval(&format!("{model} --prompts chat.toml --max-output 6 --limit 4 --out run"));
    let answers = lab.stored("run", "answers");
    let replies = Vec::from_iter(answers.iter().filter_map(|answer| answer["text"].as_str()));
    assert!(
        replies.len() == 4 && replies.iter().all(|reply| ["Yes", "No"].contains(reply)),
        "{replies:?}"
    );
}

#[test]
fn a_printed_strategy_asks_as_its_name_does() {
    let (lab, server) = (Lab::new(), Server::saying("No"));
    let shown = |prompts: &str| {
        lab.run(&format!("{EVAL} {} --show-prompts --prompts {prompts}", server.model()))
            .exits(0)
            .out
    };
    for name in ["few-shot", "zero-shot", "role", "step-by-step", "cwe-hint", "describe-first"] {
        lab.write("copy.toml", lab.run(&format!("prompts {name}")).exits(0).out);
        assert_eq!(shown("copy.toml"), shown(name));
    }
    assert!(shown("zero-shot").len() * 3 < shown("few-shot").len());
}
