use flawlab_data::{DataSet, ReadOptions, layout_names};
use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_read(data: &DataSet, layout: &str, samples: Value) {
    assert_eq!(data.summary.layout, layout);
    assert_eq!(serde_json::to_value(&data.samples).unwrap(), samples);
}

#[test]
fn bigvul() {
    let marked = "void greet(char *name)\n{\n//flaw_line_below:\n\n// added by the fix\n\
        \tchar text[8];\n//fix_flaw_line_below:\n//\tcheck(name);\n//flaw_line_below:\n\
        \tstrcpy(text, name);\n\tputs(\"hi, \");\n}";
    let header = [
        "",
        "CVE ID",
        "CWE ID",
        "Score",
        "Summary",
        "Publish Date",
        "commit_id",
        "func_before",
        "func_after",
        "vul_func_with_fix",
        "lang",
        "vul",
    ];
    let data = read(csv(&[
        &header,
        &[
            "7",
            "CVE-2020-1",
            "CWE-120",
            "7.5",
            "Overflow.",
            "2020-01-02",
            "abc123?w=1",
            FLAWED,
            FIXED,
            marked,
            "CPP",
            "1",
        ],
        &["9", "", "", "", "nan", "", "", SAFE, SAFE, SAFE, "C", "0"],
    ]));
    let flawed = json!({
        "id": "7", "code": FLAWED, "label": 1, "fixed": FIXED, "lines": [4], "cwe": ["CWE-120"],
        "cve": "CVE-2020-1", "cvss": 7.5, "cvss_version": 2, "description": "Overflow.",
        "commit": "abc123", "date": "2020-01-02", "language": "cpp",
    });
    assert_read(
        &data,
        "bigvul",
        json!([flawed, {"id": "9", "code": SAFE, "label": 0, "language": "c"}]),
    );
}

#[test]
fn linevul() {
    let header =
        ["index", "func_before", "processed_func", "target", "flaw_line", "flaw_line_index"];
    let data =
        read(csv(&[&header, &["5", SAFE, FLAWED, "1", "void greet(char *name)/~/}", "0,5"]]));
    assert_read(
        &data,
        "linevul",
        json!([{"id": "5", "code": FLAWED, "label": 1, "lines": [1, 6]}]),
    );
    assert!(data.summary.notes.is_empty());
}

#[test]
fn linevul_numbers_that_miss_their_text_give_way_to_it() {
    let code = "int f(int a)\n{\n\nif (a) {\n}\nif (!a) {\ng();\n}\n}";
    let header = ["source", "flaw_line_indices", "flaw_lines"];
    let data = read(csv(&[&header, &[code, "[5, 6]", "g();/~/}"], &[code, "[4]", "{/~/h();"]]));
    assert_eq!((data.samples[0].label, &data.samples[0].lines[..]), (Some(true), &[7, 8][..]));
    assert_eq!(data.summary.notes["lines_renumbered"].ids, ["1", "2"]);
    assert_eq!(data.summary.notes["lines_not_found"].ids, ["2"]);
}

#[test]
fn vulempirical() {
    let row = |index, code, label, score: Value, lines: Value, text| {
        json!({"index": index, "func_before": code, "detection_label": label,
            "assessment_label": score, "location_label": lines, "description_label": text})
    };
    let data = read(jsonl(&[
        row(3, FLAWED, 1, json!(4.3), json!([3]), "Overflow."),
        row(4, SAFE, 0, json!(""), json!([]), ""),
    ]));
    let flawed = json!({"id": "3", "code": FLAWED, "label": 1, "lines": [4], "cvss": 4.3,
        "cvss_version": 2, "description": "Overflow."});
    assert_read(&data, "vulempirical", json!([flawed, {"id": "4", "code": SAFE, "label": 0}]));
}

#[test]
fn vulempirical_files_for_one_task() {
    let first = |label| {
        read(jsonl(&[json!({"index": 8, "code": FLAWED, "label": label})])).samples.remove(0)
    };
    assert_eq!(first(json!(1)).label, Some(true));
    assert_eq!(first(json!([3])).lines, [4]);
    assert_eq!(first(json!(4.3)).cvss, Some(4.3));
    assert!(first(json!("A long name overflows it.")).description.is_some());
}

#[test]
fn primevul() {
    let data = read(jsonl(&[json!({
        "idx": 11, "func": FLAWED, "target": 1, "func_hash": 1, "file_name": "None", "file_hash": null,
        "cwe": ["CWE-787"], "cve": "CVE-2020-1", "cve_desc": "Overflow.", "commit_message": "Bound it",
        "project": "hello", "project_url": "https://example.org/hello", "commit_id": "abc123",
    })]));
    assert_read(
        &data,
        "primevul",
        json!([{
            "id": "11", "code": FLAWED, "label": 1, "cwe": ["CWE-787"], "cve": "CVE-2020-1",
            "description": "Overflow.", "message": "Bound it", "project": "hello",
            "repo": "https://example.org/hello", "commit": "abc123",
        }]),
    );
}

#[test]
fn alternating_rows_are_pairs_only_if_they_are_the_same_functions() {
    let rows = |second| {
        jsonl(&[json!({"func": FLAWED, "target": 1}), json!({"func": second, "target": 0})])
    };
    assert_read(
        &read(rows(FIXED)),
        "primevul-paired",
        json!([
            {"id": "1", "code": FLAWED, "label": 1, "pair": "1", "lines": [4]},
            {"id": "2", "code": FIXED, "label": 0, "pair": "1"},
        ]),
    );
    let unrelated = read(rows(SAFE)).summary;
    assert_eq!((unrelated.layout.as_str(), unrelated.pairs), ("devign", 0));
    let forced = ReadOptions { layout: Some("primevul-paired".into()), ..ReadOptions::default() };
    assert_eq!(try_read(rows(SAFE), &forced).unwrap().summary.pairs, 1);
}

#[test]
fn a_dropped_half_does_not_shift_later_pairs() {
    let rows = [(FLAWED, 1), ("", 0), ("", 1), (FIXED, 0), (FLAWED, 1), (FIXED, 0)];
    let rows = jsonl(&rows.map(|(code, label)| json!({"func": code, "target": label})));
    let data = read_folder(&[("set_paired.jsonl", rows)]);
    let pairs: Vec<_> = data.samples.iter().map(|sample| sample.pair.as_deref()).collect();
    assert_eq!(pairs, [None, None, Some("5"), Some("5")]);
}

#[test]
fn devign_ids_that_repeat_become_row_numbers() {
    let rows = |second| json!([{"idx": 9, "func": SAFE, "target": 0}, {"idx": second, "func": FLAWED, "target": 1}]);
    assert_eq!(ids(&read(rows(4).to_string())), ["9", "4"]);
    assert_eq!(ids(&read(rows(9).to_string())), ["1", "2"]);
}

#[test]
fn reveal_labels_are_file_names() {
    let file =
        |code| json!([{"code": code, "hash": -5, "project": "debian", "size": 6}]).to_string();
    let data =
        read_folder(&[("vulnerables.json", file(FLAWED)), ("non-vulnerables.json", file(SAFE))]);
    assert_read(
        &data,
        "reveal",
        json!([
            {"id": "non-vulnerables.json:-5", "code": SAFE, "label": 0, "project": "debian"},
            {"id": "vulnerables.json:-5", "code": FLAWED, "label": 1, "project": "debian"},
        ]),
    );
}

#[test]
fn megavul_keeps_the_fix_in_func() {
    let flawed = json!({"is_vul": true, "func_before": FLAWED, "func": FIXED, "cwe_ids": ["CWE-120"],
        "cvss_base_score": 9.8, "cvss_is_v3": true, "file_path": "a.c"});
    let safe = json!({"is_vul": false, "func_before": null, "func": SAFE});
    let java = json!({"is_vul": false, "func": SAFE, "file_path": "A.java"});
    let data = read(json!([flawed, safe, java]).to_string());
    assert_read(
        &data,
        "megavul",
        json!([
            {"id": "1", "code": FLAWED, "label": 1, "fixed": FIXED, "lines": [4], "cwe": ["CWE-120"],
                "cvss": 9.8, "cvss_version": 3, "file": "a.c", "language": "c"},
            {"id": "2", "code": SAFE, "label": 0},
            {"id": "3", "code": SAFE, "label": 0, "file": "A.java", "language": "java"},
        ]),
    );
    let only_the_fix = jsonl(&[json!({"is_vul": true, "func": FIXED})]);
    assert_refused(try_read(only_the_fix, &ReadOptions::default()), &["row 1"]);
}

#[test]
fn secvuleval_lines_are_numbered_within_the_file() {
    let code = "void f(char *p)\n{\nfree(p);\ng();\nfree(p);\nh(p);\n}";
    let data = read(
        json!({
            "CWE-20": [],
            "CWE-415": [{
                "func_body": code, "is_vulnerable": true,
                "line_statements": [[103, "free(p);"], [106, "h(p);"]],
            }],
            "CWE-787": [{"func_body": SAFE, "is_vulnerable": false, "line_statements": []}],
        })
        .to_string(),
    );
    assert_read(
        &data,
        "secvuleval",
        json!([
            {"id": "1", "code": code, "label": 1, "lines": [3, 6], "cwe": ["CWE-415"]},
            {"id": "2", "code": SAFE, "label": 0, "cwe": ["CWE-787"]},
        ]),
    );
}

#[test]
fn sven_yields_both_halves() {
    let row = |file| {
        json!({
            "func_src_before": FLAWED, "func_src_after": FIXED, "file_name": file, "vul_type": "cwe-022",
            "line_changes": {"deleted": [{"line_no": 3}], "added": [{"line_no": 5}]},
            "commit_link": "example.org/lab/hello/commit/abc123",
        })
    };
    let data = read(jsonl(&[row("a.py"), row("a.cc")]));
    let [_, _, flawed, fixed] = &data.samples[..] else { panic!("{:?}", data.samples) };
    assert_eq!((ids(&data), data.summary.pairs), (vec!["1", "1:fixed", "2", "2:fixed"], 2));
    assert_eq!((&flawed.lines[..], &flawed.cwe[0][..]), (&[3][..], "CWE-22"));
    assert_eq!((fixed.code.as_str(), fixed.label), (FIXED, Some(false)));
    assert_eq!(fixed.repo.as_deref(), Some("https://example.org/lab/hello"));
    assert_eq!(fixed.commit.as_deref(), Some("abc123"));
}

#[test]
fn pairvul_yields_both_halves() {
    let data = read(
        json!([{"id": 17, "code_before_change": FLAWED, "code_after_change": FIXED}]).to_string(),
    );
    assert_read(
        &data,
        "pairvul",
        json!([
            {"id": "17", "code": FLAWED, "label": 1, "pair": "17", "fixed": FIXED, "lines": [4]},
            {"id": "17:fixed", "code": FIXED, "label": 0, "pair": "17"},
        ]),
    );
}

#[test]
fn instruction_files() {
    let row =
        |code, output| json!({"instruction": "Is it flawed?", "input": code, "output": output});
    let data = read(json!([row(FLAWED, "Yes: it overflows."), row(SAFE, "0")]).to_string());
    assert_read(
        &data,
        "instruction",
        json!([
            {"id": "1", "code": FLAWED, "label": 1},
            {"id": "2", "code": SAFE, "label": 0},
        ]),
    );
}

#[test]
fn extra_columns_do_not_make_our_layout_another() {
    let row = json!({"id": "a", "code": SAFE, "label": 0, "func": "one", "index": 1, "hash": 2, "size": 3});
    assert_read(&read(jsonl(&[row])), "flawlab", json!([{"id": "a", "code": SAFE, "label": 0}]));
}

#[test]
fn map_covers_any_other_layout() {
    let text = csv(&[&["Body", "Is Bad", "where", "label"], &[FLAWED, "yes", "3", "hello"]]);
    assert_refused(try_read(&text, &mapping(&[])), &["--map code=", "`body`"]);
    let map =
        [("code", "body"), ("label", "Is Bad"), ("line_indices", "where"), ("project", "label")];
    assert_read(
        &try_read(&text, &mapping(&map)).unwrap(),
        "mapped",
        json!([
            {"id": "1", "code": FLAWED, "label": 1, "lines": [4], "project": "hello"},
        ]),
    );
    assert_refused(try_read(&text, &mapping(&[("code", "bdy")])), &["`bdy`", "`body`"]);
    assert_refused(
        try_read(&text, &mapping(&[("code", "body"), ("label", "where2")])),
        &["`where2`"],
    );
    assert_refused(try_read(&text, &mapping(&[("colour", "body")])), &["--map takes", "`colour`"]);
}

#[test]
fn the_manual_names_every_layout() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/data.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    for name in layout_names() {
        assert!(manual.contains(&format!("| `{name}` |")), "{name}");
    }
}
