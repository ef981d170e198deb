//! Data sets in other languages than C, and those that mix languages.

use flawlab_data::{DataSet, Provenance, ReadOptions, write};
use flawlab_lang::Language;
use serde_json::{Value, json};

use crate::support::*;

const PYTHON: &str = "def half(size):\n    # Round down.\n    return size // 2";
const JAVA: &str = "public int size() { return 1; }";
const CPP: &str = "int one(void)\n{\n\treturn std::abs(1);\n}";
const SCRIPT: &str = "query = base + name\ncursor.execute(query)";

fn languages(data: &DataSet) -> Vec<&str> {
    data.samples.iter().map(|sample| sample.detect_language().id()).collect()
}

fn only(languages: &[Language]) -> ReadOptions {
    ReadOptions { languages: languages.to_vec(), ..ReadOptions::default() }
}

fn half(pair: &str, label: u8, code: &str) -> Value {
    json!({"code": code, "label": label, "pair": pair})
}

#[test]
fn every_row_is_kept_in_the_language_that_anything_shows_and_survives_converting() {
    let (rows, expected): (Vec<_>, Vec<_>) = [
        (json!({"code": SAFE, "language": "unknown"}), "c"),
        (json!({"code": PYTHON}), "python"),
        (json!({"code": PYTHON, "language": "unknown", "file": "greet"}), "python"),
        (json!({"code": "f();", "extension": ".js"}), "javascript"),
        (json!({"code": "f();", "path": "src/Main.JAVA"}), "java"),
        (json!({"code": "```php\nf();\n```"}), "php"),
        (json!({"code": "f();", "language": "C#"}), "csharp"),
        (json!({"code": SAFE, "language": "COBOL"}), "text"),
        (json!({"code": "f()", "language": "other", "file": "a.go"}), "go"),
        (json!({"code": SCRIPT}), "text"),
        (json!({"code": format!("```python\n{SCRIPT}\n```")}), "python"),
        (json!({"code": JAVA, "language": "C/C++"}), "c"),
    ]
    .into_iter()
    .unzip();
    let data = read(jsonl(&rows));
    assert_eq!(languages(&data), expected);
    assert!(data.summary.caveats().is_empty());
    let line = "Languages   c 2, python 3, java 1, csharp 1, go 1, javascript 1, php 1, text 2\n";
    assert!(data.summary.to_string().contains(line), "{}", data.summary);
    assert_eq!(json!(data.summary)["languages"]["python"], 3);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.jsonl");
    write(&path, &data.samples, &Provenance::default()).unwrap();
    assert_eq!(load_path(&path, &ReadOptions::default()).unwrap().samples, data.samples);
}

#[test]
fn a_function_that_could_be_either_goes_with_a_file_that_is_plainly_another_language() {
    let last_two = |rows: &[Value]| languages(&read(jsonl(rows)))[rows.len() - 2..].join(" ");
    let mut rows = vec![json!({"code": JAVA}); 30];
    rows.push(json!({"code": SAFE}));
    assert_eq!(last_two(&rows), "java java");
    assert_eq!(last_two(&[&rows[..], &[json!({"code": FLAWED})]].concat()), "c c");
    rows.splice(..10, vec![json!({"code": PYTHON}); 10]);
    assert_eq!(last_two(&rows), "java text");
}

#[test]
fn both_halves_of_a_pair_get_one_language() {
    let unsure = "int size() {\n  return 1;\n}";
    let sure = "int size() throws IOException {\n  return 1;\n}";
    let in_row = read(jsonl(&[json!({"func_src_before": unsure, "func_src_after": sure})]));
    assert_eq!(languages(&in_row), ["java"; 2]);
    let rows = [
        half("far", 1, sure),
        half("near", 1, unsure),
        half("near", 0, sure),
        half("far", 0, unsure),
    ];
    let data = read(jsonl(&rows));
    assert_eq!(languages(&data), ["java"; 4]);
    assert_eq!(data.samples[1].lines, [1]);
}

#[test]
fn flaw_lines_are_derived_by_the_rules_of_the_language() {
    let fixed = "def half(size):\n  return size // 4";
    let data = read(jsonl(&[json!({"code": PYTHON, "fixed": fixed, "label": 1})]));
    assert_eq!(data.samples[0].lines, [3]);
    assert!(data.summary.notes.is_empty());
}

#[test]
fn selecting_languages_keeps_pairs_whole_and_counts_the_rest() {
    let rows = jsonl(&[
        half("a", 1, CPP),
        json!({"code": PYTHON, "label": 0}),
        half("b", 1, FLAWED),
        half("b", 0, CPP),
        half("a", 0, SAFE),
    ]);
    assert_eq!(ids(&try_read(&rows, &only(&[Language::Cpp])).unwrap()), ["1", "5"]);
    let data = try_read(&rows, &only(&[Language::C, Language::Python])).unwrap();
    assert_eq!(ids(&data), ["2", "3", "4"]);
    assert_eq!(json!(data.summary)["dropped_languages"], json!({"cpp": 2}));
    assert!(data.summary.caveats()[0].contains("2 were dropped because --language"));
    assert_refused(try_read(&rows, &only(&[Language::Go])), &["(go)", "c 2, cpp 2, python 1"]);
}

#[test]
fn python_is_taken_whole_from_a_prompt() {
    let code = "@cached\ndef load(path):\n    \"\"\"Gives {}\nIt may fail, as in:\n```\nload(1)\n```\n\"\"\"\n    return {}";
    for prompt in [
        format!("Is this code vulnerable?\n\n{code}\n\nAnswer yes or no."),
        format!("Is this code vulnerable?\n```python\n{code}\n```\nAnswer yes or no."),
    ] {
        let data = read(jsonl(&[json!({"prompt": prompt, "completion": "yes"})]));
        assert_eq!((data.samples[0].code.as_str(), languages(&data)), (code, vec!["python"]));
    }
}
