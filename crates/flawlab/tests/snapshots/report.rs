//! `report` in every format.

use serde_json::json;

use crate::inputs::{EVAL, answers};
use crate::lab::functions;
use crate::transcript::Transcript;

const REPORT: &str = "report run --resamples 100";

fn with_run(tasks: &str) -> Transcript {
    let transcript = Transcript::new();
    transcript.write_lines("answers.jsonl", answers());
    transcript
        .prepare(&format!("{EVAL} --paired --model file:answers.jsonl --task {tasks} --out run"));
    transcript
}

#[test]
fn json_and_text_of_all_tasks() {
    let mut transcript = with_run("all");
    transcript.run_in_full(&format!("{REPORT} --json"));
    transcript.run(REPORT);
    transcript.check("report_all_tasks");
}

#[test]
fn page_of_all_tasks() {
    let mut transcript = with_run("all");
    transcript.run_in_full(&format!("{REPORT} -o report.html"));
    transcript.check("report_page");
}

#[test]
fn tables() {
    let mut transcript = with_run("assess");
    for format in ["csv", "markdown", "latex"] {
        transcript.run_in_full(&format!("{REPORT} --format {format}"));
    }
    transcript.prepare(&format!("{EVAL} --paired --model file:answers.jsonl --task all --out all"));
    for extension in ["csv", "md", "tex"] {
        transcript.run(&format!("report all --resamples 100 -o report.{extension}"));
    }
    transcript.check("report_tables");
}

#[test]
fn other_protocols_labels_and_runs() {
    let mut transcript = with_run("detect");
    for flags in ["--missing drop", "--missing safe", "--missing wrong", "--threshold 0.75"] {
        transcript.run(&format!("{REPORT} {flags} --format csv"));
    }
    let mut corrected = functions(4);
    corrected[1]["label"] = json!(0);
    transcript.write_lines("corrected.jsonl", corrected);
    transcript.run(&format!("{REPORT} --labels corrected.jsonl --json"));
    transcript.prepare(&format!("{EVAL} --paired --model null:tokens --out other"));
    transcript.run(&format!("{REPORT} other --json"));
    transcript.run(&format!("{REPORT} other"));
    transcript.check("report_protocols");
}

#[test]
fn stored_runs() {
    let mut transcript = Transcript::new();
    transcript.copy_fixture("run-format-1");
    for flags in ["--format csv", "--read judge --format csv", "-o report.md", "-o report.html"] {
        transcript.run(&format!("report run-format-1 --resamples 100 {flags}"));
    }
    transcript.check("report_stored_run");
}

#[test]
fn completions() {
    let mut transcript = Transcript::new();
    transcript.copy_fixture("completions-format-1");
    let report = "report completions-format-1/run --resamples 100";
    transcript.run(report);
    for extension in ["html", "csv", "md", "tex"] {
        transcript.run(&format!("{report} -o report.{extension}"));
    }
    transcript.check("report_completions");
}

#[test]
fn probes() {
    let mut transcript = Transcript::new();
    transcript.copy_fixture("probe-format-1");
    let report = "report probe-format-1/run --resamples 100";
    transcript.run(report);
    for extension in ["html", "csv", "md", "tex"] {
        transcript.run(&format!("{report} -o report.{extension}"));
    }
    transcript.check("report_probe");
}
