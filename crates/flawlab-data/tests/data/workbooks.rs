//! Workbooks, written here as the XML that Excel saves.

use std::fs;

use flawlab_data::{Limits, ReadOptions, read_records};
use serde_json::{Value, json};

use crate::support::*;

/// Each sheet is a list of rows. A null is an empty cell.
fn workbook(sheets: &[(&str, Value)]) -> Vec<u8> {
    let (mut listed, mut related, mut parts) = (String::new(), String::new(), Vec::new());
    for (id, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        related += &format!(
            r#"<Relationship Id="r{id}" Type="{TYPES}/worksheet" Target="worksheets/{id}.xml"/>"#
        );
        let row = |row: &Value| {
            format!("<row>{}</row>", row.as_array().unwrap().iter().map(cell).collect::<String>())
        };
        let rows: String = rows.as_array().unwrap().iter().map(row).collect();
        let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
        parts.push((format!("xl/worksheets/{id}.xml"), sheet));
    }
    let root =
        format!(r#"<Relationship Id="r" Type="{TYPES}/officeDocument" Target="xl/workbook.xml"/>"#);
    let frame = [
        ("[Content_Types].xml", "<Types/>".to_owned()),
        ("_rels/.rels", format!("<Relationships>{root}</Relationships>")),
        ("xl/workbook.xml", format!("<workbook><sheets>{listed}</sheets></workbook>")),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{related}</Relationships>")),
    ];
    parts.extend(frame.map(|(name, text)| (name.to_owned(), text)));
    zip(&parts.iter().map(|(name, text)| (&name[..], text.as_bytes())).collect::<Vec<_>>())
}

const TYPES: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => format!(
            r#"<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>"#,
            text.replace('&', "&amp;").replace('<', "&lt;").replace('\r', "_x000D_")
        ),
        Value::Bool(truth) => format!(r#"<c t="b"><v>{}</v></c>"#, u8::from(*truth)),
        Value::Null => "<c/>".into(),
        number => format!("<c><v>{number}</v></c>"),
    }
}

fn one_row(code: &str) -> Value {
    json!([["code", "label"], [code, 1]])
}

#[test]
fn a_sheet_as_people_save_it_gives_the_samples_of_a_clean_file() {
    let clean = read(jsonl(&[
        json!({"id": "17", "code": FLAWED, "label": 1, "lines": [4], "cvss": 7.5}),
        json!({"id": "18", "code": SAFE, "label": 0}),
    ]));
    let sheet = json!([
        ["Code"],
        [],
        [null, "ID", "Code", "Label", "Lines", "CVSS"],
        [null, 17.0, FLAWED.replace('\n', "\r\n"), true, 4.0, 7.5],
        [null, " "],
        [null, 18.0, SAFE, 0.0],
    ]);
    let book = workbook(&[("Empty", json!([])), ("Data", sheet)]);
    for bytes in [gzip(&book), zip(&[("set.xlsx", &book)]), book] {
        let data = read(bytes);
        assert_eq!((data.samples, data.summary.warnings), (clean.samples.clone(), vec![]));
    }
}

#[test]
fn sheets_name_splits_and_one_of_notes_is_left_out_aloud() {
    let data = read(workbook(&[
        ("About", json!([["Made by", "us"], ["Licence", "MIT"]])),
        ("Columns", json!([["Code", "The function"], ["Label", "1 if it is flawed"]])),
        ("Train", one_row(FLAWED)),
        ("Test", json!([["target", "func"], [0, SAFE]])),
    ]));
    assert_eq!(ids(&data), ["Train:1", "Test:1"]);
    assert_eq!(Vec::from_iter(data.summary.splits.keys()), ["test", "train"]);
    let [about, columns] = &data.summary.caveats()[..] else { panic!("{}", data.summary) };
    assert!(about.contains("About") && columns.contains("Columns"));
}

#[test]
fn a_folder_reads_its_workbooks_and_names_all_else_that_could_be_data() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [
        ("train.jsonl", jsonl(&[json!({"code": SAFE, "label": 0})]).into_bytes()),
        ("test.XLSX", workbook(&[("Sheet1", one_row(FLAWED))])),
        ("~$test.XLSX", b"lock".to_vec()),
        ("valid.ods", b"x".to_vec()),
        ("more.pkl", b"x".to_vec()),
        ("LICENSE", b"x".to_vec()),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let data = load_path(folder.path(), &ReadOptions::default()).unwrap();
    assert_eq!(Vec::from_iter(data.summary.splits.keys()), ["test", "train"]);
    assert!(
        matches!(&data.summary.caveats()[..], [caveat] if caveat.contains("out valid.ods, more.pkl:"))
    );
}

#[test]
fn a_function_that_excel_cut_is_dropped() {
    let long = format!("void f(void)\n{{\n{}}}", "g();\n".repeat(7_000));
    let sheet = json!([["code"], [&long[..32_767]], [SAFE]]);
    let data = read(workbook(&[("Data", sheet)]));
    assert_eq!((ids(&data), data.summary.dropped["function_cut"]), (vec!["2"], 1));
}

#[test]
fn a_workbook_meets_the_limits_and_names_its_bad_row() {
    let limits = Limits { record_bytes: 20, ..Limits::default() };
    let book = workbook(&[("Data", one_row(FLAWED))]);
    let options = ReadOptions { limits, ..ReadOptions::default() };
    assert_refused(try_read(&book, &options), &["row 1", "--max-record-bytes"]);
    let refusal = |bytes: &[u8]| try_read(bytes, &ReadOptions::default());
    assert_refused(refusal(&book[..book.len() / 2]), &["cannot be read"]);
    let bad = json!([["code", "label"], [], [SAFE, 2]]);
    assert_refused(refusal(&workbook(&[("Data", bad)])), &["row 1 (line 3)", "`2`"]);
    let bomb = zip(&[("xl/workbook.xml", &vec![b' '; 65 << 20])]);
    assert_refused(refusal(&bomb), &["--max-expansion"]);
}

#[test]
fn a_workbook_of_answers_is_plain_records() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let answers = json!([["ID", "Verdict"], [3.0, true]]);
    fs::write(file.path(), workbook(&[("Notes", json!([["Run"], ["one"]])), ("Answers", answers)]))
        .unwrap();
    let mut seen = Vec::new();
    let mut take = |_, cells| {
        seen.push(Value::Object(cells));
        Ok(())
    };
    read_records(file.path(), &Limits::default(), &mut take).unwrap();
    assert_eq!(seen, [json!({"id": 3, "verdict": true})]);
}

#[test]
fn a_named_column_of_a_sheet_is_kept() {
    let sheet = json!([["Code", "Label", "Call Site", "Stars"], [FLAWED, 1, "main", 12.0]]);
    let keep = vec!["call site".into(), "stars".into()];
    let options = ReadOptions { keep, ..ReadOptions::default() };
    let data = try_read(workbook(&[("Data", sheet)]), &options).unwrap();
    assert_eq!(json!(data.samples[0].columns), json!({"call_site": "main", "stars": "12"}));
}
