//! Files whose columns, shapes or languages no layout names.

use flawlab_data::ReadOptions;
use serde_json::{Value, json};

use crate::support::*;

fn labelled(column: &str, [flawed, safe]: [Value; 2]) -> String {
    jsonl(&[json!({"code": FLAWED, column: flawed}), json!({"code": SAFE, column: safe})])
}

fn labels(data: &flawlab_data::DataSet) -> Vec<Option<bool>> {
    data.samples.iter().map(|sample| sample.label).collect()
}

#[test]
fn a_label_that_is_beyond_doubt_is_read() {
    for text in [
        labelled("status", [json!("Vulnerable"), json!("not vulnerable")]),
        labelled("is_secure", [json!("insecure"), json!("secure")]),
        labelled("Has Vulnerability", [json!(true), json!(false)]),
    ] {
        let data = read(&text);
        assert_eq!(
            (labels(&data), data.summary.label_hint()),
            (vec![Some(true), Some(false)], None)
        );
    }
}

#[test]
fn any_other_label_gets_advice_that_works() {
    for (column, values, field) in [
        ("safe", [json!(0), json!(1)], "safe"),
        ("is_secure", [json!("no"), json!("yes")], "safe"),
        ("safety", [json!(0), json!(1)], "safe"),
        ("verdict", [json!("Yes, it overflows."), json!("No.")], "label"),
        ("predicted", [json!("vulnerable"), json!("safe")], "label"),
        ("q7", [json!(1), json!(0)], "label"),
    ] {
        let text = labelled(column, values);
        let summary = read(&text).summary;
        let flag = format!("--map {field}={column}");
        assert_eq!(summary.unlabelled, 2, "{column}");
        assert!(
            summary.label_hint().unwrap().contains(&flag) && summary.warnings[0].contains(&flag)
        );
        let mapped = try_read(&text, &mapping(&[(field, column)])).unwrap();
        assert_eq!(labels(&mapped), [Some(true), Some(false)], "{column}");
    }
    let bare = read(json!({"code": SAFE}).to_string()).summary;
    assert!(bare.warnings.is_empty() && bare.label_hint().unwrap().contains("--map label=COLUMN"));
}

#[test]
fn code_is_found_by_its_name_and_its_values_or_the_message_names_it() {
    let data = read(csv(&[&["Source Code", "error_code", "target"], &[FLAWED, "E1", "1"]]));
    assert_eq!((&data.samples[0].code[..], data.samples[0].label), (FLAWED, Some(true)));
    for (row, advice) in [
        (json!({"blob": FLAWED, "label": 1}), "--map code=blob"),
        (json!({"patched_function": FIXED}), "--map code=patched_function"),
        (json!({"a": FLAWED, "b": FIXED}), "--map fixed=b --layout before-after"),
    ] {
        assert_refused(try_read(row.to_string(), &ReadOptions::default()), &[advice]);
    }
    let options = ReadOptions {
        layout: Some("before-after".into()),
        ..mapping(&[("code", "a"), ("fixed", "b")])
    };
    assert_eq!(
        try_read(json!({"a": FLAWED, "b": FIXED}).to_string(), &options).unwrap().summary.pairs,
        1
    );
}

#[test]
fn functions_and_fixes_with_no_label_are_pairs() {
    for (before, after) in [("func_before", "func_after"), ("vulnerable_code", "fixed_code")] {
        let data = read(json!({before: FLAWED, after: FIXED}).to_string());
        assert_eq!((labels(&data), data.summary.pairs), (vec![Some(true), Some(false)], 1));
        assert_eq!((&data.samples[0].lines[..], data.summary.warnings), (&[4][..], vec![]));
    }
    // Big-Vul's safe rows must not become vulnerable when its label's column is missing.
    let rows = [(FLAWED, FIXED), (SAFE, SAFE)]
        .map(|(before, after)| json!({"func_before": before, "func_after": after}));
    assert_eq!(labels(&read(jsonl(&rows))), [None, None]);
}

#[test]
fn every_orient_of_pandas_gives_the_same_samples() {
    let rows = [json!({"func": FLAWED, "target": 1}), json!({"func": SAFE, "target": 0})];
    let data = json!([[FLAWED, 1], [SAFE, 0]]);
    let expected = read(jsonl(&rows)).samples;
    for table in [
        json!({"1": rows[0], "2": rows[1]}),
        json!({"func": {"1": FLAWED, "2": SAFE}, "target": {"1": 1, "2": 0}}),
        json!({"func": [FLAWED, SAFE], "target": [1, 0]}),
        json!({"columns": ["func", "target"], "index": [1, 2], "data": data}),
        json!({"columns": ["func", "target"], "data": data}),
        json!({"schema": {"fields": [{"name": "func"}]}, "data": rows}),
    ] {
        for text in [table.to_string(), format!("{table:#}")] {
            assert_eq!(read(&text).samples, expected, "{text}");
        }
    }
    assert_eq!(ids(&read(json!({"greet": rows[0], "one": rows[1]}).to_string())), ["greet", "one"]);
    assert_refused(try_read(data.to_string(), &ReadOptions::default()), &["--map code=0"]);
    let by_position = try_read(data.to_string(), &mapping(&[("code", "0"), ("label", "1")]));
    assert_eq!(by_position.unwrap().samples, expected);
    let sparse = json!({"func": {"a": FLAWED, "b": SAFE}, "target": {"b": 0}});
    assert_eq!(labels(&read(sparse.to_string())), [None, Some(false)]);
    let uneven = json!({"func": [FLAWED, SAFE], "target": [1]}).to_string();
    assert_refused(try_read(uneven, &ReadOptions::default()), &["one length"]);
}

#[test]
fn two_forms_of_a_data_set_are_never_read_as_one() {
    let row = || json!({"func": SAFE, "target": 0}).to_string();
    for full in ["test_unpaired.jsonl", "test.jsonl"] {
        let summary = read_folder(&[("test_paired.jsonl", row()), (full, row())]).summary;
        assert!(matches!(&summary.files[..], [file] if file.name == full));
        assert!(summary.caveats()[0].contains("--layout primevul-paired"));
    }
    assert_eq!(read_folder(&[("a_paired.jsonl", row()), ("b.jsonl", row())]).summary.rows, 2);
    for names in [
        ["test.json", "test_balanced.json"],
        ["v1/test.json", "v2/test.json"],
        ["a.json", "a.jsonl"],
    ] {
        let text = row();
        let archive = zip(&names.map(|name| (name, text.as_bytes())));
        assert_refused(
            try_read(archive, &ReadOptions::default()),
            &[names[0], names[1], "Keep one"],
        );
    }
}

#[test]
fn a_row_of_code_is_not_taken_for_a_wider_header() {
    let code = "void greet(char *name) { char b[16]; strcpy(b, name); puts(b); f(); }";
    let rows: [&[&str]; 3] = [&["id", "q1", "label_q"], &["a", code, "1"], &["b", code, "0"]];
    for separator in [b',', b'\t'] {
        // A refusal for want of a code column must list the header's columns.
        match try_read(table(separator, &rows), &ReadOptions::default()) {
            Ok(data) => assert_eq!(ids(&data), ["a", "b"]),
            Err(error) => assert!(error.to_string().contains("label_q"), "{error}"),
        }
    }
}
