//! Bad input ends with its cause and the documented exit status.

use serde_json::json;

use crate::lab::*;

#[test]
fn bad_input_exits_2_with_its_cause_and_prints_no_result() {
    let lab = Lab::new();
    lab.write("empty.jsonl", "");
    lab.write(
        "broken.jsonl",
        "{\"code\": \"a;\", \"label\": 1}\n{\"code\": \"b;\n{\"code\": \"c;\", \"label\": 0}\n",
    );
    lab.write_lines(
        "label.jsonl",
        [json!({"code": "a;", "label": 1}), json!({"code": "b;", "label": 7})],
    );
    lab.write_lines(
        "twice.jsonl",
        [json!({"id": "x", "code": "a;"}), json!({"id": "x", "code": "b;"})],
    );
    lab.write_lines("bare.jsonl", [json!({"code": "a;"})]);
    lab.write_lines("text.jsonl", [json!({"id": "id0", "text": "Yes"})]);
    lab.write_lines("score.jsonl", [json!({"id": "id0", "score": "high"})]);
    lab.write("samples.jsonl", "mine");
    for (arguments, cause) in [
        ("--model null:all --data missing.jsonl", "missing.jsonl"),
        ("--model null:all --data empty.jsonl", "empty"),
        ("--model null:all --data broken.jsonl", "line 2"),
        ("--model null:all --data label.jsonl", "line 2"),
        ("--model null:all --data twice.jsonl", "`x`"),
        ("--model null:all --data bare.jsonl", "--map label="),
        ("--model null:all --split test", "no split `test`"),
        ("--model null:all --limit 1", "whole pair"),
        ("--model null:all --shard 0/2", "I/N"),
        ("--model null:all --read judge", "--judge"),
        ("--model null:all --judge null:all", "a model that generates"),
        ("--model null:all --model null:all", "twice"),
        ("--model null:all --task describe", "answers only --task detect or locate"),
        ("--model null:all --show-prompts", "takes prompts"),
        ("--model null:all --out .", "holds samples.jsonl"),
        ("--model null:all --out data.jsonl", "data.jsonl"),
        ("--model gpt-4o", "unknown model"),
        ("--model null:oracle", "longest-lines"),
        ("--model .", "config.json"),
        ("--model cmd:no-such-program", "cannot run `no-such-program`"),
        ("--model anthropic:claude --read logits", "no logits"),
        ("--model file:text.jsonl --task all", "needs a `task`"),
        ("--model file:score.jsonl", "`score` is \"high\""),
        ("--model file:bare.jsonl", "no `id`"),
    ] {
        assert_eq!(
            lab.run(&format!("eval {arguments}")).exits(2).says(cause).out,
            "",
            "{arguments}"
        );
    }
    assert_eq!(lab.read("samples.jsonl"), "mine");
    lab.run("report .").exits(2).says("not a run");
}

#[test]
fn a_dead_server_exits_3_and_the_other_models_still_run() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    // It hangs up on everyone, and keeps the port from being given to another test.
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let ran = Lab::new().run(&format!(
        "{EVAL} --model openai:m@http://{address}/v1 --model null:coin --retries 0 --json"
    ));
    let report = ran.exits(3).says(&address).json();
    assert_eq!(
        (&report["results"][0]["scored"], &report["results"][1]["scored"]),
        (&json!(0), &json!(20))
    );
}

#[test]
fn an_empty_function_is_dropped_with_its_line_and_a_task_without_truth_is_named() {
    let lab = Lab::new();
    lab.write_lines(
        "data.jsonl",
        [
            json!({"code": "a;", "label": 1}),
            json!({"code": " ", "label": 1}),
            json!({"code": "b;", "label": 0}),
        ],
    );
    let report = lab
        .run(&format!("{EVAL} --model null:all --task all --json"))
        .exits(0)
        .says("line 2")
        .json();
    assert!(report["results"][0]["n"] == 2 && warns(&report, "Left out locate"));
}

#[test]
fn a_run_from_a_newer_flawlab_is_refused() {
    let lab = Lab::new();
    lab.eval("--model null:all --out run");
    lab.write(
        "run/manifest.json",
        lab.read("run/manifest.json").replace("\"format\": 1", "\"format\": 99"),
    );
    lab.run("report run").exits(2).says("upgrade flawlab");
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_exits_3() {
    Lab::new().run(&format!("{EVAL} --model null:all >/dev/full")).exits(3).says("No space left");
}
