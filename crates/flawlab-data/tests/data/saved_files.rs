//! A file as people save it gives the samples of a clean one.

use flawlab_data::fingerprint;

use crate::support::*;

const HEADER: &[&str] = &["code", "label", "cvss", "message", "date"];
const FIRST: &[&str] = &[FLAWED, "1", "7.5", "Corrigé", "2020-01-02"];
const SECOND: &[&str] = &[SAFE, "0", "", "", "2020-01-30"];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn encodings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{text}");
    vec![
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("Latin-1", text.chars().map(|c| c as u8).collect()),
        ("byte-order mark", marked.into()),
        ("CRLF", text.replace('\n', "\r\n").replace("\\n", "\\r\\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("no final line end", text.trim_end().into()),
        ("blank lines", format!("\n \n{text}\n\n").into()),
        ("fence", format!("```\n{text}```\n").into()),
    ]
}

fn assert_all_equal(clean: &str, edits: Vec<(&'static str, String)>) {
    let expected = read(clean);
    assert_eq!(expected.samples[0].message.as_deref(), Some("Corrigé"));
    let edits = edits.into_iter().map(|(name, text)| (name, text.into_bytes()));
    for (name, bytes) in encodings(clean).into_iter().chain(edits) {
        assert_ne!(bytes, clean.as_bytes(), "{name}");
        let data = try_read(bytes, &Default::default()).unwrap_or_else(|e| panic!("{name}: {e}"));
        assert_eq!(data.samples, expected.samples, "{name}");
        assert_eq!(fingerprint(&data.samples), fingerprint(&expected.samples), "{name}");
        assert_eq!(data.summary.rows, 2, "{name}");
    }
}

#[test]
fn tables() {
    let clean = csv(&[HEADER, FIRST, SECOND]);
    let semicolons = table(b';', &[HEADER, FIRST, SECOND]);
    let padded = |row: &[&str]| {
        row.iter()
            .map(|cell| format!("\"{}\"", cell.replace('"', "\"\"")))
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_all_equal(
        &clean,
        vec![
            ("decimal comma", semicolons.replace("7.5", "7,5")),
            ("sep line", format!("sep=;\n{semicolons}")),
            (
                "title",
                format!("Code\nExported by us, today, at noon, for you, with, care\n,,,,\n{clean}"),
            ),
            ("header case", clean.replacen("code,label", " CODE ,Label", 1)),
            ("TRUE", clean.replace(",1,", ",TRUE,").replace(",0,", ",false,")),
            ("empty row", clean.replace("-02\n", "-02\n,,,,\n\n")),
            ("trailing separators", clean.replace("date\n", "date,\n").replace("-02\n", "-02,\n")),
            ("spaces", [HEADER, FIRST, SECOND].map(padded).join("\n")),
            (
                "day first",
                clean.replace("2020-01-02", "02/01/2020").replace("2020-01-30", "30/01/2020"),
            ),
            (
                "month first",
                clean.replace("2020-01-02", "1/2/2020").replace("2020-01-30", "1/30/2020"),
            ),
        ],
    );
}

#[test]
fn json_lines() {
    let clean = jsonl(&[
        serde_json::json!({"code": FLAWED, "label": 1, "message": "Corrigé"}),
        serde_json::json!({"code": SAFE, "label": 0, "cvss": null}),
    ]);
    assert_all_equal(
        &clean,
        vec![
            ("key case", clean.replace("\"code\"", "\"Code\"")),
            ("booleans and text", clean.replace(":1", ":true").replace(":0", ":\"0\"")),
            ("NaN", clean.replace("null", "NaN")),
            ("trailing commas", clean.replace("}\n", ",},\n")),
            ("comment", format!("// exported\n{clean}")),
            ("joined files", clean.replacen("}\n", "}\n\u{feff}", 1)),
        ],
    );
}

#[test]
fn each_cell_has_its_own_encoding_and_a_guess_is_noted() {
    let utf8 = "code,message\nf();,it’s José\n".as_bytes();
    let data = read([utf8, b"g();,it\x92s Jos\xe9\n"].concat());
    assert!(data.samples.iter().all(|sample| sample.message.as_deref() == Some("it’s José")));
    assert_eq!(data.summary.notes["not_utf8"].ids, ["2"]);
}

#[test]
fn a_stray_byte_among_utf8_is_refused_with_its_row() {
    for (before, after, place) in [
        ("code,message\nf();,José\ng();,", "\n", "row 2 (line 3)"),
        ("{\"code\": \"f();\"}\n{\"code\": \"g();\", \"message\": \"", "\"}\n", "row 2 (line 2)"),
    ] {
        for damaged in [&b"Jos\xc3\xa9\x92s"[..], b"\xe2\x80\x9cnew\xe2\x80"] {
            let bytes = [before.as_bytes(), damaged, after.as_bytes()].concat();
            assert_refused(try_read(bytes, &Default::default()), &[place, "a stray byte"]);
        }
    }
}

#[test]
fn text_that_cannot_be_decoded_is_refused_with_the_cause() {
    let text = csv(&[HEADER, FIRST, SECOND]);
    let utf32 =
        format!("\u{feff}{text}").chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    for bytes in [utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes), utf32] {
        assert_refused(
            try_read(bytes, &Default::default()),
            &["byte-order mark", "save it as UTF-8"],
        );
    }
}

#[test]
fn a_date_that_could_be_either_is_left_out_with_a_warning() {
    let data = read("code,date\nf();,01/02/2020\n");
    assert_eq!(data.samples[0].date, None);
    assert!(data.summary.warnings[0].contains("day-first or month-first"));
}

#[test]
fn an_infinite_label_is_not_taken_for_none() {
    let row = r#"{"code": "f();", "label": Infinity}"#;
    assert_refused(try_read(row, &mapping(&[])), &["Infinity"]);
}

#[test]
fn half_a_surrogate_pair_does_not_lose_the_row() {
    let data = read(r#"{"code": "f(\"\udce9 \ud83d\ude00 \\udce9 NaN,]\");"}"#);
    assert_eq!(data.samples[0].code, "f(\"\u{fffd} 😀 \\udce9 NaN,]\");");
}

#[test]
fn a_table_that_pandas_saved_twice_keeps_its_first_index() {
    assert_eq!(ids(&read(",Unnamed: 0,func_before,vul\n0,77.0,f();,1\n")), ["77"]);
}

#[test]
fn lists_that_pandas_printed_into_cells_are_read() {
    let lines = |rows: &[&[&str]]| read(csv(rows)).samples.remove(0).lines;
    for changes in [
        "{'deleted': [{'line_no': 4, 'line': '\\tstrcpy(text, name);\\n'}], 'added': []}",
        "{'deleted': array([{'line_no': 4}],\n dtype=object), 'added': array([], dtype=object)}",
    ] {
        let header = ["func_src_before", "func_src_after", "line_changes"];
        assert_eq!(lines(&[&header, &[FLAWED, FIXED, changes]]), [4]);
    }
    let header = ["func_body", "is_vulnerable", "line_statements"];
    assert_eq!(lines(&[&header, &[FLAWED, "True", "[[54, '\\tstrcpy(text, name);']]"]]), [4]);
    assert_eq!(lines(&[&header, &["int a[] =\n{ 1, 2 }\n;", "True", "{ 1, 2 }"]]), [2]);
    assert_eq!(lines(&[&["index", "code", "label"], &["7", FLAWED, "[2 3]"]]), [3, 4]);
}
