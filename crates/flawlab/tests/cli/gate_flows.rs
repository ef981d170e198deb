//! Telling flaws apart that share a line or a sink, and knowing them again after an edit.

use serde_json::Value;

use crate::gate::{FLAW, NONE, OWN_ONLY, assert_new, flawed};
use crate::history::History;
use crate::lab::*;

/// Its second line runs a command, which its last line takes from the environment.
pub const WRAPPER: &str = "#include <stdlib.h>\n\
    static void run(const char *command) { system(command); }\n\
    void admin(void) { run(getenv(\"ADMIN\")); }\n";

/// Adds a third line with another caller, above the old one.
pub fn with_new_caller(text: &str) -> String {
    text.replace("void admin", "void web(void) { run(getenv(\"QUERY_STRING\")); }\nvoid admin")
}

pub fn with_comment(text: &str) -> String {
    text.replace("system(command); }", "system(command); /* flawlab: ignore CWE-78 ours */ }")
}

fn accept(lab: &Lab, files: &[(&str, &str)]) {
    History::new(lab, "repo").commit(files);
    lab.in_repo("scan . --write-baseline old.json").exits(0);
}

/// One value of each finding in the first file.
fn values(lab: &Lab, arguments: &str, pointer: &str) -> Vec<Value> {
    let report = lab.in_repo(&format!("scan . {arguments} --json")).json();
    let findings = report["files"][0]["findings"].as_array().unwrap().iter();
    findings.map(|finding| finding.pointer(pointer).unwrap().clone()).collect()
}

#[test]
#[ignore = "needs git"]
fn a_new_source_into_an_old_sink_is_new() {
    let lab = Lab::new();
    accept(&lab, &[OWN_ONLY, ("a.c", WRAPPER)]);
    let old = values(&lab, "", "/fingerprint");
    lab.write("repo/a.c", with_new_caller(WRAPPER));
    for flags in ["--since HEAD", "--baseline old.json"] {
        assert_eq!(values(&lab, flags, "/trace/0/line"), [3], "{flags}");
    }
    let both = values(&lab, "", "/fingerprint");
    assert!(both[0] != old[0] && both[1] == old[0], "{both:?}");
}

#[test]
#[ignore = "needs git"]
fn a_source_stays_old_until_it_reads_something_else() {
    let lab = Lab::new();
    accept(&lab, &[OWN_ONLY, ("a.c", WRAPPER)]);
    for text in [
        WRAPPER.replace("admin", "renamed"),
        WRAPPER.replace("run(getenv(\"ADMIN\"));", "char *c = getenv(\n\"ADMIN\");\nrun(c);"),
    ] {
        lab.write("repo/a.c", text);
        assert_new(&lab, &[]);
    }
    lab.write("repo/a.c", WRAPPER.replace("ADMIN", "QUERY_STRING"));
    assert_new(&lab, &["a.c:2"]);
}

#[test]
#[ignore = "needs git"]
fn a_comment_keeps_to_the_source_that_it_silenced() {
    let lab = Lab::new();
    accept(&lab, &[OWN_ONLY, ("a.c", &with_comment(WRAPPER))]);
    lab.write("repo/a.c", with_new_caller(&with_comment(WRAPPER)));
    assert_eq!(lab.places("."), ["a.c:2"]);
    assert_eq!(values(&lab, "--since HEAD", "/trace/0/line"), [3]);
}

#[test]
#[ignore = "needs git"]
fn a_second_flaw_on_a_line_is_new() {
    let lab = Lab::new();
    accept(&lab, &[OWN_ONLY, ("a.c", &flawed("run"))]);
    let other = FLAW.replace("CMD", "QUERY_STRING");
    for line in [format!("{other} {FLAW}"), format!("{} || {FLAW}", other.replace(';', ""))] {
        lab.write("repo/a.c", flawed("run").replace(FLAW, &line));
        assert_new(&lab, &["a.c:4"]);
        assert_eq!(values(&lab, "--since HEAD", "/column"), [5]);
    }
}

#[test]
#[ignore = "needs git, gcc, clang and Cppcheck"]
fn analyzers_agree_on_a_flaw_whether_or_not_they_trace_it() {
    let lab = Lab::with_analyzers();
    let text = "#include <stdio.h>\n#include <stdlib.h>\nvoid run(void) {\n    char line[64];\n    \
                if (!fgets(line, 64, stdin)) return;\n    system(line);\n    \
                char name[] = \"/tmp/aXXXXXX\";\n    fclose(fopen(mktemp(name), \"w\"));\n}\n";
    lab.write("repo/a.c", text);
    let cwes = values(&lab, "", "/cwe");
    let count = |cwe: &str| cwes.iter().filter(|it| *it == cwe).count();
    assert_eq!(["CWE-78", "CWE-377", "CWE-477"].map(count), [1, 1, 0], "{cwes:?}");
    for (writer, reader) in [("clang", "flawlab"), ("flawlab", "clang")] {
        lab.in_repo(&format!("scan . --analyzers {writer} --write-baseline old.json")).exits(0);
        let left = values(&lab, &format!("--analyzers {reader} --baseline old.json"), "/cwe");
        assert!(!left.contains(&"CWE-78".into()), "{writer}: {left:?}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_variable_may_be_renamed_while_its_function_is_edited() {
    let lab = Lab::new();
    let text = "#include <stdlib.h>\nvoid run(void) {\n    char *one = getenv(\"A\");\n    \
                char *two = getenv(\"A\");\n    system(one);\n    end();\n}\n";
    accept(&lab, &[OWN_ONLY, ("a.c", text)]);
    lab.write("repo/a.c", text.replace("one", "command").replace("end();", "other(); end();"));
    assert_new(&lab, &[]);
    lab.write("repo/a.c", text.replace("system(one)", "system(two)"));
    assert_new(&lab, &["a.c:5"]);
}

#[test]
#[ignore = "needs git, Ruff and Bandit"]
fn python_may_be_reformatted_and_gain_a_second_flaw_on_a_line() {
    let lab = Lab::with_python_analyzers();
    let text = "def find(db, a):\n    db.execute(\n        f'SELECT * FROM t '\n        \
                f'WHERE a={a}'\n    )\n    return eval(a)\n";
    accept(&lab, &[("a.py", text)]);
    assert_eq!(lab.places("."), ["a.py:3", "a.py:6"]);
    let text =
        "def find(db, a):\n    db.execute(f\"SELECT * FROM t WHERE a={a}\")\n    return eval(a)\n";
    lab.write("repo/a.py", text);
    assert_eq!(lab.places(". --since HEAD"), NONE);
    lab.write("repo/a.py", text.replace("eval(a)", "eval(a) + eval(input())"));
    assert_new(&lab, &["a.py:3"]);
    assert_eq!(values(&lab, "--since HEAD", "/column"), [22]);
}
