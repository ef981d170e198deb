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
