//! `--dry-run`, `--max-cost` and prices.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

const PRICE: &str = "--price mock=2,8";

/// A token is four bytes, and each reply reasons for so many of them.
fn usage(request: &Value, reasoning: u64) -> (u64, u64) {
    let messages = request["messages"].as_array().unwrap().iter();
    let bytes: usize = messages.map(|message| message["content"].as_str().unwrap().len()).sum();
    (bytes as u64 / 4, 1 + reasoning)
}

fn billing(reasoning: u64) -> Server {
    Server::new(move |_, request| {
        let (Response::Json(status, mut body), (input, output)) =
            (decent(request), usage(request, reasoning))
        else {
            unreachable!()
        };
        body["usage"] = json!({"prompt_tokens": input, "completion_tokens": output});
        Response::Json(status, body)
    })
}

fn bill(server: &Server, reasoning: u64) -> f64 {
    let usages = server.requests().into_iter().map(|request| usage(&request, reasoning));
    usages.map(|(input, output)| (2 * input + 8 * output) as f64 / 1e6).sum()
}

#[track_caller]
fn assert_within(range: &Value, cost: f64) {
    let [low, high] = ["low", "high"].map(|end| range[end].as_f64().unwrap());
    assert!(0.0 < low && low <= cost && cost <= high, "{cost} is not within {range}");
}

#[test]
fn the_true_cost_is_within_the_range_with_and_without_reasoning() {
    for (reasoning, flags) in [
        (0, ""),
        (3500, ""),
        (3500, "--task all --repeats 2 --temperature 1"),
        (0, "--prompts describe-first --prompts zero-shot --transform rename"),
    ] {
        let (lab, server) = (Lab::new(), billing(reasoning));
        let flags = format!("{} {PRICE} {flags}", server.model());
        let estimate = lab.eval(&format!("{flags} --dry-run"));
        assert!(!lab.path("flawlab-runs").exists());
        lab.eval(&flags);
        assert_eq!(estimate["requests"], server.requests().len(), "{flags}");
        assert_within(&estimate["cost"], bill(&server, reasoning));
        let again = lab.eval(&format!("{flags} --dry-run"));
        assert_eq!((&again["requests"], &again["cost"]["low"]), (&json!(0), &json!(0.0)));
    }
}

#[test]
fn cached_replies_and_a_judge_are_counted() {
    let (lab, server, judge) = (Lab::new(), billing(0), billing(900));
    let model = format!("{} {PRICE}", server.model());
    lab.eval(&format!("{model} --limit 4 --out few"));
    let estimate = lab.eval(&format!("{model} --dry-run"));
    assert_eq!((&estimate["requests"], &estimate["reused"]), (&json!(16), &json!(4)));

    let judged = format!("{model} --no-cache --judge openai:judge@{} --price judge=2,8", judge.url);
    let estimate = lab.eval(&format!("{judged} --dry-run"));
    lab.eval(&judged);
    assert_eq!(estimate["models"][1]["requests"], judge.requests().len());
    assert_within(&estimate["models"][1]["cost"], bill(&judge, 900));
}

#[test]
fn a_dry_run_and_shown_prompts_open_no_connection() {
    let (lab, listener) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let model = format!("--model openai:mock@http://{}/v1", listener.local_addr().unwrap());
    for flags in ["--dry-run", "--dry-run --window 900", "--show-prompts --window 900"] {
        lab.run(&format!("{EVAL} {model} {flags}")).exits(0);
    }
    assert!(listener.accept().is_err());
}

#[test]
fn a_missing_price_is_said_and_a_file_can_give_it() {
    let (lab, server) = (Lab::new(), billing(0));
    let command = format!("{EVAL} {}", server.model());
    let estimate = lab.json(&format!("{command} --dry-run"));
    assert!(estimate["cost"]["high"].is_null() && estimate["missing_prices"][0].is_string());
    assert!(lab.run(&format!("{command} --dry-run")).exits(0).out.contains("has no price"));
    lab.run(&format!("{command} --max-cost 5")).exits(2).says("--price openai:mock=IN,OUT");
    lab.run(&format!("{command} --price mocks=1,1")).exits(2).says("is called mocks");
    lab.run(&format!("{command} --price mock=-1,1")).exits(2).says("MODEL=IN,OUT");
    assert!(server.requests().is_empty());

    let cost = |flags| lab.json(&format!("{command} --dry-run {flags}"))["cost"].take();
    lab.write(
        "prices.toml",
        "\u{feff}\"openai:mock\" = { input = 2, output = 8 }\r\nother = { input = 1, output = 1 }",
    );
    assert_eq!(cost("--prices prices.toml"), cost(PRICE));
    assert_eq!(cost("--prices prices.toml --name M --price M=0,0")["high"], 0.0);
    lab.write("prices.toml", "mock = { input = 2 }");
    lab.run(&format!("{command} --dry-run --prices prices.toml")).exits(2).says("output");
}

#[test]
fn a_run_stops_before_its_limit_and_goes_on_under_a_higher_one() {
    let (lab, server) = (Lab::new(), billing(3500));
    let command = |limit| format!("{EVAL} {} {PRICE} --max-cost {limit} --out run", server.model());
    lab.run(&command(0.01)).exits(3).says("raise --max-cost");
    assert!(server.requests().is_empty());
    for limit in [0.2, 0.2, 0.4] {
        lab.run(&command(limit)).exits(3);
        assert!((limit - 0.04..=limit).contains(&bill(&server, 3500)), "{}", bill(&server, 3500));
    }
    let estimate = lab.json(&format!("{} --dry-run", command(5.0)));
    let spent = bill(&server, 3500);
    lab.run(&command(5.0)).exits(0);
    assert_within(&estimate["cost"], bill(&server, 3500) - spent);
    assert_eq!(
        lab.stored("run", "answers").iter().filter(|it| it["usage"].is_object()).count(),
        20
    );
}

#[test]
fn shards_share_the_limit() {
    let (lab, server) = (Lab::new(), billing(3500));
    for shard in ["1/2", "2/2"] {
        lab.run(&format!(
            "{EVAL} {} {PRICE} --max-cost 0.3 --shard {shard} --no-recheck --out run",
            server.model()
        ));
    }
    assert!((0.2..=0.3).contains(&bill(&server, 3500)));
}

#[test]
fn a_study_has_the_same_estimate_and_its_rates_serve_the_limit() {
    let (lab, server) = (Lab::new(), billing(3500));
    let step = format!("data = 'data.jsonl'\npaired = true\nmodel = 'openai:mock@{}'", server.url);
    let rates = "[rates]\n'openai:mock' = { input = 2, output = 8 }";
    lab.write("study.toml", format!("{rates}\n[eval.test]\n{step}\nmax-cost = 0.1\n"));
    let alone = lab.eval(&format!("{} {PRICE} --dry-run", server.model()));
    assert_eq!(lab.json("study study.toml --dry-run")["projected"]["cost_range"], alone["cost"]);
    lab.run("study study.toml").exits(3);
    assert!((0.05..=0.1).contains(&bill(&server, 3500)));
}

#[test]
fn repeating_a_command_never_spends_past_the_limit() {
    let (lab, server) = (Lab::new(), billing(3500));
    let command = format!("{EVAL} {} {PRICE} --limit 4 --max-cost 0.25 --out run", server.model());
    for _ in 0..4 {
        lab.run(&command).exits(0);
    }
    assert!((0.15..=0.25).contains(&bill(&server, 3500)), "{}", bill(&server, 3500));
}

#[test]
fn a_reply_without_a_count_is_taken_to_have_reasoned_up_to_its_limit() {
    let server = Server::new(|_, request| {
        let Response::Json(status, mut body) = decent(request) else { unreachable!() };
        body["usage"].take();
        Response::Json(status, body)
    });
    let lab = Lab::new();
    for _ in 0..2 {
        lab.run(&format!("{EVAL} {} {PRICE} --max-cost 0.2 --out run", server.model())).exits(3);
    }
    assert!((0.1..=0.2).contains(&bill(&server, 4095)), "{}", bill(&server, 4095));
}

#[test]
fn the_judgements_that_a_limit_stopped_are_still_to_pay() {
    let (lab, judge) = (Lab::new(), billing(3500));
    let server = Server::new(|number, _| reply(&format!("Yes, for reason {number}.")));
    let models = format!("{} --judge openai:judge@{}", server.model(), judge.url);
    let flags = format!("{models} {PRICE} --price judge=2,8 --no-recheck --out run");
    lab.run(&format!("{EVAL} {flags} --max-cost 0.15")).exits(3);
    let (estimate, sent) = (lab.eval(&format!("{flags} --dry-run")), judge.requests().len());
    lab.eval(&flags);
    assert!(sent < 10);
    assert_eq!(estimate["models"][1]["requests"], judge.requests().len() - sent);
}
