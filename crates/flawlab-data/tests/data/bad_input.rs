use flawlab_data::{Limits, ReadOptions, load};
use serde_json::json;

use crate::support::*;

const GOOD: &str = "{\"id\": \"a\", \"code\": \"f();\"}\n";

fn limited(limits: Limits) -> ReadOptions {
    ReadOptions { limits, ..ReadOptions::default() }
}

#[test]
fn each_fault_is_named() {
    let packed = gzip(GOOD);
    let cases: &[(&[u8], &[&str])] = &[
        (b"", &["empty"]),
        (b"\xef\xbb\xbf \n", &["empty"]),
        (b"[]", &["empty"]),
        (b"code,label\n", &["empty"]),
        (b"code,label\n,1\n", &["no function is left", "row 1"]),
        (b"code,label,Label\nf();,1,0\n", &["two columns", "`label`"]),
        (b"code,label\nf();,1\n\ng();\n", &["row 2 (line 4)", "2 columns"]),
        (b"code,label\nf(a, b);,1\n", &["row 1", "2 columns"]),
        (b"code,label\nf();,1\n\"g();,1\n", &["row 2", "never closed"]),
        (b"code,label\nf();,2\n", &["row 1", "`label` is `2`"]),
        (b"code,cvss\nf();,75\n", &["row 1", "0 to 10"]),
        (b"code,lines\nf();,1-99999999999\n", &["row 1", "line numbers"]),
        (b"[{\"code\": \"f();\"},\n{\"code\": \"g(", &["row 2", "ends in the middle"]),
        (b"[{\"code\": \"f();\"}", &["ends in the middle"]),
        (b"[{\"code\": \"f();\"}, 2]", &["row 2", "not a JSON object"]),
        (b"<!DOCTYPE html><html></html>", &["web page"]),
        (b"version https://git-lfs.github.com/spec/v1\n", &["git lfs pull"]),
        (&[0; 600], &["is not CSV"]),
        (b"PAR1 and nothing more", &["Parquet"]),
        (b"SQLite format 3\0 and nothing more", &["SQLite"]),
        (&packed[..packed.len() - 6], &["cut short"]),
        (&zip(&[("[Content_Types].xml", b"<Types/>")]), &["workbook", "CSV"]),
    ];
    for (bytes, words) in cases {
        assert_refused(try_read(bytes, &ReadOptions::default()), words);
    }
    assert_refused(load("no-such-set", &ReadOptions::default()), &["no such file", "bigvul"]);
}

#[test]
fn a_bad_row_stops_the_reading_unless_it_is_to_be_skipped() {
    let skipping = ReadOptions { skip_bad_rows: true, ..ReadOptions::default() };
    let nested =
        format!("{{\"code\": \"f();\", \"lines\": {}{}}}", "[".repeat(9_999), "]".repeat(9_999));
    let many_lines = json!({"code": "f();", "lines": "1,".repeat(1_100_000)}).to_string();
    for (row, cause) in [
        ("{\"code\": \"f(", "not valid JSON"),
        ("{\"code\": 5}", "must be text"),
        ("{\"label\": 1}", "no `code`"),
        ("{\"code\": \"f();\", \"Code\": \"g();\"}", "given twice"),
        (GOOD.trim(), "id `a` is also that of row 1"),
        (&many_lines, "--max-function-bytes"),
        (&nested, "`lines` is unreadable"),
    ] {
        let text = format!("{GOOD}{row}\n{{\"code\": \"g();\"}}\n");
        assert_refused(try_read(&text, &ReadOptions::default()), &["row 2", cause]);
        let data = try_read(&text, &skipping).unwrap();
        assert_eq!((ids(&data), data.summary.dropped["bad_row"]), (vec!["a", "3"], 1));
    }
}

#[test]
fn a_function_past_its_limit_is_counted_and_the_rest_go_on() {
    let text = jsonl(&[json!({"code": FLAWED}), json!({"code": SAFE})]);
    let limits = Limits { function_bytes: SAFE.len() as u64, ..Limits::default() };
    let data = try_read(text, &limited(limits)).unwrap();
    assert_eq!((ids(&data), data.summary.dropped["function_too_large"]), (vec!["2"], 1));
    assert!(data.summary.warnings[0].contains("--max-function-bytes: row 1"));
}

#[cfg(unix)]
#[test]
fn an_endless_record_is_refused_soon_after_its_limit() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    for start in ["", "code,label\n\"", "{\"code\": \"", "[{\"code\": \"", "{\"a\": [{\"code\": \""]
    {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let feeder = std::thread::spawn(move || {
            writer.write_all(start.as_bytes()).unwrap();
            (0..1_000).take_while(|_| writer.write_all(&[b'x'; 1 << 16]).is_ok()).count()
        });
        let limits = Limits { record_bytes: 2 << 20, ..Limits::default() };
        let result = load(&format!("/dev/fd/{}", reader.as_raw_fd()), &limited(limits));
        drop(reader);
        assert_refused(result, &["row 1", "--max-record-bytes"]);
        assert!(feeder.join().unwrap() < 100, "{start}");
    }
}

#[test]
fn a_compression_bomb_is_refused() {
    let text = format!("code,unused\n{}", format!("f();,{}\n", "x".repeat(1 << 19)).repeat(130));
    let text = text.as_bytes();
    let zipped = zip(&[("a.csv", text)]);
    for bytes in [&gzip(text), &zstd::encode_all(text, 1).unwrap(), &zipped] {
        assert_refused(try_read(bytes, &ReadOptions::default()), &["200 times", "--max-expansion"]);
    }
    let limits = Limits { expansion: 5_000, ..Limits::default() };
    assert_eq!(try_read(zipped, &limited(limits)).unwrap().summary.rows, 130);
}

#[test]
fn a_data_set_cannot_write_to_the_terminal() {
    let hostile = "\u{1b}[2J";
    let data = read(jsonl(&[json!({"id": hostile, "code": "f(", "split": hostile})]));
    let error = try_read(jsonl(&[json!({"code": "f();", "label": hostile})]), &Default::default());
    for text in [data.summary.to_string(), error.unwrap_err().to_string()] {
        assert!(text.contains("[2J") && !text.contains('\u{1b}'), "{text}");
    }
}

#[test]
fn other_exports_of_a_table_say_how_to_save_it() {
    let refusal = |bytes: &[u8]| try_read(bytes, &ReadOptions::default());
    assert_refused(refusal(b"ARROW1\0\0"), &["to_parquet"]);
    assert_refused(refusal(&zip(&[("a.arrow", b"\xff\xff\xff\xff\x08")])), &["to_parquet"]);
}

#[test]
fn an_id_may_not_be_the_number_of_a_row_that_has_none() {
    let (bare, named) = (json!({"code": SAFE}), |id| json!({"code": SAFE, "id": id}));
    for rows in [[bare.clone(), named("1")], [named("2"), bare.clone()]] {
        assert_refused(try_read(jsonl(&rows), &ReadOptions::default()), &["row 2", "of row 1"]);
    }
    assert_eq!(ids(&read(jsonl(&[bare, named("01")]))), ["1", "01"]);
}
