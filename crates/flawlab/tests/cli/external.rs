//! `file:` and `cmd:`.

use serde_json::{Value, json};

use crate::lab::*;

#[test]
fn a_file_answers_by_id_with_text_or_fields() {
    let lab = Lab::new();
    lab.write_lines("answers.jsonl", [
        json!({"id": "id0", "task": "detect", "text": "**Answer:** YES"}),
        json!({"id": "id0:fixed", "score": 0.2}),
        json!({"id": "id1", "label": true, "severity": "MEDIUM", "lines": [4], "description": "overflow"}),
        json!({"id": "id1:fixed", "outcome": "refused"}),
        json!({"id": "id0", "task": "locate", "text": "Line 4."}),
        json!({"id": "typo", "label": 1}),
    ]);
    let report = lab.eval("--model file:answers.jsonl --task all --missing drop");
    let results = report["results"].as_array().unwrap();
    assert_eq!(results[0]["outcomes"], json!({"answered": 3, "refused": 1, "not_analysed": 16}));
    assert_eq!(results.iter().map(|result| &result["scored"]).collect::<Vec<_>>(), [2, 1, 2, 1]);
    assert_eq!([0, 1, 2].map(|index| metric(&results[index], "f1")), [1.0; 3]);
    assert!(warns(&report, "such as `typo`"));
}

#[test]
fn a_spreadsheet_of_answers_is_the_same_run_as_clean_json_lines() {
    let lab = Lab::new();
    lab.write_lines(
        "answers",
        [
            json!({"id": "id0", "label": 1, "score": 0.75}),
            json!({"id": "id0:fixed", "label": 0, "score": 0.5}),
        ],
    );
    let clean = lab.eval("--model file:answers --out run");
    lab.write(
        "answers",
        "\u{feff}ID;Label;Score\r\nid0;TRUE;0,75\r\n;;\r\nid0:fixed;FALSE;0,5\r\n",
    );
    assert_eq!(lab.eval("--model file:answers --out run"), clean);
}

#[test]
fn repeats_are_separate_answers() {
    let lab = Lab::new();
    let answer = |(id, repeat, label)| json!({"id": id, "repeat": repeat, "label": label});
    lab.write_lines(
        "answers.jsonl",
        [("id0", 0, 1), ("id0:fixed", 0, 0), ("id0", 1, 0), ("id0:fixed", 1, 0)].map(answer),
    );
    let report = lab.eval("--model file:answers.jsonl --repeats 2 --missing drop");
    assert_eq!(
        (&report["results"][0]["scored"], metric(&report["results"][0], "net")),
        (&json!(4), 0.5)
    );
    assert!(warns(&lab.eval("--model file:answers.jsonl"), "--repeats"));
}

/// Keeps its questions, flags `strcpy`, and names the second line that it is shown.
const DETECTOR: &str = r#"
tee -a questions.jsonl | while IFS= read -r line; do
    id=${line#*'"id":"'}; id=${id%%'"'*}
    case $line in *strcpy*) label=1;; *) label=0;; esac
    echo "{\"id\": \"$id\", \"label\": $label, \"lines\": [2]}"
done"#;

#[test]
fn a_program_sees_opaque_ids_in_a_seeded_order() {
    let lab = Lab::new();
    lab.write("detector.sh", DETECTOR);
    let report = lab.eval("--model 'cmd:sh detector.sh' --task detect,locate");
    assert_eq!([0, 1].map(|index| metric(&report["results"][index], "f1")), [1.0, 1.0]);

    let questions = lab.read("questions.jsonl");
    assert!(["MARKER", "id0", "fixed", "label"].iter().all(|leak| !questions.contains(leak)));
    let is_flawed = |question: &Value| question["code"].as_str().unwrap().contains("strcpy");
    let order: Vec<_> = json_lines(&questions)[..20].iter().map(is_flawed).collect();
    assert!(order.chunks(2).any(|two| two[0] == two[1]));

    // Nothing is cached, and the same seed asks the same way.
    lab.eval("--model 'cmd:sh detector.sh' --task detect,locate --out again");
    assert_eq!(lab.read("questions.jsonl"), questions.repeat(2));
}

#[test]
fn a_program_that_crashes_keeps_its_answers_and_is_asked_for_the_rest() {
    let lab = Lab::new();
    lab.write(
        "detector.sh",
        format!(
            "ask() {{ {DETECTOR}\n}}\nif [ -e mended ]; then ask; else head -n 6 | ask; exit 9; fi"
        ),
    );
    let command = format!("{EVAL} --model 'cmd:sh detector.sh'");
    lab.run(&command).exits(3).says("14 answers ended in an error").says("exit status: 9");
    lab.write("mended", "");
    lab.run(&command).exits(0).says("6 reused, 14 to do");
}

#[test]
fn an_edited_program_does_not_inherit_the_old_answers() {
    let lab = Lab::new();
    for (script, f1) in [(DETECTOR.to_owned(), 1.0), (DETECTOR.replace("label=1", "label=0"), 0.0)]
    {
        lab.write("detector.sh", script);
        assert_eq!(metric(&lab.eval("--model 'cmd:sh detector.sh'")["results"][0], "f1"), f1);
    }
}

#[test]
fn a_program_that_misbehaves_is_named_with_the_cause() {
    let lab = Lab::new();
    lab.run(&format!("{EVAL} --model 'cmd:echo hello'"))
        .exits(3)
        .says("line 1 of its output: `hello` is not a JSON object");
    lab.run(&format!("{EVAL} --model cmd:yes --max-reply-bytes 10000"))
        .exits(2)
        .says("--max-reply-bytes");
    lab.run(&format!("{EVAL} --model 'cmd:sleep 600' --timeout 0.1")).exits(3).says("--timeout");
}

#[test]
fn a_banner_is_ignored_and_a_bad_value_is_unparsable() {
    let lab = Lab::new();
    lab.write(
        "detector.sh",
        format!(
            "echo Loading; head -n 4 | {}",
            DETECTOR.trim().replace("label=0", "label=-1").replace("label=1", "label=-1")
        ),
    );
    let report = lab.eval("--model 'cmd:sh detector.sh'");
    assert_eq!(report["results"][0]["outcomes"], json!({"unparsable": 4, "not_analysed": 16}));
}

#[test]
fn a_file_keeps_its_variants_apart_and_is_doubted_where_it_contradicts_itself() {
    let lab = Lab::new();
    lab.write_lines(
        "answers.jsonl",
        [
            json!({"id": " id0", "severity": "low"}),
            json!({"id": "id0", "severity": "high", "variant": "context"}),
            json!({"id": "id1", "task": "detect", "text": "No", "label": 1}),
        ],
    );
    let report = lab.eval("--model file:answers.jsonl --task detect,assess --missing drop");
    assert_eq!([1, 2].map(|index| metric(&report["results"][index], "accuracy")), [1.0, 0.0]);
    assert!(
        report["results"][2]["variant"] == "context" && warns(&report, "contradicts their `text`")
    );
}

#[test]
fn a_programs_score_is_read_on_its_own_scale_and_its_error_is_asked_again() {
    let lab = Lab::new();
    let answering = |name: &str, flawed: &str, fixed: &str| {
        let script = DETECTOR
            .replace("label=1", &format!("fields='{flawed}'"))
            .replace("label=0", &format!("fields='{fixed}'"))
            .replace(r#"\"label\": $label"#, "$fields");
        lab.write(name, script);
        lab.run(&format!("{EVAL} --model 'cmd:sh {name}' --json"))
    };
    let sure = answering("a.sh", r#""label": 1, "score": 0.7"#, r#""label": 0, "score": 0.9"#);
    assert_eq!(metric(&sure.exits(0).json()["results"][0], "auc"), 1.0);
    answering("b.sh", r#""score": 90"#, r#""score": 10"#).exits(2).says("--threshold");
    answering("c.sh", r#""label": 1"#, r#""error": "no memory""#).exits(3).says("no memory");
}

#[test]
fn an_interrupted_program_that_flags_from_a_high_score_keeps_its_scores() {
    let lab = Lab::new();
    // It says "safe" at 0.625 twice, and then at 0.25. The first time it stops after those two.
    lab.write(
        "model.sh",
        r#"n=0
        sed 's/.*"id":"\([^"]*\)".*/\1/' | while read -r id; do
            n=$((n + 1))
            [ $n -le 2 ] && score=0.625 || score=0.25
            [ $n -gt 2 ] && [ ! -e started ] && touch started && exit 1
            echo "{\"id\": \"$id\", \"label\": 0, \"score\": $score}"
        done"#,
    );
    let eval = format!("{EVAL} --model 'cmd:sh model.sh' --out run");
    lab.run(&eval).exits(3);
    lab.run(&eval).exits(0);
    let stored = lab.stored("run", "answers");
    let count = |score: f64| stored.iter().filter(|answer| answer["score"] == score).count();
    assert_eq!([0.625, 0.375, 0.25].map(count), [2, 0, 18]);
}
