//! The `data` subcommands, and `graph`.

use serde_json::json;

use crate::inputs::{START, UNBOUNDED, code_writer, split_functions, with_analyzers};
use crate::lab::functions;
use crate::transcript::Transcript;

/// Holds `leaky.jsonl`, in which one function is in two splits and another has both labels.
fn with_leaks() -> Transcript {
    let mut rows = split_functions(12);
    for (index, row) in rows.iter_mut().enumerate() {
        row["project"] = json!(format!("project{}", index % 6));
        row["date"] = json!(format!("2020-{:02}-01", index + 1));
    }
    rows.push(json!({"id": "twin", "code": rows[0]["code"], "label": 1, "split": "test",
        "project": "project0", "date": "2021-01-01"}));
    rows.push(json!({"id": "contrary", "code": rows[1]["code"], "label": 0, "split": "train",
        "project": "project1", "date": "2021-02-01"}));
    let transcript = Transcript::new();
    transcript.write_lines("leaky.jsonl", rows);
    transcript
}

#[test]
fn stats_and_check() {
    let mut transcript = with_leaks();
    for arguments in ["stats leaky.jsonl", "stats starter", "check leaky.jsonl data.jsonl"] {
        transcript.run(&format!("data {arguments}"));
        transcript.run_in_full(&format!("data {arguments} --json"));
    }
    transcript.run_in_full("data check starter --seed 1 --json");
    transcript.check("data_stats_and_check");
}

#[test]
fn convert() {
    let mut transcript = Transcript::new();
    transcript.write_lines("data.jsonl", functions(1));
    transcript.run_in_full("data convert data.jsonl --paired --normalize full -o paired.jsonl");
    transcript.write(
        "sheet.csv",
        "\u{feff}body;bad\r\n\"int f() {\r\n  return 1; /* é */\r\n}\";1\r\nint g();;maybe\r\n",
    );
    transcript.run(
        "data convert sheet.csv --map code=body,label=bad --skip-bad-rows -o sheet.jsonl --json",
    );
    let devign = json!([{"func": "int f();", "target": 1, "project": "qemu", "commit_id": "abc"}]);
    transcript.write("devign.json", &devign.to_string());
    transcript.run("data convert devign.json -o devign.jsonl --json");
    transcript.run("data convert starter -o starter.jsonl --json");
    transcript.check("data_convert");
}

#[test]
fn split_and_pool() {
    let mut transcript = with_leaks();
    transcript.run("data split leaky.jsonl -o refused.jsonl");
    transcript.run("data split leaky.jsonl --resplit --undersample --seed 2 -o thinned.jsonl");
    for by in ["group", "random", "project", "date"] {
        transcript.run(&format!("data split leaky.jsonl --resplit --by {by} -o {by}.jsonl --json"));
    }
    transcript.run("data pool leaky.jsonl data.jsonl -o pooled.jsonl");
    transcript.run("data pool data.jsonl leaky.jsonl -o reversed.jsonl --json");
    transcript.check("data_split_and_pool");
}

#[test]
fn completion_prompts() {
    let (mut transcript, server) = (with_analyzers(), code_writer());
    let answers = [format!("```c\n{START}{UNBOUNDED}```"), "Use fgets.".to_owned()];
    let posts = answers.iter().map(|answer| json!({"question": "How?", "answer": answer}));
    transcript.write_lines("posts.jsonl", posts);
    transcript.run("data prompts posts.jsonl -o all.jsonl");
    transcript.run(&format!(
        "data prompts posts.jsonl {} --samples 1 -o kept.jsonl --json",
        server.model()
    ));
    transcript.record_requests(&server);
    transcript.check("data_prompts");
}

#[test]
fn graphs() {
    let mut transcript = Transcript::new();
    transcript.write("a.c", "int f(int n) {\n  if (n > 1)\n    n = g(n);\n  return n;\n}\n");
    transcript.run("graph a.c");
    transcript.run_in_full("graph a.c --format dot --edges cfg,data,control");
    transcript.run("graph --data starter");
    transcript.run("graph --data data.jsonl --json");
    transcript.check("graph");
}
