use flawlab_data::ReadOptions;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::output::round_trip;
use crate::support::*;

/// Text that is full of what CSV and JSON give a meaning to.
const CODE: &str = "[a-c \t\n\"',;|\\\\{}\\[\\]#é😀]{0,30}f\\(\\)";

fn any_cell() -> impl Strategy<Value = Value> {
    prop_oneof![
        "[0-9a-cé ,./:'\\[\\]{}\r\n-]{0,12}".prop_map(Value::from),
        select(vec!["1", "0", "CWE-7", "None", "c", "high", "2020-02", FLAWED, FIXED])
            .prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        vec(-1..9, 0..4).prop_map(Value::from),
        Just(json!([[i64::MIN, "{"], [i64::MAX, "}"]])),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_code_comes_back_from_any_text_container(
        codes in vec(CODE, 1..6),
        separator in select(b",;\t|".to_vec()),
    ) {
        let cells: Vec<_> = codes.iter().map(|code| [code, "1"]).collect();
        let rows = [&["code", "label"]].into_iter().chain(&cells);
        let rows: Vec<_> = rows.map(|row| &row[..]).collect();
        let objects: Vec<_> = codes.iter().map(|code| json!({"code": code, "label": 1})).collect();
        let sections = format!("{:#}", json!({"rows": objects}));
        for text in [table(separator, &rows), jsonl(&objects), json!(objects).to_string(), sections] {
            let found: Vec<_> = read(&text).samples.into_iter().map(|sample| sample.code).collect();
            prop_assert_eq!(&found, &codes, "{}", text);
        }
    }

    /// `try_read` checks that the rows add up whenever the file is accepted.
    #[test]
    fn a_damaged_file_is_read_or_refused_without_a_panic(
        container in 0..4_usize,
        edits in vec((any::<Index>(), select(b"\"\\,:{}[]\n\r\0\xff 7".to_vec())), 0..5),
        cut in any::<Option<Index>>(),
        skip_bad_rows in any::<bool>(),
    ) {
        let rows = [json!({"code": FLAWED, "lines": [4]}), json!({"code": SAFE, "label": 0})];
        let texts = [
            jsonl(&rows),
            json!(rows).to_string(),
            json!({"test": rows}).to_string(),
            csv(&[&["code", "label"], &[FLAWED, "1"], &[SAFE, "0"]]),
        ];
        let mut bytes = texts[container].clone().into_bytes();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        if let Ok(data) = try_read(bytes, &ReadOptions { skip_bad_rows, ..ReadOptions::default() }) {
            prop_assert!(data.samples.iter().all(|sample| !sample.code.trim().is_empty()));
        }
    }

    #[test]
    fn whatever_is_read_survives_writing(
        code_column in select(vec!["code", "func", "func_before", "func_body", "code_before_change"]),
        rows in vec(vec((select(COLUMNS.split(' ').collect::<Vec<_>>()), any_cell()), 0..5), 1..5),
    ) {
        let row = |cells: Vec<_>| Value::from_iter(cells.into_iter().chain([(code_column, json!(FLAWED))]));
        let text = jsonl(&rows.into_iter().map(row).collect::<Vec<_>>());
        if let Ok(data) = try_read(text, &ReadOptions { skip_bad_rows: true, ..ReadOptions::default() }) {
            prop_assert!(data.samples.iter().flat_map(|s| &s.lines).all(|line| (1..=6).contains(line)));
            prop_assert_eq!(round_trip(&data.samples, "a.jsonl").samples, data.samples);
        }
    }
}

const COLUMNS: &str = "id label pair fixed func_after code_after_change lines line_statements \
    vul_func_with_fix cwe cve cvss severity description file commit date language split";
