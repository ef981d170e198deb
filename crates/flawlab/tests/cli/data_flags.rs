//! The `data` commands honour a flag or refuse it, and their advice reaches every command.

use serde_json::json;

use crate::lab::*;

#[test]
fn nothing_is_written_under_the_ending_of_another_format() {
    let lab = Lab::new();
    for command in ["convert", "split", "pool"] {
        for name in ["x.xlsx", "x.pdf", "x.parquet", "x.json", "x.csv.gz", "x.jsonl.bz2"] {
            lab.run(&format!("data {command} data.jsonl -o {name}")).exits(2).says(".jsonl");
            assert!(!lab.path(name).exists());
        }
    }
}

#[test]
fn a_flag_that_would_do_nothing_is_refused() {
    let lab = Lab::new();
    lab.write_lines("done.jsonl", [json!({"code": "f();", "label": 1, "split": "test"})]);
    for (arguments, words) in [
        ("split done.jsonl --by project -o x.jsonl", "--resplit"),
        ("split done.jsonl --seed 3 -o x.jsonl", "--resplit"),
        ("split data.jsonl --undersample -o x.jsonl", "0 safe"),
        ("convert done.jsonl --paired -o x.jsonl", "--map fixed="),
        ("prompts done.jsonl --samples 3 -o x.jsonl", "--model"),
        ("prompts done.jsonl --retries 3 -o x.jsonl", "--model"),
    ] {
        lab.run(&format!("data {arguments}")).exits(2).says(words);
    }
}

#[test]
fn eval_and_train_name_the_likely_label() {
    let lab = Lab::new();
    let row =
        |n: u8| json!({"code": format!("int f{n}(void) {{ return {n}; }}"), "is_safe": n % 2});
    lab.write_lines("odd.jsonl", (0..8).map(row));
    for command in ["eval --model null:majority", "train --method devign --out model"] {
        lab.run(&format!("{command} --data odd.jsonl")).exits(2).says("--map safe=is_safe");
    }
    lab.run("eval --model null:majority --data odd.jsonl --map safe=is_safe").exits(0);
}

#[test]
fn what_the_data_lost_stands_in_the_stored_report() {
    let lab = Lab::new();
    let python = "def load(path):\n    with open(path) as f:\n        return eval(f.read())\n";
    let mut rows = functions(4);
    rows.extend([
        json!({"code": python, "label": 1}),
        json!({"code": "int f(void) { return 1; }"}),
    ]);
    lab.write_lines("data.jsonl", rows);
    lab.run("eval --data data.jsonl --language c --model null:all --out run").exits(0);
    let report = lab.json("report run");
    assert!(warns(&report, "1 was dropped because") && warns(&report, "have no label: 1"));
}

#[test]
fn labels_are_read_by_what_the_whole_row_says() {
    let lab = Lab::new();
    let code = "int f(char *s) { char b[4]; strcpy(b, s); return 0; }";
    let chat = |prompt: &str, reply: &str| {
        json!({
            "messages": [
                {"role": "user", "content": format!("{prompt}\n{code}")},
                {"role": "assistant", "content": reply},
            ],
        })
    };
    lab.write_lines(
        "chat.jsonl",
        [
            chat("Review this.", "No, it is not secure."),
            chat("Print 0 if it is vulnerable, and 1 if not.", "0"),
            chat("Does it pass a security review?", "No"),
        ],
    );
    assert_eq!(lab.json("data stats chat.jsonl")["vulnerable"], 3);
    lab.write_lines(
        "rivals.jsonl",
        [json!({"code": code, "label": 0, "label_name": "vulnerable"})],
    );
    lab.run("data stats rivals.jsonl").exits(2).says("--map label=label_name");
    lab.write_lines(
        "parts.jsonl",
        ["trainset", "test"].map(|part| json!({"code": code, "partition": part})),
    );
    assert_eq!(lab.json("data stats parts.jsonl")["splits"]["train"]["samples"], 1);
}
