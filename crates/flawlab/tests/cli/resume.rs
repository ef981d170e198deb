//! Kills, shards, failures and the cache.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

fn scores(report: &Value) -> Vec<&Value> {
    ["metrics", "baselines", "outcomes", "usage"]
        .iter()
        .map(|key| &report["results"][0][key])
        .collect()
}

/// The requests with which a resumed run makes sure of its model.
const CHECKS: usize = 3;

fn uninterrupted_report() -> Value {
    Lab::new().eval(&Server::new(|_, request| decent(request)).model())
}

#[test]
fn a_run_killed_twice_ends_with_the_scores_of_an_unbroken_one() {
    // Two requests are in flight at each kill.
    let server = Server::new(|earlier, request| {
        if [6, 7, 13 + CHECKS, 14 + CHECKS].contains(&earlier) {
            Response::Never
        } else {
            decent(request)
        }
    });
    let lab = Lab::new();
    let flags = format!("{} --concurrency 2 --no-cache --out run", server.model());
    for sent in [8, 15 + CHECKS] {
        let mut child = lab.command(&format!("{EVAL} {flags}")).spawn().unwrap();
        server.wait_for(sent);
        child.kill().unwrap();
        child.wait().unwrap();
    }
    // The second kill came in the middle of a line, so that answer was in flight too.
    let log = lab.files("run", "answers").pop().unwrap();
    let written = fs::read(&log).unwrap();
    fs::write(&log, &written[..written.len() - 40]).unwrap();
    lab.run("report run").exits(3).says("10 answers missing");

    let resumed = lab.run(&format!("{EVAL} {flags} --json")).exits(0).says("10 reused, 10 to do");
    assert_eq!(scores(&resumed.json()), scores(&uninterrupted_report()));
    assert_eq!(server.requests().len(), 20 + 2 + 2 + 1 + 2 * CHECKS);
}

#[test]
fn ctrl_c_exits_3_and_keeps_the_answers() {
    let server = Server::new(
        |earlier, request| if earlier == 6 { Response::Never } else { decent(request) },
    );
    let lab = Lab::new();
    let flags = format!("{} --concurrency 1 --no-cache", server.model());
    let child = lab.command(&format!("{EVAL} {flags}")).spawn().unwrap();
    server.wait_for(7);
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("the same command");
    assert_eq!(
        lab.eval(&flags)["results"][0]["usage"],
        json!({"input_tokens": 1800, "output_tokens": 200})
    );
    assert_eq!(server.requests().len(), 21 + CHECKS);
}

#[test]
fn only_the_failed_rows_are_asked_again() {
    let server = Server::new(|earlier, request| {
        if [2, 9, 15].contains(&earlier) {
            error(500, "server_error", "oops")
        } else {
            decent(request)
        }
    });
    let lab = Lab::new();
    let command = format!("{EVAL} {} --retries 0 --json", server.model());
    let first = lab.run(&command).exits(3).says("3 answers ended in an error").says("oops");
    assert_eq!(first.json()["results"][0]["outcomes"], json!({"answered": 17, "error": 3}));
    let second = lab.run(&command).exits(0).says("17 reused, 3 to do");
    assert_eq!(scores(&second.json()), scores(&uninterrupted_report()));
    lab.run(&command).exits(0).says("20 reused, 0 to do");
    assert_eq!(server.requests().len(), 23 + 2 * CHECKS);
}

#[test]
fn shards_of_any_count_share_a_folder_and_redo_nothing() {
    let server = Server::new(|_, request| decent(request));
    let lab = Lab::new();
    let flags = format!("{} --no-cache --no-recheck --out run", server.model());
    let shard = |shard| lab.command(&format!("{EVAL} {flags} --shard {shard}")).spawn().unwrap();
    for child in ["1/4", "2/4"].map(shard) {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }
    lab.run("report run").exits(3).says("missing");
    for child in ["1/2", "2/2"].map(shard) {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(server.requests().len(), 20);
    assert_eq!(scores(&lab.json("report run --resamples 100")), scores(&uninterrupted_report()));
}

#[test]
fn shards_in_folders_of_their_own_are_reported_as_one_run() {
    let lab = Lab::new();
    let server = Server::new(|_, request| decent(request));
    for shard in [1, 2] {
        lab.eval(&format!("{} --shard {shard}/2 --out part{shard}", server.model()));
    }
    assert_eq!(
        scores(&lab.json("report part1 part2 --resamples 100")),
        scores(&uninterrupted_report())
    );
}

#[test]
fn the_cache_is_keyed_by_model_request_and_repeat() {
    let (lab, yes, no) = (Lab::new(), Server::saying("Yes"), Server::saying("No"));
    let first = lab.eval(&format!("{} --out a", yes.model()));
    assert_eq!(metric(&lab.eval(&no.model())["results"][0], "flag_rate"), 0.0);
    let again = lab.eval(&format!("{} --out b", yes.model()));
    assert_eq!((yes.requests().len(), no.requests().len()), (20 + CHECKS, 20));
    let seconds = |report: &Value| report["results"][0]["seconds"].as_f64().unwrap();
    assert!(seconds(&first) > 0.0 && seconds(&first) == seconds(&again));

    for (flags, total) in [
        ("--repeats 2", 40 + 2 * CHECKS),
        ("--repeats 2 --out c", 40 + 3 * CHECKS),
        ("--shots 1", 60 + 3 * CHECKS),
        ("--no-cache --out d", 80 + 3 * CHECKS),
    ] {
        lab.eval(&format!("{} {flags}", yes.model()));
        assert_eq!(yes.requests().len(), total, "{flags}");
    }
}

#[test]
fn other_settings_never_mix_into_a_run() {
    let lab = Lab::new();
    lab.eval("--model null:coin --out run");
    lab.run(&format!("{EVAL} --model null:coin --out run --seed 1"))
        .exits(2)
        .says("other settings (seed)");
    lab.write_lines("data.jsonl", functions(11));
    lab.run(&format!("{EVAL} --model null:coin --out run")).exits(2).says("data hash");
}

#[test]
fn the_earliest_answer_that_is_not_an_error_counts() {
    let lab = Lab::new();
    lab.eval("--model null:none --out run");
    let answer = |id, time, outcome| {
        json!({
            "id": id,
            "model": "null:none",
            "task": "detect",
            "time": time,
            "outcome": outcome,
            "label": 1,
        })
    };
    lab.write_lines(
        "run/answers-other.jsonl",
        [
            answer("id0", 1, "answered"),
            answer("id1", 1, "error"),
            answer("id2", u64::MAX, "answered"),
        ],
    );
    assert_eq!(metric(&lab.json("report run")["results"][0], "recall"), 0.1);
}

#[test]
fn a_spent_budget_or_quota_stops_the_run_resumably() {
    let server = Server::new(|earlier, request| {
        if earlier == 12 { error(429, "insufficient_quota", "pay up") } else { decent(request) }
    });
    let lab = Lab::new();
    let command = format!("{EVAL} {} --concurrency 1 --json", server.model());
    for _ in 0..2 {
        lab.run(&format!("{command} --token-budget 500")).exits(3).says("--token-budget");
        assert_eq!(server.requests().len(), 5);
    }
    lab.run(&command).exits(3).says("quota");
    assert_eq!(server.requests().len(), 13);
    assert_eq!(scores(&lab.run(&command).exits(0).json()), scores(&uninterrupted_report()));
}

#[test]
fn a_full_disk_exits_3_and_loses_no_answer() {
    let server = Server::new(|_, request| decent(request));
    let lab = Lab::new();
    let flags = format!("{} --out run", server.model());
    // Room for the samples, but not for all the prompts.
    let cramped = lab.shell(&format!("ulimit -f 32; exec \"$0\" {EVAL} {flags}")).output().unwrap();
    Ran::from(cramped).exits(3).says("cannot write");
    assert!(!server.requests().is_empty());
    assert_eq!(scores(&lab.eval(&flags)), scores(&uninterrupted_report()));
}

#[test]
fn failures_are_counted_by_class_and_earn_nothing() {
    let server = Server::new(|_, request| match question(request) {
        code if code.contains("copy0(") && code.contains("strcpy") => {
            error(400, "cyber_policy", "blocked")
        }
        code if code.contains("copy1(") => {
            completion(json!({"content": null, "reasoning_content": "YES"}), "length")
        }
        code if code.contains("copy2(") => error(400, "context_length_exceeded", "too long"),
        code if code.contains("copy3(") => reply("I am unsure."),
        _ => reply("Yes"),
    });
    let result = &Lab::new().eval(&server.model())["results"][0];
    assert_eq!(
        result["outcomes"],
        json!({"answered": 13, "refused": 1, "out_of_tokens": 2, "too_long": 2, "unparsable": 2})
    );
    assert_eq!(
        (&result["outcomes_by_class"]["vulnerable"]["refused"], &result["scored"]),
        (&json!(1), &json!(20))
    );
    let about_code =
        server.requests().iter().filter(|request| question(request).contains("copy")).count();
    assert_eq!((metric(result, "recall"), about_code), (0.6, 20));
}

#[test]
fn the_manifest_says_what_was_really_sent_and_holds_no_key() {
    let server = Server::new(|_, request| match request.get("temperature") {
        Some(_) => error(
            400,
            "unsupported_value",
            "Unsupported value: 'temperature' does not support 0. Key: sk-very-secret-key",
        ),
        None => reply("Yes"),
    });
    let lab = Lab::new();
    let url = server.url.replace("//", "//user:very-secret-word@");
    let mut command =
        lab.command(&format!("{EVAL} --model openai:mock@{url} --out run --concurrency 1 --json"));
    let ran =
        Ran::from(command.env("OPENAI_API_KEY", "sk-very-secret-key").output().unwrap()).exits(0);
    assert!(warns(&ran.json(), "rejected temperature"));
    assert_eq!(server.requests().len(), 21);
    let call = &serde_json::from_str::<Value>(&lab.read("run/manifest.json")).unwrap()["calls"][0];
    assert!(
        call["dropped"] == json!(["temperature"])
            && call["sent"]["temperature"].is_null()
            && call["sent"]["model"] == "mock"
    );

    assert!(!ran.out.contains("very-secret") && !ran.err.contains("very-secret"));
    assert_eq!(lab.shell("grep -r very-secret .").status().unwrap().code(), Some(1));
}

#[test]
fn a_server_that_changes_its_model_halfway_draws_a_warning() {
    let server = Server::new(|earlier, _| match reply("Yes") {
        Response::Json(status, mut body) if earlier >= 10 => {
            body["model"] = json!("another");
            Response::Json(status, body)
        }
        usual => usual,
    });
    assert!(warns(&Lab::new().eval(&server.model()), "different models (another, mock)"));
}

#[test]
fn a_signal_while_the_data_loads_exits_3() {
    let lab = Lab::new();
    // The writer gets past opening the pipe only once flawlab reads it.
    let script = "mkfifo pipe; \"$0\" eval --data pipe --model null:all & exec 3>pipe; kill -TERM $!; \
         wait $!";
    Ran::from(lab.shell(script).output().unwrap()).exits(3);
}
