//! What an audit leaves, and what is made of it.

use serde_json::{Value, json};

use crate::lab::*;
use crate::project::*;

const STORED: &str = "tests/fixtures/audit-format-1";

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn an_interrupted_audit_goes_on_and_leaves_pages_in_which_text_stays_text() {
    let lab = Lab::with_audit_tools();
    let hostile = "../<script>alert(1)</script>";
    let function = "int f(const char *text) { /* </pre><script> */ return «text[-1]|*text»; }";
    lab.write_lines(
        "data.jsonl",
        [pair("first", function), pair(hostile, &function.replace('f', "g"))],
    );
    let mut first = lab.command(&format!("{RUN} --jobs 1")).spawn().unwrap();
    let begun = || {
        lab.files("audit/cases", "_")
            .into_iter()
            .find(|case| case.join("attempts/01/plan.json").exists())
    };
    wait_until("the second case is under way", || lab.path("audit/cases").exists().then(begun)?);
    first.kill().and_then(|()| first.wait()).unwrap();
    let sealed = format!("{}/attempts/01/preserve.json", lab.case_folder("first"));
    let before = lab.read(&sealed);

    let report = lab.json(RUN);
    assert_eq!(
        json!([report["outcomes"]["confirmed"], report["cases"][1]["attempts"]]),
        json!([2, 1])
    );
    assert_eq!(lab.read(&sealed), before);
    let folder = lab.case_folder(hostile);
    for page in ["audit/index.html", &format!("{folder}/index.html")].map(|path| lab.read(path)) {
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    }
    let dockerfile = lab.read(&format!("{folder}/Dockerfile"));
    let copied =
        dockerfile.lines().filter_map(|line| line.strip_prefix("COPY ")?.split(' ').next());
    assert_eq!(copied.filter(|path| lab.path(&format!("{folder}/{path}")).exists()).count(), 4);
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_replay_on_a_machine_that_shows_something_else_says_so() {
    let lab = Lab::with_audit_tools();
    lab.write_lines(
        "data.jsonl",
        [pair("f", "int f(const char *text) { return «text[-1]|*text»; }")],
    );
    lab.json(RUN);
    lab.write_toolchain_without_sanitizers();
    let ran = lab.run("audit replay audit --toolchain tools").exits(1);
    assert!(ran.out.contains("DIFFERS  f: was confirmed"), "{}", ran.out);
    assert_eq!(lab.json("audit show audit")["outcomes"]["confirmed"], 1);
}

/// This fixture is never made again.
#[test]
fn evidence_of_format_1_opens_whole() {
    let lab = Lab::new();
    let stored = fixture(STORED);
    let cases = &lab.json(&format!("audit show '{stored}'"))["cases"];
    let outcomes = Vec::from_iter(cases.as_array().unwrap().iter().map(|case| &case["outcome"]));
    assert_eq!(outcomes, ["confirmed", "corrected", "undecided", "not_measured", "confirmed"]);
    for case in cases.as_array().unwrap() {
        assert!(case["old_rules"] == true && case["reason_code"] == "old_rules", "{case}");
    }
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn evidence_of_format_1_replays() {
    let lab = Lab::with_audit_tools();
    let stored = fixture(STORED);
    assert_eq!(
        lab.json(&format!("audit replay '{stored}' --case extracted"))["cases"][0]["outcome"],
        "confirmed"
    );
}

/// Copies the stored audit of format 1 to the folder `audit`.
fn copy_stored_audit(lab: &Lab) {
    assert!(lab.shell(&format!("cp -r '{}' audit", fixture(STORED))).status().unwrap().success());
}

/// Applies that audit, and returns the id, label and outcome of each row.
fn applied_rows(lab: &Lab) -> Vec<Value> {
    lab.run("audit apply audit -o out.jsonl").exits(0).says("under the old rules");
    let rows = json_lines(&lab.read("out.jsonl"));
    rows.iter().map(|row| json!([row["id"], row["label"], row["audit"]])).collect()
}

#[test]
fn outcomes_of_format_1_change_no_label() {
    let lab = Lab::new();
    copy_stored_audit(&lab);
    let kept = |id: &str| json!([id, 1, "old_rules"]);
    assert_eq!(applied_rows(&lab), [kept("copy_name"), kept("count_spaces"), kept("extracted")]);
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn an_outcome_of_format_1_counts_once_its_case_is_run_again() {
    let lab = Lab::with_audit_tools();
    copy_stored_audit(&lab);
    let sealed = format!("{}/attempts/01/preserve.json", lab.case_folder("extracted"));
    let before = lab.read(&sealed);
    let again = "audit run --data audit/samples.jsonl --out audit --repeats 2 --case extracted --attempts 1";
    let case = &lab.json(again)["cases"][4];
    assert_eq!(
        json!([case["entry"], case["old_rules"], case["attempts"]]),
        json!(["last", false, 2])
    );
    assert_eq!(lab.read(&sealed), before);
    assert_eq!(applied_rows(&lab)[2], json!(["extracted", 1, "confirmed"]));
    assert!(
        lab.read(&format!("{}/index.html", lab.case_folder("count_spaces"))).contains("old rules")
    );
}

/// This fixture is never made again.
#[test]
fn evidence_of_format_2_opens_whole() {
    let lab = Lab::new();
    let stored = fixture("tests/fixtures/audit-format-2");
    let cases = &lab.json(&format!("audit show '{stored}'"))["cases"];
    let summary = |case: &Value| json!([case["outcome"], case["reason_code"], case["entry"]]);
    assert_eq!(
        Vec::from_iter(cases.as_array().unwrap().iter().map(summary)),
        [
            json!(["confirmed", "fault_through_entry", "parse"]),
            json!(["corrected", "defect_elsewhere", "parse"]),
            json!(["undecided", "static_function", null]),
        ]
    );
}

#[test]
fn a_blinded_sample_comes_back_as_support_and_kappa() {
    let lab = Lab::new();
    let stored = fixture(STORED);
    let sheet = json_lines(&lab.run(&format!("audit sample '{stored}' --limit 3")).exits(0).out);
    assert!(
        !["confirmed", "corrected", "undecided"]
            .iter()
            .any(|word| json!(sheet).to_string().contains(word))
    );
    let labelled =
        |row: &Value| with(row.clone(), "label", u8::from(row["function"] != "count_spaces"));
    lab.write_lines("filled.jsonl", sheet.iter().map(labelled));
    let found = lab.json(&format!("audit agree '{stored}' --labels filled.jsonl"));
    assert_eq!(
        json!([found["table"], found["undecided"], found["kappa"]["value"]]),
        json!([[[1, 0], [0, 1]], 1, 1.0])
    );

    lab.run(&format!("audit sample '{stored}' -o sheet.csv")).exits(0);
    assert!(lab.read("sheet.csv").contains("\"'@@ "));
    lab.run(&format!("audit sample '{stored}' -o sheet.csv")).exits(2).says("is there already");
    lab.write("other.csv", "id,recheck\nid0,confirmed\nid1,Corrected\nid2,maybe\n");
    lab.run("audit agree data.jsonl --labels other.csv").exits(2).says("--column");
    lab.run("audit agree data.jsonl --labels other.csv --column recheck")
        .exits(2)
        .says("\"maybe\" is no label");
}

#[test]
fn a_detector_is_compared_before_and_after_retraining_under_both_labellings() {
    let lab = Lab::new();
    let mut rows = functions(20);
    for (index, row) in rows.iter_mut().enumerate() {
        row["label"] = json!(u8::from(index % 4 != 3));
    }
    lab.write_lines("train.jsonl", rows[..12].to_vec());
    lab.write_lines("data.jsonl", rows[12..].to_vec());
    for row in rows.iter_mut().step_by(4) {
        row["label"] = json!(0);
    }
    lab.write_lines("retrain.jsonl", rows[..12].to_vec());
    lab.write_lines("corrected.jsonl", rows[12..].to_vec());
    for train in ["train", "retrain"] {
        lab.json(&format!(
            "eval --data data.jsonl --model null:tokens --train {train}.jsonl --out {train}"
        ));
    }
    let report = lab.json("report train retrain --labels corrected.jsonl");
    let all_flagged =
        |key: &str| report[key][1]["baselines"]["null:all"]["precision"]["value"].as_f64();
    assert_eq!([all_flagged("results"), all_flagged("original_results")], [Some(0.5), Some(0.75)]);
    let text = lab.run("report train retrain --labels corrected.jsonl").exits(0).out;
    assert!(
        text.contains("labels=given, train=") && text.contains("labels=original, train="),
        "{text}"
    );
    lab.run("report train retrain --labels corrected.jsonl -o page.html").exits(0);
}
