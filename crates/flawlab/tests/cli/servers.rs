//! Servers that would spoil a score: outages, other routes, rejected settings and secret URLs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::{Response, Server, completion, error, question, reply};

#[test]
fn a_limited_account_is_an_outage_and_leaves_no_refusal_behind() {
    let is_limited = Arc::new(AtomicBool::new(true));
    let limit = is_limited.clone();
    let server = Server::new(move |earlier, _| {
        if earlier >= 6 && limit.load(SeqCst) {
            error(400, "cyber_policy", "Not available.")
        } else {
            reply("Yes")
        }
    });
    let lab = Lab::new();
    lab.run(&format!("{EVAL} {} --out run", server.model())).exits(3).says("account is limited");
    is_limited.store(false, SeqCst);
    for folder in ["run", "another"] {
        let report = lab.eval(&format!("{} --out {folder}", server.model()));
        assert_eq!(report["results"][0]["outcomes"], json!({"answered": 20}));
    }
}

#[test]
fn the_route_and_the_providers_are_in_the_run() {
    let server = Server::new(|earlier, request| {
        if request["input"].is_null() {
            return error(404, "", "This model is only supported in v1/responses.");
        }
        let output =
            json!([{"type": "message", "content": [{"type": "output_text", "text": "No"}]}]);
        let provider = ["North", "South"][earlier % 2];
        Response::Json(200, json!({"status": "completed", "output": output, "provider": provider}))
    });
    let lab = Lab::new();
    let report = lab.eval(&format!("{} --out run", server.model()));
    assert_eq!(report["results"][0]["outcomes"], json!({"answered": 20}));
    assert!(warns(&report, "different providers (North, South)"));
    let manifest: Value = serde_json::from_str(&lab.read("run/manifest.json")).unwrap();
    assert_eq!(manifest["calls"][0]["routes"], json!(["/responses"]));
}

#[test]
fn a_setting_that_the_server_rejects_stops_the_run() {
    for (parameter, flag, value) in [
        ("reasoning_effort", "--reasoning-effort", "high"),
        ("temperature", "--temperature", "0.5"),
    ] {
        let server =
            Server::new(move |_, _| error(400, "", &format!("{parameter} is unsupported")));
        Lab::new().run(&format!("{EVAL} {} {flag} {value}", server.model())).exits(2).says(flag);
    }
}

#[test]
fn reasoning_that_never_closes_answers_no_task() {
    let thought = "The copy overflows the buffer. Severity: High. Lines: 1\nAnswer: Yes\nBut then";
    let server = Server::new(move |_, _| completion(json!({ "content": thought }), "length"));
    let lab = Lab::new();
    let tasks = "--task detect --task describe --task assess --task locate";
    lab.run(&format!("eval {tasks} --limit 6 --resamples 100 {} --out run", server.model()));
    let mut answers = lab.stored("run", "answers");
    answers.retain(|answer| answer["model"].as_str().unwrap().starts_with("openai:"));
    assert!(answers.iter().any(|answer| answer["task"] == "describe"));
    assert!(answers.iter().all(|answer| answer["outcome"] == "out_of_tokens"), "{answers:?}");
}

#[test]
fn secrets_in_a_url_are_nowhere_and_two_hidden_paths_share_no_answers() {
    let lab = Lab::new();
    let server = Server::saying("Yes");
    let model = |path: &str| {
        let url = server.url.replace("/v1", &format!("/{path}/v1?jwt=walrus-1&ticket=walrus-2"));
        format!("--model 'openai:mock@{url}'")
    };
    let ran = lab.run(&format!("{EVAL} {} --out run", model("walrus-3"))).exits(0);
    let requests = server.requests().len();
    lab.run(&format!("{EVAL} {} --out another", model("walrus-4"))).exits(0);
    assert_eq!(server.requests().len(), 2 * requests);
    assert!(!ran.out.contains("walrus") && !ran.err.contains("walrus"));
    assert_eq!(lab.shell("grep -r walrus .").status().unwrap().code(), Some(1));
}

#[test]
fn a_model_whose_template_would_refuse_gets_a_system_message() {
    let server = Server::new(|_, request| {
        let has_system = request["messages"][0]["role"] == "system";
        reply(if has_system { "Yes" } else { "I'm sorry, but I can't assist with that." })
    });
    let model = |name| format!("--model openai:{name}@{}", server.url);
    let report = Lab::new().eval(&model("DeepSeek-Coder-6.7B-Instruct"));
    assert_eq!(report["results"][0]["outcomes"], json!({"answered": 20}));
    assert!(warns(&report, "unless there is a system message"));
    let other = Lab::new().eval(&model("deepseek-coder-v2"));
    assert_eq!(other["results"][0]["outcomes"], json!({"refused": 20}));
}

#[test]
fn a_gateways_failure_in_a_reply_is_no_answer_and_is_not_kept() {
    for notice in ["", "Error: the upstream provider is overloaded"] {
        let is_down = Arc::new(AtomicBool::new(true));
        let down = is_down.clone();
        let server = Server::new(move |earlier, _| {
            reply(if earlier % 4 == 1 && down.load(SeqCst) { notice } else { "Yes" })
        });
        let lab = Lab::new();
        let status = if notice.is_empty() { 0 } else { 3 };
        lab.run(&format!("{EVAL} {} --retries 0 --out run", server.model())).exits(status);
        is_down.store(false, SeqCst);
        let report = lab.eval(&format!("{} --out another", server.model()));
        assert_eq!(report["results"][0]["outcomes"], json!({"answered": 20}));
    }
}

#[test]
fn a_new_folder_asks_afresh_after_a_new_fingerprint_new_wording_or_opposite_samples() {
    let answer = |is_new: bool, change: &str, request: &Value| {
        let is_flagged = question(request).contains("strcpy") == (is_new && change == "samples");
        let reason =
            if is_new && change == "wording" { "I read every line." } else { "That is all." };
        let text = format!("{}. {reason}", if is_flagged { "Yes" } else { "No" });
        let build = if is_new && change == "fingerprint" { "b" } else { "a" };
        let choice = json!({"message": {"content": text}, "finish_reason": "stop"});
        Response::Json(200, json!({"choices": [choice], "system_fingerprint": build}))
    };
    for change in ["nothing", "fingerprint", "wording", "samples"] {
        let server = Server::new(move |earlier, request| answer(earlier >= 20, change, request));
        let lab = Lab::new();
        let flags = if change == "samples" { "--temperature 0.7" } else { "" };
        for folder in ["old", "new"] {
            lab.eval(&format!("{} {flags} --out {folder}", server.model()));
        }
        assert_eq!(server.requests().len() > 40, change != "nothing", "{change}");
    }
}
