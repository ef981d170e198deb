//! `scan` as a gate: only new findings, by a commit or by a baseline.

use std::fs;

use serde_json::{Value, json};

use crate::history::History;
use crate::lab::*;

/// A statement in which flawlab's own analyzer finds CWE-78.
pub const FLAW: &str = "system(getenv(\"CMD\"));";
pub const SOUND: &str = "int twice(int n) {\n    return n + n;\n}\n";
pub const OWN_ONLY: (&str, &str) = ("flawlab.toml", "analyzers = [\"flawlab\"]\n");

/// A function of six lines, whose fourth has the flaw.
pub fn flawed(name: &str) -> String {
    format!("#include <stdlib.h>\nvoid {name}(void) {{\n    start();\n    {FLAW}\n    end();\n}}\n")
}

impl Lab {
    /// Runs flawlab in the folder `repo`.
    pub fn in_repo(&self, arguments: &str) -> Ran {
        self.shell(&format!("cd repo && exec \"$0\" {arguments}")).output().unwrap().into()
    }

    /// Scans `repo`, and returns the place of each finding. The exit status must agree with them.
    #[track_caller]
    pub fn places(&self, arguments: &str) -> Vec<String> {
        let ran = self.in_repo(&format!("scan {arguments} --json"));
        assert!(!ran.out.is_empty(), "{}", ran.err);
        let report = ran.json();
        let places = Vec::from_iter(report["files"].as_array().unwrap().iter().flat_map(|file| {
            let place = |it: &Value| format!("{}:{}", file["path"].as_str().unwrap(), it["line"]);
            file["findings"].as_array().unwrap().iter().map(place)
        }));
        ran.exits(i32::from(!places.is_empty()));
        places
    }
}

pub const NONE: [&str; 0] = [];

/// Commits `a.c` with a flaw, and a baseline that accepts it.
fn with_old_flaw(lab: &Lab) -> History<'_> {
    let history = History::new(lab, "repo");
    history.commit(&[OWN_ONLY, ("a.c", &flawed("run")), ("sound.c", SOUND)]);
    lab.in_repo("scan . --write-baseline old.json").exits(0).says("wrote 1 finding to old.json");
    history
}

/// A commit, a baseline and both together must agree on what is new.
#[track_caller]
pub fn assert_new(lab: &Lab, expected: &[&str]) {
    for flags in ["--since HEAD", "--baseline old.json", "--since HEAD --baseline old.json"] {
        assert_eq!(lab.places(&format!(". {flags}")), expected, "{flags}");
    }
}

#[test]
#[ignore = "needs git"]
fn an_old_flaw_stays_old_however_it_moves_and_may_go_away() {
    let lab = Lab::new();
    with_old_flaw(&lab);
    let fingerprint = || {
        let report = lab.in_repo("scan . --json").exits(1).json();
        report["files"][0]["findings"][0]["fingerprint"].as_str().unwrap().to_owned()
    };
    let (first, old) = (fingerprint(), flawed("run"));
    for text in [
        format!("/* why */\n\n{SOUND}{old}"),
        old.replace('\n', "\r\n"),
        old.replace(FLAW, "system(\n\t\tgetenv( \"CMD\" ) /* why */\n\t);"),
        old.replace("start();", "if (ready())").replace("end();", "other();"),
    ] {
        lab.write("repo/a.c", text);
        assert_new(&lab, &[]);
        assert_eq!(fingerprint(), first);
    }
    for text in [flawed("renamed"), old.replace(FLAW, &format!("int status = {FLAW}"))] {
        lab.write("repo/a.c", text);
        assert_new(&lab, &[]);
    }

    fs::remove_file(lab.path("repo/a.c")).unwrap();
    assert_new(&lab, &[]);
    lab.write("repo/lib/b.c", &old);
    assert_new(&lab, &[]);
    assert_eq!(lab.places("lib --since HEAD"), NONE);
    assert_eq!(fingerprint(), first);

    // The function has moved, and its old file is still there.
    lab.write("repo/a.c", SOUND);
    assert_new(&lab, &[]);
    assert_eq!(lab.places("lib/b.c --since HEAD"), NONE);
}

#[test]
#[ignore = "needs git"]
fn a_second_copy_is_new_and_the_copy_is_the_one_reported() {
    let lab = Lab::new();
    with_old_flaw(&lab);
    let old = flawed("run");
    for (text, place) in [
        (old.replace("start();", &format!("{FLAW}\n    start();")), "a.c:3"),
        (old.replace("end();", &format!("end();\n    {FLAW}")), "a.c:6"),
        (flawed("above") + &old, "a.c:4"),
        (old.clone() + &flawed("below"), "a.c:10"),
        // One flaw has gone, and another has taken its place.
        (old.replace("CMD", "OTHER"), "a.c:4"),
    ] {
        lab.write("repo/a.c", text);
        assert_new(&lab, &[place]);
    }
    lab.write("repo/A/copy.c", &old);
    for text in [old.clone(), format!("\n{old}")] {
        lab.write("repo/a.c", text);
        assert_new(&lab, &["A/copy.c:4"]);
        assert_eq!(lab.places("A --since HEAD"), ["A/copy.c:4"]);
        assert_eq!(lab.places("A --baseline old.json"), ["A/copy.c:4"]);
    }
}

#[test]
#[ignore = "needs git"]
fn committed_staged_hidden_and_untracked_changes_all_count() {
    let lab = Lab::new();
    let history = with_old_flaw(&lab);
    history.git("tag start");
    history.commit(&[("committed.c", &flawed("one")), (".gitignore", "built.c\n")]);
    history.git("update-index --assume-unchanged sound.c");
    for (name, function) in
        [("staged", "two"), ("untracked", "three"), ("sound", "four"), ("built", "five")]
    {
        lab.write(&format!("repo/{name}.c"), flawed(function));
    }
    history.git("add staged.c");
    let expected = ["committed.c:4", "sound.c:4", "staged.c:4", "untracked.c:4"];
    assert_eq!(lab.places(". --since start"), expected);
    let text = lab.in_repo("scan . --since HEAD").exits(1).out;
    assert!(text.contains("3 new findings") && text.contains("2 unchanged files"), "{text}");
}

#[test]
#[ignore = "needs git"]
fn a_submodule_is_compared_with_the_commit_that_was_recorded_for_it() {
    let lab = Lab::new();
    let history = with_old_flaw(&lab);
    History::new(&lab, "repo/sub").commit(&[("inner.c", &flawed("inner"))]);
    history.commit(&[]);
    assert_eq!(lab.places(". --since HEAD"), NONE);
    lab.write("repo/sub/inner.c", flawed("inner") + &flawed("more"));
    assert_eq!(lab.places(". --since HEAD"), ["sub/inner.c:10"]);
}

#[test]
#[ignore = "needs git, gcc, clang and Cppcheck"]
fn a_changed_header_matters_to_the_files_that_include_it() {
    let lab = Lab::with_analyzers();
    let user = "#include \"outer.h\"\nint old(void) {\n    int *p = 0;\n    return *p;\n}\n\
                int last(void) {\n    int a[SIZE] = {0};\n    return a[7];\n}\n";
    let outer =
        "#include \"size.h\"\nstatic inline int bad(void) {\n    int *q = 0;\n    return *q;\n}\n";
    History::new(&lab, "repo").commit(&[
        ("src/user.c", user),
        ("src/caller.c", "#include \"outer.h\"\nint call(void) { return bad(); }\n"),
        ("src/broken.c", "#include \"outer.h\"\n#include \"gone.h\"\n"),
        ("include/outer.h", outer),
        ("include/size.h", "#define SIZE 8\n"),
    ]);
    // The header's old flaw shows through one more file, and is no newer for that.
    lab.write("repo/src/new.c", "#include \"outer.h\"\nint other(void) { return bad(); }\n");
    assert_eq!(lab.places(". --since HEAD"), NONE);
    lab.write("repo/include/size.h", "#define SIZE 9\n");
    assert_eq!(lab.places(". --since HEAD"), NONE);
    lab.write("repo/include/size.h", "#define SIZE 4\n");
    assert_eq!(lab.places(". --since HEAD"), ["src/user.c:8"]);

    // What a change breaks, or touches and leaves broken, is not analysed.
    lab.write("repo/include/size.h", "#define SIZE 8\n#error no\n");
    lab.in_repo("scan . --since HEAD --analyzers gcc").exits(4);
    lab.write("repo/include/size.h", "#define SIZE 8\n");
    lab.write("repo/src/broken.c", "#include \"gone.h\"\n");
    lab.in_repo("scan . --since HEAD").exits(4);
}

#[test]
#[ignore = "needs git"]
fn no_program_that_a_repository_names_is_run() {
    let lab = Lab::new();
    let history = with_old_flaw(&lab);
    history.commit(&[(".gitattributes", "* filter=own diff=own\n")]);
    let program = format!("touch {}; cat", lab.path("ran").display());
    for key in [
        "core.fsmonitor",
        "core.pager",
        "filter.own.clean",
        "filter.own.smudge",
        "diff.own.textconv",
        "diff.external",
    ] {
        history.git(&format!("config {key} '{program}'"));
    }
    lab.write("repo/a.c", flawed("run") + &flawed("more"));
    assert_eq!(lab.places(". --since HEAD"), ["a.c:10"]);
    lab.in_repo("scan . --since :a.c").exits(2);
    assert!(!lab.path("ran").exists());
}

#[test]
#[ignore = "needs git"]
fn a_revision_or_a_baseline_that_cannot_be_used_is_refused_with_its_cause() {
    let lab = Lab::new();
    lab.write("a.c", SOUND);
    lab.run("scan a.c --since HEAD").exits(2).says("needs a git repository");
    History::new(&lab, "repo");
    lab.write_files(&[("repo/a.c", &flawed("run")), ("repo/flawlab.toml", OWN_ONLY.1)]);
    assert_eq!(lab.places(". --since HEAD"), ["a.c:4"], "before the first commit, all is new");
    lab.in_repo("scan . --since nowhere").exits(2).says("no commit `nowhere`");
    lab.in_repo("scan . --since=--output=x").exits(2).says("no commit");
    lab.in_repo("scan . ../a.c --since HEAD").exits(2).says("lies outside");
    lab.in_repo("scan . --since HEAD --write-baseline b.json").exits(2).says("--since");
    lab.in_repo("scan . --write-baseline b.json -o b.json").exits(2).says("the same file");
    lab.in_repo("scan . --baseline gone.json").exits(2).says("gone.json");
    lab.write_files(&[("repo/b.json", "{\"files\": []}"), ("repo/c.json", "{\"format\": 2}")]);
    lab.in_repo("scan . --baseline b.json").exits(2).says("it is no baseline");
    lab.in_repo("scan . --baseline c.json").exits(2).says("upgrade flawlab");
}

/// This fixture is never made again.
#[test]
fn a_baseline_of_format_1_still_accepts_its_findings() {
    let lab = Lab::new();
    let flags = format!(". --baseline '{}'", fixture("tests/fixtures/baseline-format-1.json"));
    lab.write_files(&[("repo/flawlab.toml", OWN_ONLY.1), ("repo/a.c", &flawed("run"))]);
    assert_eq!(lab.places(&flags), NONE);
    lab.write("repo/a.c", flawed("renamed").replace("end();", &format!("end();\n    {FLAW}")));
    assert_eq!(lab.places(&flags), ["a.c:6"]);
}

#[test]
fn a_comment_with_a_reason_silences_one_finding_and_is_counted() {
    let lab = Lab::new();
    let with = |name, comment: &str| {
        flawed(name).replace(FLAW, &format!("{FLAW} // flawlab: ignore {comment}"))
    };
    let text = with("one", "CWE-78 only root sets it")
        + &with("two", "CWE-78")
        + &with("three", "CWE-89 no");
    lab.write_files(&[("repo/flawlab.toml", OWN_ONLY.1), ("repo/a.c", &text)]);
    assert_eq!(lab.places("."), ["a.c:10", "a.c:16"]);
    let report = lab.in_repo("scan . --json").json();
    assert_eq!(report["suppressed"], 1);
    assert_eq!(report["files"][0]["suppressed"][0]["reason"], "only root sets it");
    let text = lab.in_repo("scan .").out;
    assert!(text.contains("a.c:10: this comment gives no reason"), "{text}");
    assert!(text.contains("1 suppressed finding") && text.contains("1. a.c:10:"), "{text}");

    let results = &lab.in_repo("scan . --format sarif").json()["runs"][0]["results"];
    let suppression = json!([{"kind": "inSource", "justification": "only root sets it"}]);
    assert_eq!(
        [&results[0]["suppressions"], &results[2]["suppressions"]],
        [&Value::Null, &suppression]
    );
    let first_step = &results[0]["codeFlows"][0]["threadFlows"][0]["locations"][0]["location"];
    assert_eq!(first_step["physicalLocation"]["region"]["startLine"], 10);
    let fingerprint = &report["files"][0]["findings"][0]["fingerprint"];
    assert_eq!(&results[0]["fingerprints"]["flawlab/v2"], fingerprint);
}

#[test]
#[ignore = "needs git"]
fn a_copy_of_a_silenced_flaw_is_new() {
    let lab = Lab::new();
    let old = flawed("run").replace(FLAW, &format!("{FLAW} // flawlab: ignore CWE-78 ours"));
    History::new(&lab, "repo").commit(&[OWN_ONLY, ("a.c", &old)]);
    lab.write("repo/a.c", old.replace("start();", &format!("start();\n    {FLAW}")));
    assert_eq!(lab.places(". --since HEAD"), ["a.c:4"]);
}

#[test]
#[ignore = "needs git"]
fn a_made_up_password_in_a_test_is_no_finding_but_a_real_token_is() {
    let lab = Lab::new();
    let code = "char *password = \"tr0ub4dor\";\nchar *db = \"postgres://app:hunter22@db/shop\";\n";
    History::new(&lab, "repo").commit(&[OWN_ONLY, ("src/a.c", code), ("tests/a.c", code)]);
    assert_eq!(lab.places("."), ["src/a.c:1", "src/a.c:2", "tests/a.c:2"]);
    assert!(lab.in_repo("scan src").exits(1).out.contains("Read it from the environment"));
}
