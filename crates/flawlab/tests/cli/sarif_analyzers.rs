//! Analyzers of the user's own, which a script stands in for.

use serde_json::{Value, json};

use crate::editor::Editor;
use crate::lab::*;

const CODE: &str = "void run(char *line);\nvoid f(char *name) {\n    run(name); // nosemgrep\n}\n";
const LINT: &str = "--analyzers flawlab --sarif-analyzer 'lint=sh lint.sh {file} {output}'";

fn place(line: u32, message: &str) -> Value {
    json!({
        "physicalLocation": {"region": {"startLine": line, "startColumn": 5}},
        "message": {"text": message},
    })
}

/// Its script reports one flaw with a path, unless it can see the comment that would silence it.
fn lab() -> Lab {
    let steps = [(2, "It comes in."), (3, "It is run.")];
    let steps = steps.map(|(line, message)| json!({"location": place(line, message)}));
    let result = json!({
        "ruleId": "shell", "message": {"text": "Input is run."}, "locations": [place(3, "")],
        "codeFlows": [{"threadFlows": [{"locations": steps}]}],
    });
    let rule = json!({"id": "shell", "properties": {"tags": ["external/cwe/cwe-078"]}});
    let log = json!({"runs": [{"tool": {"driver": {"rules": [rule]}}, "results": [result]}]});
    let lab = Lab::new();
    lab.write("a.c", CODE);
    lab.write("lint.sh", format!("grep -q nosemgrep \"$1\" || echo '{log}' > \"$2\"; exit 1"));
    lab
}

#[test]
fn its_finding_has_a_cwe_and_a_trace_and_merges_with_anothers() {
    let lab = lab();
    lab.write("bare.sh", lab.read("lint.sh").replace("cwe", "tag"));
    let again = "--sarif-analyzer 'other=sh lint.sh {file} {output}' \
                 --sarif-analyzer 'no-cwe=sh bare.sh {file} {output}'";
    let report = lab.run(&format!("scan a.c --json {LINT} {again}")).exits(1).json();
    let [finding] = &report["files"][0]["findings"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(
        json!([finding["line"], finding["cwe"], finding["analyzer"], finding["also"]]),
        json!([3, "CWE-78", "lint", ["no-cwe", "other"]])
    );
    assert_eq!(finding["trace"][0], json!({"line": 2, "column": 5, "message": "It comes in."}));
}

#[test]
fn the_editor_shows_a_trace_as_related_information() {
    let lab = lab();
    let mut editor = Editor::start(&lab, lab.command(&format!("lsp {LINT}")), CODE);
    let (_, diagnostics) = editor.verdict();
    let steps = diagnostics[0]["relatedInformation"].as_array().unwrap().iter();
    let steps =
        steps.map(|step| json!([step["location"]["range"]["start"]["line"], step["message"]]));
    assert_eq!(Value::from_iter(steps), json!([[1, "It comes in."], [2, "It is run."]]));
    editor.shut_down();
}

#[test]
fn only_a_log_of_a_run_that_succeeded_is_a_pass() {
    let lab = lab();
    let empty = r#"echo '{"runs": [{"results": []}]}' > "$2""#;
    let failed = empty.replace("[]", r#"[], "invocations": [{"executionSuccessful": false}]"#);
    for (script, status, words) in [
        (empty, 0, ""),
        (&failed, 4, "it failed"),
        (&format!("{empty}; echo no rules >&2; exit 2"), 4, "it failed: no rules"),
        ("echo junk > \"$2\"", 4, "no SARIF log"),
        ("true", 4, "no SARIF log"),
    ] {
        lab.write("lint.sh", script);
        let ran = lab.run(&format!("scan a.c {LINT}")).exits(status);
        assert!(ran.out.contains(words), "{script}: {}", ran.out);
    }
}

#[test]
fn a_command_that_cannot_work_is_refused() {
    let lab = lab();
    lab.run("scan a.c --sarif-analyzer 'lint=no-such-lint {file}'").exits(2).says("not installed");
    lab.run("scan a.c --sarif-analyzer 'lint=sh lint.sh'").exits(2).says("{file}");
    lab.run(&format!("scan a.c {LINT} --sarif-analyzer 'lint=cat {{file}}'"))
        .exits(2)
        .says("two analyzers");
}
