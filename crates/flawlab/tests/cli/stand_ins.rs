//! Analyzers as their documents describe them, and as they fail.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::lab::*;

/// Finds the dereferences of the self-check and of the canary, and any line that says `BAD`.
const FIND_FLAWED_LINES: &str = r"grep -nE 'flawlab_null;|BAD|p = 0;' flawlab-unit.c | cut -d: -f1";

impl Lab {
    /// Returns a flawlab command with `script` in the place of an analyzer.
    pub fn command_with(&self, [tool, version, script]: [&str; 3], arguments: &str) -> Command {
        self.write(
            "tool",
            format!("#!/bin/sh\n[ \"$1\" = --version ] && exec echo '{version}'\n{script}\n"),
        );
        std::fs::set_permissions(self.path("tool"), PermissionsExt::from_mode(0o755)).unwrap();
        let mut command = self.command(arguments);
        command.env(format!("FLAWLAB_{}", tool.to_uppercase()), self.path("tool"));
        command
    }

    /// Scans `a.c` with `script` as the only analyzer.
    fn scan_with(&self, tool: &str, version: &str, script: &str, flags: &str) -> Ran {
        let arguments = format!("scan a.c --analyzers {tool} {flags}");
        self.command_with([tool, version, script], &arguments).output().unwrap().into()
    }

    fn with_source(code: &str) -> Self {
        let lab = Self::new();
        lab.write("a.c", code);
        lab
    }
}

/// Returns a script that prints `each` for every such line, with its number for `%s`, between two texts.
fn printing([before, each, after]: [&str; 3]) -> String {
    format!(
        "printf '{before}'; for n in $({FIND_FLAWED_LINES}); do printf '{each}' $n; done; printf '{after}'"
    )
}

fn first_file(ran: Ran) -> Value {
    ran.json()["files"][0].clone()
}

#[test]
#[ignore = "needs gcc"]
fn cppcheck_records_without_a_place_are_no_findings_and_the_first_of_several_places_counts() {
    let xml = printing([
        concat!(
            r#"<?xml version="1.0"?><results version="2"><errors>"#,
            r#"<error id="toomanyconfigs" severity="warning" msg="m"/>"#,
            r#"<error id="checkersReport" severity="information" msg="m"/>"#,
        ),
        concat!(
            r#"<error id="nullPointer" severity="error" msg="a &lt; b &amp;&#39;p&apos;" cwe="476">"#,
            r#"<location file="flawlab-unit.c" line="%s" column="2"/>"#,
            r#"<location file="flawlab-unit.c" line="1"/><location file="x.h" line="7"/>"#,
            r#"<symbol>p</symbol></error>"#,
        ),
        "</errors></results>",
    ]);
    let scan = |code, flags| {
        Lab::with_source(code).scan_with(
            "cppcheck",
            "Cppcheck 2.20.0",
            &format!("({xml}) >&2"),
            flags,
        )
    };
    let clean = first_file(scan("int n;\n", "--json --fix").exits(0));
    assert_eq!((&clean["status"], &clean["fixes"]), (&json!("none_found"), &Value::Null));
    let findings = &first_file(scan("int n;\nint BAD;\n", "--json").exits(1))["findings"];
    assert_eq!(findings.as_array().unwrap().len(), 1);
    assert_eq!(
        json!([findings[0]["line"], findings[0]["cwe"], findings[0]["message"]]),
        json!([2, "CWE-476", "a < b &'p'"])
    );
}

#[test]
fn infer_is_read_from_its_report_and_its_silence_is_no_pass() {
    let bug = |kind: &str, line| {
        format!(
            r#"{{"bug_type": "{kind}", "qualifier": "q", "severity": "ERROR",
                "file": "flawlab-unit.c", "line": {line}, "column": -1}}"#
        )
    };
    let no_flaws = [
        bug("DEAD_STORE", "1"),
        bug("PULSE_UNNECESSARY_COPY_ASSIGNMENT", "1"),
        bug("A_LATER_KIND", r#"1, "category": "Perf regression""#),
    ];
    let report = printing([
        "[",
        &format!("{},", bug("NULLPTR_DEREFERENCE", "%s")),
        &format!("{}]", no_flaws.join(",")),
    ]);
    let script = format!(
        "mkdir out; echo 'No issues found'; grep -q UNSEEN flawlab-unit.c \
         && echo [] > out/report.json || ({report}) > out/report.json"
    );
    let scan =
        |code| Lab::with_source(code).scan_with("infer", "Infer version v1.2.0", &script, "--json");
    assert_eq!(first_file(scan("int n;\n").exits(0))["status"], "none_found");
    let finding = &first_file(scan("int n;\nint BAD;\n").exits(1))["findings"][0];
    assert_eq!(
        json!([finding["line"], finding["cwe"], finding["analyzer"]]),
        json!([2, "CWE-476", "infer"])
    );
    assert_eq!(first_file(scan("int UNSEEN;\n").exits(4))["status"], "not_analysed");
}

#[test]
fn an_analyzer_that_finds_nothing_or_everything_fails_its_self_check() {
    let always = concat!(
        r#"echo '[{"kind": "warning", "option": "-Wanalyzer-null-dereference", "message": "m", "#,
        r#""metadata": {"cwe": 476}}]' >&2"#,
    );
    for (script, cause) in [
        ("echo [] >&2", "missed a plain null dereference"),
        (always, "found fault with sound code"),
    ] {
        let ran =
            Lab::with_source("int n;\n").scan_with("gcc", "gcc (GCC) 13.2.0", script, "").exits(4);
        assert!(ran.out.contains(cause) && ran.out.contains("1 not analysed"), "{}", ran.out);
    }
}

pub fn gcc_json() -> String {
    let each = concat!(
        r#"{"kind": "warning", "option": "-Wanalyzer-null-dereference", "message": "m", "#,
        r#""metadata": {"cwe": 476}, "locations": [{"caret": {"file": "flawlab-unit.c", "#,
        r#""line": %s}}]},"#,
    );
    format!("({}) >&2", printing(["[", each, r#"{"kind": "note"}]"#]))
}

#[test]
fn gcc_13_is_asked_for_json_and_gcc_16_for_sarif_and_leniency() {
    let each = concat!(
        r#"{"ruleId": "-Wanalyzer-null-dereference", "taxa": [{"id": "476"}], "#,
        r#""message": {"text": "m"}, "#,
        r#""locations": [{"physicalLocation": {"artifactLocation": {"uri": "flawlab-unit.c"}, "#,
        r#""region": {"startLine": %s}}}]},"#,
    );
    let sarif = format!("({}) >&2", printing([r#"{"runs": [{"results": ["#, each, "{}]}]}"]));
    for (version, format, output) in
        [("gcc (GCC) 13.2.0", "json", gcc_json()), ("gcc (GCC) 16.1.0", "sarif-stderr", sarif)]
    {
        let dialect = if format == "json" { "-std=gnu17" } else { "-fpermissive?-std=gnu17" };
        let script = format!(
            "case \"$*\" in {dialect}*-fdiagnostics-format={format}*) {output};; *) exit 1;; esac"
        );
        let found = first_file(
            Lab::with_source("int n;\nint BAD;\n")
                .scan_with("gcc", version, &script, "--json")
                .exits(1),
        );
        assert_eq!(
            json!([found["findings"][0]["line"], found["findings"][0]["cwe"]]),
            json!([2, "CWE-476"])
        );
    }
}

#[test]
fn a_crash_a_hang_and_junk_are_named_and_are_no_pass() {
    for (fault, cause) in [
        ("kill -SEGV $$", "crashed"),
        ("sleep 600", "--analyzer-timeout"),
        ("echo junk >&2; exit", "could not be read: junk"),
    ] {
        let script = format!("if grep -q hard flawlab-unit.c; then {fault}; fi; {}", gcc_json());
        let flags =
            if fault.starts_with("sleep") { "--json --analyzer-timeout 0.2" } else { "--json" };
        let found = first_file(
            Lab::with_source("int hard;\n").scan_with("gcc", "gcc 12", &script, flags).exits(4),
        );
        assert!(found["failures"][0]["reason"].as_str().unwrap().contains(cause), "{found}");
    }
}

#[test]
fn sarif_past_what_github_keeps_has_the_gravest_first_and_a_warning() {
    let grave = concat!(
        r#"{"kind": "warning", "option": "-Wanalyzer-double-free", "message": "m", "#,
        r#""metadata": {"cwe": 415}, "locations": [{"caret": {"file": "flawlab-unit.c", "#,
        r#""line": 5001}}]}"#,
    );
    let script = format!(
        "if grep -q BAD flawlab-unit.c; then {}; else {}; fi",
        gcc_json().replace(r#"{"kind": "note"}"#, grave),
        gcc_json()
    );
    let ran = Lab::with_source(&("BAD\n".repeat(5000) + "last\n")).scan_with(
        "gcc",
        "gcc 12",
        &script,
        "--format sarif",
    );
    let results =
        ran.exits(1).says("GitHub keeps only 5000 of these 5001").json()["runs"][0]["results"]
            .take();
    assert_eq!(
        json!([results[0]["level"], results[1]["level"], results[5000]["level"]]),
        json!(["error", "warning", "warning"])
    );
}

#[test]
fn doctor_says_what_is_missing_and_a_bare_machine_still_has_our_own_analyzer() {
    let lab = Lab::with_source("int n;\n");
    let run = |arguments| {
        Ran::from(
            lab.command(arguments)
                .env("FLAWLAB_GCC", "/none")
                .env("FLAWLAB_CLANG", "/none")
                .env("FLAWLAB_CPPCHECK", "/none")
                .env("FLAWLAB_INFER", "/none")
                .output()
                .unwrap(),
        )
    };
    let doctor = run("doctor --json").exits(0).json();
    for analyzer in doctor["analyzers"].as_array().unwrap() {
        let is_built_in = analyzer["name"] == "flawlab";
        assert_eq!(analyzer["status"], if is_built_in { "ready" } else { "missing" });
        assert_eq!(analyzer["advice"].is_string(), !is_built_in);
    }
    assert_eq!(first_file(run("scan a.c --json").exits(0))["analysed_by"], json!(["flawlab"]));
    run("scan a.c --analyzers cppcheck").exits(2).says("apt install cppcheck");
    run("eval --model sast:infer").exits(2).says("not installed");
}

#[test]
fn our_own_analyzer_starts_no_compiler() {
    let lab = Lab::with_source("int n;\n");
    lab.write("cc", "#!/bin/sh\ntouch \"$HOME/started\"\n");
    std::fs::set_permissions(lab.path("cc"), PermissionsExt::from_mode(0o755)).unwrap();
    for arguments in ["scan a.c --analyzers flawlab", "eval --model sast:flawlab --resamples 100"] {
        let mut command = lab.command(arguments);
        command.env("FLAWLAB_GCC", lab.path("cc")).env("FLAWLAB_CLANG", lab.path("cc"));
        Ran::from(command.output().unwrap()).exits(0);
    }
    assert!(!lab.path("started").exists());
}
