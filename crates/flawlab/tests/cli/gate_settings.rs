//! `flawlab.toml`, excluded files, the cache of analyses, and a machine with no analyzers.

use std::fs;

use serde_json::json;

use crate::gate::{NONE, OWN_ONLY, SOUND, flawed};
use crate::lab::*;
use crate::scanning::statuses;

fn with_settings(lab: &Lab, settings: &str) {
    lab.write("repo/flawlab.toml", format!("{}{settings}\n", OWN_ONLY.1));
}

#[test]
fn patterns_and_a_baseline_come_from_flags_and_from_the_nearest_settings() {
    let lab = Lab::new();
    for name in ["src/a.c", "src/a_test.c", "src/inline.h", "vendor/deep/b.c"] {
        lab.write(&format!("repo/{name}"), flawed("run"));
    }
    with_settings(&lab, "exclude = [\"vendor/\"]");
    assert_eq!(lab.places(". --exclude '*_test.c'"), ["src/a.c:4", "src/inline.h:4"]);
    assert_eq!(lab.places(". --exclude './src/*.c'"), ["src/inline.h:4"]);
    lab.in_repo("scan vendor/deep/b.c").exits(0).says("skipped vendor/deep/b.c: it matches");
    lab.run("scan repo --exclude 'src/**'").exits(0);
    lab.in_repo("scan . --exclude 'a[.c'").exits(2).says("--exclude");

    with_settings(&lab, "baseline = \"old.json\"");
    lab.in_repo("scan .").exits(2).says("old.json");
    lab.in_repo("scan . --write-baseline old.json").exits(0);
    assert_eq!(lab.places("."), NONE);
    lab.run("scan repo/src").exits(0);
}

#[test]
fn settings_that_cannot_be_honoured_are_refused() {
    let lab = Lab::new();
    lab.write("repo/a.c", SOUND);
    std::os::unix::fs::symlink("../data.jsonl", lab.path("repo/link.json")).unwrap();
    for (settings, cause) in [
        ("\nexcludes = []", "flawlab.toml:2: unknown field `excludes`"),
        ("exclude = [", "flawlab.toml:1:"),
        ("output = \"../a\"", "unknown field `output`"),
        ("analyzers = [\"./run\"]", "no analyzer called ./run"),
        ("analyzers = []", "is empty"),
        ("define = [\"@flags\"]", "is no name"),
        ("baseline = \"../b.json\"", "without `..`"),
        ("baseline = \"link.json\"", "a plain file of the project"),
        ("sarif-analyzer = [\"own=touch ran {file}\"]", "may name no program"),
    ] {
        lab.write("repo/flawlab.toml", settings);
        lab.in_repo("scan .").exits(2).says(cause);
    }
}

#[test]
fn the_users_own_settings_may_name_an_analyzer_which_is_never_cached() {
    let lab = Lab::new();
    let log = |results| {
        json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": results}]}).to_string()
    };
    lab.write_files(&[
        ("repo/a.c", SOUND),
        ("repo/flawlab.toml", OWN_ONLY.1),
        (
            ".config/flawlab/flawlab.toml",
            "sarif-analyzer = [\"lint=sh lint.sh log.json {output} {file}\"]",
        ),
        (".config/flawlab/lint.sh", "sed \"s|FILE|$3|\" \"$1\" > \"$2\""),
        (".config/flawlab/log.json", &log(json!([]))),
    ]);
    assert_eq!(lab.places("."), NONE);
    let place = json!({"artifactLocation": {"uri": "FILE"}, "region": {"startLine": 2}});
    let result = json!({"ruleId": "sum", "message": {"text": "a sum"}, "locations": [{"physicalLocation": place}]});
    lab.write(".config/flawlab/log.json", log(json!([result])));
    assert_eq!(lab.places("."), ["a.c:2"]);
    assert_eq!(lab.places(". --analyzers flawlab"), NONE);
}

#[test]
#[ignore = "needs gcc"]
fn an_analysis_is_reused_until_its_text_header_or_flags_change_and_a_failure_never() {
    let lab = Lab::new();
    lab.write_files(&[
        ("repo/flawlab.toml", "analyzers = [\"gcc\"]\ninclude = [\"api\"]\ndefine = [\"N=1\"]\n"),
        ("repo/src/a.c", "#include <value.h>\nint get(void) { return VALUE + N; }\n"),
        ("repo/api/value.h", "#define VALUE 1\n"),
    ]);
    let analyses = |flags: &str, status| {
        let ran = lab.in_repo(&format!("-v scan src {flags}")).exits(status);
        ran.err.contains("-fanalyzer")
    };
    assert!(analyses("--analyzer-timeout 0.001", 4));
    assert!(analyses("", 0) && !analyses("", 0));
    assert!(analyses("--no-cache", 0) && analyses("-DOTHER", 0));
    lab.write("repo/api/value.h", "#define VALUE 2\n");
    assert!(analyses("", 0) && !analyses("", 0));
    for folder in lab.files("cache/analyses", "") {
        for entry in fs::read_dir(folder).unwrap() {
            fs::write(entry.unwrap().path(), "{").unwrap();
        }
    }
    assert!(analyses("", 0));
    lab.write("repo/src/a.c", "#include <value.h>\nint get(void) { return missing; }\n");
    assert!(analyses("", 4) && analyses("", 4));
}

#[test]
fn a_bare_machine_scans_c_and_says_what_did_not_run() {
    let lab = Lab::new();
    lab.write_files(&[("repo/a.c", SOUND), ("repo/tool.py", "print(1)\n")]);
    let bare = |arguments: &str| {
        let line = format!("cd repo && PATH=/nowhere exec \"$0\" scan {arguments}");
        Ran::from(lab.shell(&line).output().unwrap())
    };
    let report = bare(". --json").exits(0).says("skipped tool.py: no analyzer for Python").json();
    assert_eq!(statuses(&report), json!({"a.c": "none_found"}));
    assert_eq!(
        report["not_installed"],
        json!(["bandit", "clang", "cppcheck", "gcc", "infer", "ruff"])
    );
    let text = bare("tool.py").exits(4).out;
    assert!(text.contains("Not installed, and so not run: bandit, ruff."), "{text}");
}

#[test]
fn a_projects_rules_reach_the_analyzer_past_the_cache() {
    let lab = Lab::new();
    lab.write("repo/a.c", "void run(void) {\n    launch(next_request());\n}\n");
    with_settings(&lab, "");
    assert_eq!(lab.places("."), NONE);
    let source = "[[rules.sources]]\nfunctions = [\"next_request\"]\n";
    let sink = "[[rules.sinks]]\nfunctions = [\"launch\"]\nkind = \"command\"\nargument = 1\n";
    with_settings(&lab, &format!("{source}{sink}"));
    assert_eq!(lab.places("."), ["a.c:2"]);
    with_settings(&lab, &sink.replace("argument", "position"));
    lab.in_repo("scan .").exits(2).says("unknown field `position`");
}
