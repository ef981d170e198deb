use std::fs;
use std::sync::Arc;

use flawlab_data::{Limits, ReadOptions, read_records};
use parquet::data_type::{ByteArrayType, FloatType, Int32Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};

use crate::support::*;

fn rows() -> [Value; 2] {
    [
        json!({"code": FLAWED, "label": 1, "cvss": 4.3, "cwe": ["CWE-20", "CWE-120"]}),
        json!({"code": SAFE, "label": 0, "cvss": 0.0, "cwe": []}),
    ]
}

fn parquet() -> Vec<u8> {
    let schema = "message rows {
        required binary Code (STRING); required int32 label; required float cvss;
        optional group cwe (LIST) { repeated group list { optional binary element (STRING); } }
    }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    macro_rules! column {
        ($kind:ty, $values:expr, $defined:expr, $repeated:expr) => {
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<$kind>().write_batch(&$values, $defined, $repeated).unwrap();
            column.close().unwrap();
        };
    }
    column!(ByteArrayType, [FLAWED.into(), SAFE.into()], None, None);
    column!(Int32Type, [1, 0], None, None);
    column!(FloatType, [4.3, 0.0], None, None);
    column!(ByteArrayType, ["CWE-20".into(), "CWE-120".into()], Some(&[3, 3, 1]), Some(&[0, 1, 0]));
    group.close().unwrap();
    writer.into_inner().unwrap()
}

fn sqlite(script: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    rusqlite::Connection::open(file.path()).unwrap().execute_batch(script).unwrap();
    fs::read(file.path()).unwrap()
}

#[test]
fn every_container_gives_the_same_samples_however_it_is_packed() {
    let expected = read(jsonl(&rows())).samples;
    assert_eq!((expected[0].cvss, expected[0].cwe.len()), (Some(4.3), 2));
    let cells: [&[&str]; 3] = [
        &["code", "label", "cvss", "cwe"],
        &[FLAWED, "1", "4.3", "['CWE-20', 'CWE-120']"],
        &[SAFE, "0", "0", "[]"],
    ];
    let containers = [
        table(b',', &cells).into_bytes(),
        table(b'\t', &cells).into_bytes(),
        format!("{:#}", json!(rows())).into_bytes(),
        rows().map(|row| format!("{row:#}\n")).concat().into_bytes(),
        json!({"about": {"version": 2}, "data": rows(), "tags": ["c"]}).to_string().into_bytes(),
        parquet(),
        sqlite(&format!(
            "CREATE TABLE about (version); CREATE TABLE \"my \"\"set\" (code, label, cvss, cwe);
             INSERT INTO \"my \"\"set\" VALUES ('{FLAWED}', 1, 4.3, 'CWE-20,CWE-120'), ('{SAFE}', 0, 0, NULL)"
        )),
    ];
    for (index, plain) in containers.into_iter().enumerate() {
        let (first, second) = plain.split_at(plain.len() / 2);
        let packings = [
            [gzip(first), gzip(second)].concat(),
            zstd::encode_all(&plain[..], 0).unwrap(),
            zip(&[("README.txt", b"hello"), ("__MACOSX/._set.json", b"x"), ("set.json", &plain)]),
            zip(&[("set.gz", &gzip(&plain))]),
            plain,
        ];
        for (packing, bytes) in packings.iter().enumerate() {
            assert_eq!(read(bytes).samples, expected, "container {index}, packing {packing}");
        }
    }
}

#[test]
fn a_stray_byte_in_a_database_is_refused_with_its_row() {
    let bytes = sqlite(
        "CREATE TABLE rows (code, label);
         INSERT INTO rows VALUES ('f();', 0), ('g(); // é' || x'e9', 1);",
    );
    assert_refused(try_read(bytes, &Default::default()), &["row 2", "a stray byte"]);
}

#[test]
fn cvefixes_is_joined_and_paired() {
    let data = read(sqlite(&format!(
        "CREATE TABLE fixes (cve_id, hash, repo_url);
         INSERT INTO fixes VALUES ('CVE-2020-1', 'abc1', 'https://example.org/a'), ('CVE-2020-2', 'abc1', '');
         CREATE TABLE commits (hash, msg);
         INSERT INTO commits VALUES ('abc1', 'Bound the copy');
         CREATE TABLE cve (cve_id, description, cvss2_base_score);
         INSERT INTO cve VALUES ('CVE-2020-1', '[{{''lang'': ''en'', ''value'': ''Overflow.''}}]', '7.5');
         CREATE TABLE cwe_classification (cve_id, cwe_id);
         INSERT INTO cwe_classification VALUES ('CVE-2020-1', 'CWE-120'), ('CVE-2020-1', 'CWE-20');
         CREATE TABLE file_change (file_change_id, hash, filename, programming_language);
         INSERT INTO file_change VALUES ('1', 'abc1', 'a.c', 'C'), ('2', 'abc1', 'a.php', 'PHP');
         CREATE TABLE method_change (file_change_id, name, start_line, code, before_change);
         INSERT INTO method_change VALUES ('1', 'greet', '9', '{FIXED}', 'False'),
             ('1', 'one', '20', '{SAFE}', 'False'), ('2', 'page', '1', 'function page() {{}}', 'True'),
             ('1', 'greet', '9', '{FLAWED}', 'True')"
    )));
    let summary = &data.summary;
    assert_eq!((summary.layout.as_str(), summary.rows, summary.pairs), ("cvefixes", 4, 1));
    assert_eq!((summary.kept, &data.samples[2].pair), (4, &None));
    let mut flawed = data.samples[0].clone();
    flawed.cwe.sort();
    assert_eq!(
        serde_json::to_value(flawed).unwrap(),
        json!({
            "id": "1", "code": FLAWED, "label": 1, "pair": "1:greet:1", "lines": [4], "cve": "CVE-2020-1",
            "cwe": ["CWE-120", "CWE-20"], "cvss": 7.5, "cvss_version": 2, "description": "Overflow.",
            "file": "a.c", "function": "greet", "repo": "https://example.org/a", "commit": "abc1",
            "message": "Bound the copy", "language": "c",
        })
    );
}

#[test]
fn a_folder_takes_splits_from_names_and_leaves_other_files_out() {
    let row = jsonl(&[json!({"id": "a", "code": SAFE})]);
    let data = read_folder(&[
        ("latest.jsonl", row.clone()),
        ("set_valid.jsonl", row.clone()),
        ("test/part-0.jsonl", row.clone()),
        ("train-00000-of-00001.jsonl", row.clone()),
        (".git/train.jsonl", row),
        ("info.json", r#"{"licence": "MIT"}"#.into()),
        ("README.md", "code\nhello".into()),
    ]);
    let splits: Vec<_> = data.samples.iter().map(|sample| sample.split.as_deref()).collect();
    assert_eq!(splits, [None, Some("validation"), Some("test"), Some("train")]);
    assert_eq!(ids(&data)[2], "test/part-0.jsonl:a");
    assert!(matches!(&data.summary.warnings[..], [warning] if warning.contains("info.json")));
}

#[test]
fn archives_objects_and_databases_name_splits_too() {
    let row = json!({"code": SAFE});
    let line = row.to_string();
    for bytes in [
        zip(&[("train.jsonl", line.as_bytes()), ("test.jsonl", line.as_bytes())]),
        json!({"train": [row], "test": [row]}).to_string().into_bytes(),
        sqlite(
            "CREATE TABLE train AS SELECT 'f();' AS code; CREATE TABLE test AS SELECT * FROM train",
        ),
    ] {
        assert_eq!(Vec::from_iter(read(bytes).summary.splits.keys()), ["test", "train"]);
    }
}

#[test]
fn a_long_file_keeps_its_order_its_pairs_and_its_first_fault() {
    let row = |index: usize| {
        let code = [FLAWED, FIXED][index % 2];
        json!({"code": code, "label": 1 - index % 2, "pair": index / 2, "message": "x".repeat(9_000)})
    };
    let mut rows: Vec<_> = (0..1_200).map(row).collect();
    let data = read(jsonl(&rows));
    assert!(ids(&data).into_iter().eq((1..=1_200).map(|row| row.to_string())));
    assert_eq!((data.summary.pairs, data.summary.tasks["locate"]), (600, 600));
    rows[500]["label"] = json!(7);
    rows[700]["label"] = json!(8);
    assert_refused(try_read(jsonl(&rows), &ReadOptions::default()), &["row 501", "`7`"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_reads_like_a_file() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let many = jsonl(&[json!({"code": SAFE, "unused": "x".repeat(500_000)})]).repeat(5);
    for bytes in [many.into_bytes(), gzip(jsonl(&rows())), parquet()] {
        let expected = read(&bytes);
        let (reader, mut writer) = std::io::pipe().unwrap();
        std::thread::spawn(move || writer.write_all(&bytes));
        let path = format!("/dev/fd/{}", reader.as_raw_fd());
        let piped = load_path(path.as_ref(), &ReadOptions::default()).unwrap();
        assert_eq!(piped.samples, expected.samples);
        assert_eq!(piped.summary.files[0].sha256, expected.summary.files[0].sha256);
    }
}

#[test]
fn plain_records_keep_big_integers_and_name_the_row_of_a_fault() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = "{\" ID \": 340282366920938463463374607431768211455, \"Score\": 0.5}\n\n{\"id\": 2}";
    fs::write(file.path(), gzip(text)).unwrap();
    let mut seen = Vec::new();
    let result = read_records(file.path(), &Limits::default(), &mut |row, cells| {
        seen.push(Value::Object(cells));
        if row == 2 { Err("it has no answer".into()) } else { Ok(()) }
    });
    assert_eq!(seen[0], json!({"id": "340282366920938463463374607431768211455", "score": 0.5}));
    assert!(result.unwrap_err().to_string().ends_with("row 2 (line 3): it has no answer"));
}

#[test]
fn a_pair_may_span_files_and_files_may_number_their_pairs_alike() {
    let half = |pair, code, label| json!({"code": code, "label": label, "pair": pair});
    let file = |cut: Value| jsonl(&[cut, half("1", FLAWED, 1), half("1", FIXED, 0)]);
    let data = read_folder(&[
        ("test.jsonl", file(half("2", FIXED, 0))),
        ("train.jsonl", file(half("2", FLAWED, 1))),
    ]);
    assert_eq!((data.summary.pairs, data.summary.notes.len()), (3, 0));
    assert_eq!(data.samples[0].pair, data.samples[3].pair);
}

#[test]
fn json_that_is_not_rows_is_left_out_of_a_folder() {
    let data =
        read_folder(&[("classes.json", "[\"safe\", 1]".into()), ("set.jsonl", jsonl(&rows()))]);
    assert_eq!(ids(&data), ["1", "2"]);
    assert!(data.summary.warnings[0].contains("classes.json"));
}

#[test]
fn a_named_column_of_parquet_is_kept() {
    let options =
        ReadOptions { keep: vec!["CWE".into(), "cvss".into()], ..mapping(&[("cwe", "")]) };
    let data = try_read(parquet(), &options).unwrap();
    assert_eq!(json!(data.samples[0].columns), json!({"cwe": "CWE-20, CWE-120", "cvss": "4.3"}));
    assert!(!data.samples[1].columns.contains_key("cwe"));
}

#[test]
fn partitions_of_parquet_are_columns() {
    let file = parquet();
    let data = read(zip(&[("project=a%20b/0.parquet", &file), ("project=c/0.parquet", &file)]));
    let projects: Vec<_> = data.samples.iter().map(|s| s.project.as_deref().unwrap()).collect();
    assert_eq!(projects, ["a b", "a b", "c", "c"]);
}

#[test]
fn a_parquet_dictionary_counts_as_compression() {
    let schema =
        Arc::new(parse_message_type("message m { required binary code (STRING); }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let functions = vec!["f();".repeat(25_000).as_str().into(); 700];
    column.typed::<ByteArrayType>().write_batch(&functions, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let result = try_read(writer.into_inner().unwrap(), &ReadOptions::default());
    assert_refused(result, &["--max-expansion"]);
}
