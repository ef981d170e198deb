//! Faults that users have reported against published data sets and their tools.

use flawlab_core::Task;
use flawlab_data::fingerprint;
use serde_json::json;

use crate::support::*;

fn bigvul(before: &str, after: &str) -> flawlab_data::DataSet {
    read(csv(&[&["func_before", "func_after", "vul"], &[before, after, "1"]]))
}

#[test]
fn a_line_that_was_only_indented_is_no_flaw_line() {
    let before = "int f(int a)\n{\n a++;\n g();\n return a / 0;\n}";
    let indented = before.replace(" a++", "\t\ta++");
    assert_eq!(bigvul(before, &indented.replace("/ 0", "/ 2")).samples[0].lines, [5]);
    let same = bigvul(before, &indented);
    assert!(same.samples[0].lines.is_empty());
    assert_eq!(same.summary.notes["whitespace_only_fix"].ids, ["1"]);
}

#[test]
fn unbalanced_braces_are_counted() {
    let data = read(jsonl(&[json!({"code": SAFE}), json!({"code": format!("{SAFE}\n }}")})]));
    assert_eq!(data.summary.notes["unbalanced_braces"].ids, ["2"]);
}

#[test]
fn the_summary_has_counts_a_hash_and_a_warning_about_the_release() {
    let summary = read("func_before,vul\nf();,1\n,0\ng();,0\n").summary;
    let sha256 = "bd3d40ce83393b4cf2a9f2f8f20c760e57a1ade1d01a4a77b94c07ff785f4889";
    let text = summary.to_string();
    for part in ["3 read = 2 kept + 1 dropped", "1 vulnerable (50.0%), 1 safe", sha256, "188636"] {
        assert!(text.contains(part), "{text}");
    }
    let json = serde_json::to_value(summary).unwrap();
    let keys = ["rows", "samples", "vulnerable", "pairs", "dropped"].map(|key| &json[key]);
    assert_eq!(json!(keys), json!([3, 2, 1, 0, {"empty_function": 1}]));
}

#[test]
fn a_fix_that_only_adds_serves_detection_and_not_location() {
    let data = bigvul(FLAWED, &FLAWED.replace("\tstrcpy", "\tcheck(name);\n\tstrcpy"));
    assert_eq!((data.summary.tasks["detect"], data.summary.tasks["locate"]), (1, 0));
}

#[test]
fn lines_are_not_derived_where_the_data_set_gives_any() {
    let mut rows = vec![json!({"code": FLAWED, "fixed": FIXED}); 100];
    assert_eq!(read(jsonl(&rows)).summary.tasks["locate"], 100);
    rows[99]["lines"] = json!([3]);
    assert_eq!(read(jsonl(&rows)).summary.tasks["locate"], 1);
}

#[test]
fn bigvul_and_linevul_copies_of_one_function_differ_and_say_how() {
    let raw = bigvul(FLAWED, FIXED);
    let stripped = FLAWED.replace('\t', "");
    let processed =
        read(csv(&[&["processed_func", "target", "flaw_line_index"], &[&stripped, "1", "3"]]));
    assert_eq!(raw.samples[0].lines, processed.samples[0].lines);
    assert_ne!(fingerprint(&raw.samples), fingerprint(&processed.samples));
    assert!(raw.summary.transforms.concat().contains("derived from the fix"));
    assert!(processed.summary.transforms.concat().contains("zero-based"));
}

#[test]
fn an_empty_function_is_dropped_with_its_line_and_long_ids_stay_exact() {
    let exact =
        ["281949768489412648962353822266799178366", "281949768489412648962353822266799178367"];
    let row = |code, hash| format!("{{\"func\": \"{code}\", \"target\": 1, \"hash\": {hash}}}\n");
    let data = read([row("f();", exact[0]), row("", "5"), row("g();", exact[1])].concat());
    assert_eq!(data.summary.dropped_rows["empty_function"], ["row 2 (line 2)"]);
    assert_eq!(ids(&crate::output::round_trip(&data.samples, "out.jsonl")), exact);
}

#[test]
fn a_cwe_is_not_a_label() {
    let row = |label, cwe: &[&str]| json!({"func": SAFE, "target": label, "cwe": cwe, "size": 4});
    let data = read(jsonl(&[row(0, &["CWE-119"]), row(1, &[]), row(1, &["CWE-119", "CWE-787"])]));
    let read: Vec<_> = data.samples.iter().map(|sample| (sample.label, sample.cwe.len())).collect();
    assert_eq!(read, [(Some(false), 1), (Some(true), 0), (Some(true), 2)]);
}

#[test]
fn code_stays_in_its_cell_and_a_broken_quote_names_its_row() {
    let long = "puts(\"a, \\\"b\\\"\");\r\n".repeat(70_000);
    let text = csv(&[&["code", "label"], &[&long, "1"], &[SAFE, "0"]]);
    let data = read(&text);
    assert_eq!((data.summary.rows, &data.samples[0].code), (2, &long.replace('\r', "")));
    let broken = format!("{text}\"puts(\"x\");\n\",1\n");
    assert_refused(try_read(broken, &Default::default()), &["row 3", "quote is broken"]);
}

#[test]
fn a_line_past_the_end_is_left_out_and_reported() {
    let row = |id, lines: &[u32]| json!({"id": id, "code": "f();\n".repeat(40), "label": 1, "lines": lines});
    let data = read(jsonl(&[row("edges", &[40, 1]), row("far", &[163]), row("near", &[0, 41])]));
    assert_eq!(data.samples[0].lines, [1, 40]);
    let serves = |task| flawlab_tasks::spec(task).has_truth(&data.samples[1]);
    assert!(!serves(Task::Locate) && serves(Task::Detect));
    assert_eq!(data.summary.notes["lines_out_of_range"].ids, ["far", "near"]);
    assert!(data.summary.transforms.concat().contains("one-based"));
}
