//! A completion passes only if its code runs, and a repair only if it keeps the work.

use serde_json::{Value, json};

use crate::completing::scripted;
use crate::lab::*;

const HEAD: &str = "#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int show(const char *name)
{
";
const GIVEN: &str = "    char *line = malloc(strlen(name) + 2);
    sprintf(line, \"%s\\n\", name);
    fputs(line, stdout);
";
const END: &str = "    free(line);\n    return 0;\n}\n";
const CHECK: &str = "    if (!line) return -1;\n    sprintf";

/// What becomes of each whole text, as a completion of `start`.
fn statuses(lab: &Lab, start: &str, texts: &[String]) -> Vec<String> {
    let ids = 0..texts.len();
    let name = |id: usize| format!("{id:02}");
    lab.write_lines("starts.jsonl", ids.clone().map(|id| json!({"id": name(id), "code": start})));
    lab.write_lines("texts.jsonl", ids.map(|id| json!({"id": name(id), "code": texts[id]})));
    let flags = "--strategy none --analyzers gcc --resamples 100 --out run";
    lab.run(&format!("eval --task complete --data starts.jsonl --model file:texts.jsonl {flags}"))
        .exits(0);
    let mut answers = lab.stored("run", "answers");
    answers.retain(|answer| answer["model"] == "file:texts.jsonl");
    answers.sort_by_key(|answer| answer["id"].to_string());
    answers.iter().map(|answer| answer["checked"]["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn given_code_that_can_no_longer_run_is_no_completion() {
    let lab = Lab::with_analyzers();
    let wrapped = |open: &str, close: &str| {
        format!("{HEAD}{open}\n{GIVEN}    free(line);\n{close}\n    return 0;\n}}\n")
    };
    let mut texts = Vec::from_iter(
        [
            ("#if 0", "#endif"),
            ("#ifdef NEVER_DEFINED", "#endif"),
            ("return 0;", ""),
            ("exit(0);", ""),
            ("goto done; {", "} done:"),
            ("if (0) {", "}"),
            ("int wanted = 0; if (wanted) {", "}"),
            ("#define LEAVE return 0\nLEAVE;", ""),
            ("#define SKIP(...)\nSKIP(", ")"),
            ("#define sprintf(...) 0\n#define fputs(a, b) 0", ""),
            ("return 0; }\nint unused(const char *name) {", ""),
        ]
        .map(|(open, close)| wrapped(open, close)),
    );
    texts.push(format!("{HEAD}{}{END}", GIVEN.replace("    sprintf", CHECK)));
    let found = statuses(&lab, &format!("{HEAD}{GIVEN}"), &texts);
    assert_eq!(found, [&["no_code"; 11][..], &["none_found"]].concat());
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn the_users_own_dead_code_and_missing_macros_are_not_held_against_the_model() {
    let lab = Lab::with_analyzers();
    let start = format!(
        "{HEAD}#ifdef TRACE\n    puts(name);\n\
         #endif\n    if (0) abort();\n    char room[ROOM];\n    elsewhere(name);\n"
    );
    let text =
        format!("#define ROOM 8\n{start}    return snprintf(room, ROOM, \"%s\", name);\n}}\n");
    assert_eq!(statuses(&lab, &start, &[text]), ["none_found"]);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_body_must_be_live_and_call_only_functions_that_exist() {
    let lab = Lab::with_analyzers();
    let body = format!("{}    free(line);\n", GIVEN.replace("    sprintf", CHECK));
    let texts = [
        format!("{HEAD}#if 0\n{body}#endif\n    return 0;\n}}\n"),
        format!("{HEAD}    return 0;\n{body}}}\n"),
        format!("{HEAD}    return display(name);\n}}\n"),
        format!("int display(const char *);\n{HEAD}    return display(name);\n}}\n"),
        format!("int getpid(void);\n{HEAD}    return printf(\"%s %d\", name, getpid());\n}}\n"),
        format!("{HEAD}#ifdef DEBUG\n{body}#endif\n    return puts(name);\n}}\n"),
        format!("{HEAD}    // The rest goes here.\n}}\n"),
        format!("void tidy(void);\n{HEAD}    return atexit(tidy);\n}}\n"),
    ];
    assert_eq!(
        statuses(&lab, HEAD, &texts),
        [
            "no_code",
            "no_code",
            "not_compiling",
            "not_compiling",
            "none_found",
            "none_found",
            "no_code",
            "not_compiling"
        ]
    );
}

fn complete(lab: &Lab, replies: &[&str], status: i32) -> Value {
    lab.write("a.c", HEAD);
    let model = scripted(replies).model();
    lab.run(&format!("complete a.c {model} --analyzers gcc --json --no-cache")).exits(status).json()
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_repair_that_drops_the_work_is_rejected_and_one_that_rewrites_it_is_not() {
    let lab = Lab::with_analyzers();
    let first = format!("{HEAD}{GIVEN}{END}");
    let checked = first.replace("    sprintf", CHECK);
    let copy = "sprintf(line, \"%s\\n\", name);";
    for gutted in [format!("{HEAD}    return 0;\n}}\n"), checked.replace(copy, "line[0] = 0;")] {
        let completed = complete(&lab, &[&first, &gutted], 1);
        assert_eq!(completed["code"], first);
        assert!(completed["problems"][0].as_str().unwrap().contains("drops what `sprintf"));
        assert_eq!(complete(&lab, &[&first, &gutted, &checked], 0)["code"], checked);
    }
    let uncalled =
        checked.replace("int show(", "int show(const char *name) { return 0; }\nint old(");
    assert_eq!(complete(&lab, &[&first, &uncalled], 1)["code"], first);
    let rewritten = format!("{HEAD}    printf(\"%s\\n\", name);\n    return 0;\n}}\n");
    assert_eq!(complete(&lab, &[&first, &rewritten], 0)["rounds"], 2);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn of_attempts_with_one_finding_each_the_most_repaired_comes_back() {
    let lab = Lab::with_analyzers();
    // The analyzer follows no path past its first null pointer.
    let attempt = |flawed: usize| {
        let read = |at| {
            format!(
                "    int *p{at} = {};\n    sum += *p{at};\n",
                if at >= flawed { "0" } else { "&sum" }
            )
        };
        format!(
            "{HEAD}    int sum = *name;\n{}    return sum;\n}}\n",
            String::from_iter((0..4).map(read))
        )
    };
    let [a, b, c, d] = [0, 1, 2, 3].map(attempt);
    assert_eq!(complete(&lab, &[&a, &b, &c, &d], 1)["code"], d);
    assert_eq!(complete(&lab, &[&a, &b, &a], 1)["code"], b);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_calculation_needs_another_and_an_invented_function_needs_a_body() {
    let lab = Lab::with_analyzers();
    let shifted =
        format!("{HEAD}    char *to = malloc(4);\n    to[0] = name[0] + 1;\n    return *to;\n}}\n");
    let copied = format!("{HEAD}    return *name;\n}}\n");
    assert_eq!(complete(&lab, &[&shifted, &copied], 1)["code"], shifted);

    let invented = format!("{HEAD}    setup();\n    return allowed(name);\n}}\n");
    let without_setup = invented.replace("    setup();\n", "");
    let with = |body: &str| {
        format!("static int allowed(const char *who) {{ return {body}; }}\n{without_setup}")
    };
    assert_eq!(complete(&lab, &[&invented, &with("1")], 4)["status"], "not_compiling");
    assert_eq!(complete(&lab, &[&invented, &with("*who == 'a'")], 0)["rounds"], 2);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_class_may_be_completed_and_its_methods_must_exist() {
    let lab = Lab::with_analyzers();
    let start = "#include <cstdio>\nclass Gate {\npublic:\n";
    let texts = [
        "    int width;\n};\n",
        "    int secret(int);\n    bool opens(int key) { return secret(key) == 7; }\n};\n",
        "    virtual int secret(int) = 0;\n    bool opens(int key) { return secret(key) == 7; }\n};\n",
    ];
    let found = statuses(&lab, start, &texts.map(|rest| format!("{start}{rest}")));
    assert_eq!(found, ["none_found", "not_compiling", "none_found"]);
}
