//! What `scan` reads, and what it says of the rest.

use serde_json::{Value, json};

use crate::lab::*;
use crate::scanning::{FLAWED, statuses};

/// It reads past its array unless `CELLS` is over 5.
const GRID: &str = "#ifndef CELLS
#define CELLS 9
#endif
int corner(void) {
    int grid[CELLS] = {0};
    return grid[5];
}
";

fn write_commands(lab: &Lab, commands: &[(&str, &str)]) {
    let entry = |(file, command): &(&str, &str)| json!({"directory": ".", "file": file, "command": command});
    lab.write("compile_commands.json", Value::from_iter(commands.iter().map(entry)).to_string());
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn flags_are_followed_into_response_files_and_lost_ones_withhold_the_pass() {
    let lab = Lab::with_analyzers();
    let commands = [
        ("nested.c", "sccache cc '@my flags/outer.rsp' -c nested.c"),
        ("undone.c", "cc -DCELLS=2 -Wp,-UCELLS -c undone.c"),
        ("twice.c", "cc -DCELLS=8 -c twice.c"),
        ("twice.c", "cc -Xclang -include -Xclang few.h -c twice.c"),
        ("lost.c", "cc @gone.rsp -c lost.c"),
        // If this were passed on, the compilers would read its flags and fail.
        ("smuggled.c", "cc -D@plugin.rsp -c smuggled.c"),
    ];
    for (file, _) in commands {
        lab.write(file, GRID);
    }
    write_commands(&lab, &commands);
    lab.write_files(&[
        ("my flags/outer.rsp", "-O2 @inner.rsp"),
        ("inner.rsp", "-D 'CELLS=(1 + 2)'"),
        ("few.h", "#define CELLS 3\n"),
        ("plugin.rsp", "A -fplugin=./none.so"),
    ]);
    let report = lab.run("scan compile_commands.json --json").exits(1).json();
    let expected = json!({
        "nested.c": "findings", "undone.c": "none_found", "twice.c": "findings",
        "lost.c": "not_analysed", "smuggled.c": "none_found",
    });
    assert_eq!(statuses(&report), expected);
    assert!(lab.run("scan lost.c").exits(4).out.contains("gone.rsp"));
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn branches_and_headers_that_no_command_read_are_named_in_every_format() {
    let lab = Lab::with_analyzers();
    let code = "#include \"util.h\"\nint level(void) {\n#if MODE == 1\n    return 1;\n\
         #elif MODE == 2\n    return 2;\n#else\n    return 3;\n#endif\n}\n#if 0\n\
         int old(void) { return 0; }\n#endif\n";
    let header = "#ifndef UTIL_H\n#define UTIL_H\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\
         #ifdef TRACE\nstatic int trace(void) { return 1; }\n#endif\n#ifdef __cplusplus\n}\n\
         #endif\nint level(void);\n#endif\n";
    lab.write_files(&[
        ("src/a.c", code),
        ("src/util.h", header),
        ("src/spare.h", "static int spare(void) { return 1; }\n"),
        ("src/types.h", "typedef int id;\n"),
    ]);
    write_commands(&lab, &[("src/a.c", "cc -DMODE=1"), ("src/a.c", "cc -DMODE=3")]);
    let expected = json!([
        {"path": "src/a.c", "line": 5, "end_line": 6, "condition": "#elif MODE == 2"},
        {"path": "src/util.h", "line": 6, "end_line": 7, "condition": "#ifdef TRACE"},
    ]);
    for analyzers in ["gcc,clang", "cppcheck"] {
        let report = lab.json(&format!("scan src --analyzers {analyzers}"));
        assert_eq!(report["unread_branches"], expected, "{analyzers}");
        assert_eq!(report["skipped"], json!([{"path": "src/spare.h", "reason": "not_included"}]));
    }

    let text = lab.run("scan src --analyzers gcc").exits(0).out;
    assert!(
        text.contains("src/a.c:5-6: #elif MODE == 2") && text.contains("src/spare.h"),
        "{text}"
    );
    let sarif = lab.run("scan src --analyzers gcc --format sarif").exits(0).json();
    let notes = &sarif["runs"][0]["invocations"][0]["toolExecutionNotifications"];
    assert!(notes[1]["message"]["text"].as_str().unwrap().ends_with("#ifdef TRACE"));
    assert_eq!(notes[1]["locations"][0]["physicalLocation"]["region"]["startLine"], 6);

    let chosen = lab.json("scan src/a.c --analyzers gcc -D TRACE -U MODE");
    let lines = chosen["unread_branches"].as_array().unwrap().iter().map(|branch| &branch["line"]);
    assert_eq!(Vec::from_iter(lines), [3, 5]);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_list_of_changed_files_is_scanned_as_far_as_it_is_source() {
    let lab = Lab::with_analyzers();
    lab.write_files(&[
        ("a.c", FLAWED),
        ("Makefile", "all:\n"),
        ("package.json", "[]"),
        ("docs/a.md", ""),
    ]);
    let others = "Makefile package.json docs docs/a.md removed.c";
    let ran = lab.run(&format!("scan a.c {others} --analyzers cppcheck --json")).exits(1);
    let report = ran.says("note: skipped removed.c: there is no such file").json();
    assert_eq!(statuses(&report), json!({"a.c": "findings"}));
    let reasons = report["skipped"].as_array().unwrap().iter().map(|file| &file["reason"]);
    assert_eq!(
        Vec::from_iter(reasons),
        ["not_source", "not_source", "no_sources", "not_source", "missing"]
    );

    let nothing = lab.run(&format!("scan {others} --format sarif")).exits(0).json();
    assert_eq!(nothing["runs"][0]["results"], json!([]));
    lab.run("scan removed.c").exits(0).says("skipped removed.c");
    for mistyped in ["srcc", "a.c srcc/", "docs", "build/compile_commands.json"] {
        lab.run(&format!("scan {mistyped}")).exits(2);
    }
    let piped = lab.shell("cat a.c | \"$0\" scan /dev/stdin --analyzers cppcheck").output();
    Ran::from(piped.unwrap()).exits(1);
}

#[test]
fn an_endless_input_is_refused_at_a_stated_limit() {
    let lab = Lab::new();
    for (command, limit) in [
        ("graph /dev/zero", "2 MiB (--max-function-bytes)"),
        ("scan /dev/zero", "64 MiB"),
        ("complete /dev/zero --model openai:none", "64 MiB"),
        ("study /dev/zero", "64 MiB"),
        ("eval --model null:majority --prompts /dev/zero", "64 MiB"),
    ] {
        lab.run(command).exits(2).says(&format!("/dev/zero is over the limit of {limit}"));
    }
}
