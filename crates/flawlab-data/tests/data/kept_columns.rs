//! Columns that no field is read from, and that the user names.

use flawlab_data::{Provenance, ReadOptions, add_fixes, write};
use serde_json::{Value, json};

use crate::support::*;

fn keeping(columns: &[&str]) -> ReadOptions {
    ReadOptions {
        keep: columns.iter().map(ToString::to_string).collect(),
        ..ReadOptions::default()
    }
}

fn kept(samples: &[flawlab_core::Sample]) -> Value {
    samples.iter().map(|sample| json!(sample.columns)).collect()
}

#[test]
fn named_columns_are_kept_by_their_keys_in_every_text_format() {
    let rows = [
        json!({"func": FLAWED, "target": 1, "Call-Site": "main", "stars": 12, "other": "x"}),
        json!({"func": SAFE, "target": 0, "Call-Site": null, "stars": 3, "other": "y"}),
    ];
    let by_column = json!({"func": [FLAWED, SAFE], "target": [1, 0], "Call-Site": ["main", null],
        "stars": [12, 3], "other": ["x", "y"]});
    let table = csv(&[
        &["func", "target", "Call-Site", "stars", "other"],
        &[FLAWED, "1", "main", "12", "x"],
        &[SAFE, "0", "", "3", "y"],
    ]);
    for file in [jsonl(&rows), json!(rows).to_string(), by_column.to_string(), table] {
        let data = try_read(&file, &keeping(&["call site", "STARS"])).unwrap();
        let expected = json!([{"call_site": "main", "stars": "12"}, {"stars": "3"}]);
        assert_eq!(kept(&data.samples), expected, "{file}");
        assert_eq!(kept(&read(&file).samples), json!([{}, {}]));
    }
}

#[test]
fn the_code_is_not_kept_a_second_time() {
    let file = jsonl(&[json!({"func": FLAWED, "target": 1})]);
    assert_eq!(kept(&try_read(file, &keeping(&["func"])).unwrap().samples), json!([{}]));
}

#[test]
fn both_halves_of_a_pair_get_them() {
    let expected = json!([{"caller": "main"}, {"caller": "main"}]);
    let in_row = json!({"func_src_before": FLAWED, "func_src_after": FIXED, "caller": "main"});
    let data = try_read(jsonl(&[in_row]), &keeping(&["caller"])).unwrap();
    assert_eq!(kept(&data.samples), expected);
    let with_fix = json!({"code": FLAWED, "fixed": FIXED, "label": 1, "caller": "main"});
    let data = try_read(jsonl(&[with_fix]), &keeping(&["caller"])).unwrap();
    assert_eq!(kept(&add_fixes(data.samples).unwrap()), expected);
}

#[test]
fn a_written_file_holds_them_and_gives_them_back_unasked() {
    let rows = [
        json!({"func": SAFE, "target": 0}),
        json!({"func": FLAWED, "target": 1, "tags": ["a", "b"], "fixed_by": "c"}),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.jsonl");
    let data = try_read(jsonl(&rows), &keeping(&["tags", "fixed_by"])).unwrap();
    for samples in [&data.samples[..], &data.samples[1..]] {
        write(&path, samples, &Provenance::default()).unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.contains(r#""columns":{"fixed_by":"c","tags":"a, b"}"#), "{text}");
        assert_eq!(load_path(&path, &ReadOptions::default()).unwrap().samples, samples);
    }
}
