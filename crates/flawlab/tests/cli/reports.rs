//! `flawlab report`.

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::*;

#[test]
fn a_run_is_rescored_without_its_data_or_its_model() {
    let (lab, server) = (
        Lab::new(),
        Server::new(|_, request| {
            if question(request).contains("copy0(") { reply("Hm.") } else { decent(request) }
        }),
    );
    let evaluated = lab.eval(&format!("{} --out run", server.model()));
    std::fs::remove_file(lab.path("data.jsonl")).unwrap();
    assert_eq!(lab.run("report run --format json --resamples 100").exits(0).json(), evaluated);
    let accuracy =
        |flags| metric(&lab.json(&format!("report run {flags}"))["results"][0], "accuracy");
    assert_eq!(
        ["", "--missing drop", "--missing safe", "--missing wrong"].map(accuracy),
        [0.75, 15.0 / 18.0, 0.8, 0.75]
    );
    assert!(warns(&lab.json("report run --read logits"), "no score"));
    assert_eq!(server.requests().len(), 20);
}

#[test]
fn a_judge_sees_only_the_answer_and_is_asked_once() {
    let lab = Lab::new();
    let answer = |(id, text)| json!({"id": id, "text": text});
    lab.write_lines(
        "answers.jsonl",
        [("id0", "<think>secret</think>Das ist verwundbar."), ("id0:fixed", "Das ist sicher.")]
            .map(answer),
    );
    assert_eq!(
        lab.eval("--model file:answers.jsonl --missing drop --out run")["results"][0]["scored"],
        0
    );

    let judge = Server::new(|_, request| {
        reply(if question(request).contains("verwundbar") { "Yes" } else { "No" })
    });
    for flags in [
        format!("--read judge --judge openai:judge --base-url {} --no-cache", judge.url),
        "--read judge".into(),
    ] {
        assert_eq!(metric(&lab.json(&format!("report run {flags}"))["results"][0], "net"), 1.0);
    }
    let asked = Value::from(judge.requests()).to_string();
    assert!(judge.requests().len() == 2 && !asked.contains("strcpy") && !asked.contains("secret"));

    let other = Server::saying("No");
    let flags = format!("--judge openai:judge --base-url {}", other.url);
    assert_eq!(metric(&lab.json(&format!("report run {flags}"))["results"][0], "net"), 0.0);
}

#[test]
fn other_labels_replace_the_truth_and_leave_out_what_they_lack() {
    let lab = Lab::new();
    lab.eval("--model null:all --out run");
    let mut corrected = functions(6);
    corrected[0]["label"] = json!(0);
    lab.write_lines("corrected.jsonl", corrected);
    let result = &lab.json("report run --labels corrected.jsonl")["results"][0];
    assert_eq!((&result["n"], metric(result, "precision")), (&json!(11), 5.0 / 11.0));
}

#[test]
fn users_text_stays_text_in_every_format() {
    let lab = Lab::new();
    let mut rows = functions(4);
    for row in &mut rows {
        row["project"] = json!("=1+1 <b>|[a](b) \\input{x}&\u{1b}[2J");
    }
    rows[0]["project"] = json!("plain");
    lab.write_lines("data.jsonl", rows);
    lab.eval("--model null:none --model null:nearest --task all --out run");
    for (format, escaped, raw) in [
        ("text", "&\\u{1b}[2J", "\u{1b}"),
        ("markdown", "&lt;b&gt;\\|\\[a\\](b)", "<b>"),
        ("latex", "\\textbackslash{}input\\{x\\}\\&", "\\input"),
        ("csv", ",'=1+1", ",=1+1"),
        ("html", "&lt;b&gt;", "1 <b>|"),
    ] {
        let out =
            lab.run(&format!("report run --full --format {format} --resamples 100")).exits(0).out;
        assert!(out.contains(escaped) && !out.contains(raw), "{format}");
        assert!(format == "html" || !out.contains("NaN"), "{format}");
    }
}

#[test]
fn the_full_text_leads_with_the_verdict_and_a_file_gets_the_format_of_its_name() {
    let lab = Lab::new();
    let out = lab.run(&format!("{EVAL} --model null:coin --full --out run")).exits(0).out;
    let verdict = out.find("a detector that ignores the patch").unwrap();
    assert!(verdict < out.find("null:all").unwrap() && out.contains("0.667 (20)"));
    assert_eq!(lab.run("report run -o table.tex").exits(0).out, "");
    assert!(lab.read("table.tex").contains("\\begin{tabular}"));
}

#[test]
fn samples_have_a_row_for_each_answer_as_it_was_scored() {
    let lab = Lab::new();
    let answers = [
        json!({"id": "id0", "score": 0.4, "text": "=1+1, yes"}),
        json!({"id": "id0:fixed", "outcome": "refused"}),
    ];
    lab.write_lines("answers.jsonl", answers);
    lab.eval("--model file:answers.jsonl --threshold 0.3 --out run");
    let rows = json_lines(&lab.run("report run --format samples").exits(0).out);
    assert_eq!(rows.len(), 20);
    let cells = |id: &str| {
        let row = rows.iter().find(|row| row["id"] == id).unwrap();
        json!([row["outcome"], row["truth"], row["answer"], row["score"], row["text"]])
    };
    assert_eq!(cells("id0"), json!(["answered", 1, 1, 0.4, "=1+1, yes"]));
    assert_eq!(cells("id0:fixed"), json!(["refused", 0, null, null, null]));

    lab.run("report run --format samples -o rows.csv").exits(0);
    let csv = lab.read("rows.csv");
    let header = "id,name,model,task,variant,repeat,outcome,truth,answer,score,pair,group,text\n";
    assert!(csv.starts_with(header) && csv.contains(",\"'=1+1, yes\"\n"), "{csv}");
    lab.run("report run --format samples -o rows.html").exits(2).says(".jsonl or .csv or .parquet");
}

#[test]
fn samples_name_their_data_where_there_are_several_data_sets() {
    let lab = Lab::new();
    lab.eval("--model null:all --out own");
    lab.json("eval --model null:all --limit 2 --resamples 100 --out built-in");
    lab.run("report own built-in -o rows.jsonl").exits(0);
    let rows = json_lines(&lab.read("rows.jsonl"));
    assert_eq!((rows.len(), &rows[0]["data"]), (22, &json!("data.jsonl")));
}
