//! `scan`, with the real analyzers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::lab::*;
use crate::server::{Server, question, reply};

pub const FLAWED: &str = "#include <stdio.h>
int main(void) {
    char name[50];
    scanf(\"%s\", name);
    return puts(name);
}
";
const SOUND: &str = "int twice(int n) {\n    return n + n;\n}\n";

impl Lab {
    /// Fails the test unless gcc, clang and Cppcheck are installed.
    #[track_caller]
    pub fn with_analyzers() -> Self {
        let lab = Self::new();
        let doctor = lab.json("doctor");
        for analyzer in &doctor["analyzers"].as_array().unwrap()[..3] {
            assert_eq!(analyzer["status"], "ready", "{analyzer:#}");
        }
        lab
    }

    /// Writes each file, and makes its folders.
    pub fn write_files(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            self.write(name, text);
        }
    }
}

pub fn statuses(report: &Value) -> Value {
    let files = report["files"].as_array().unwrap().iter();
    Value::Object(
        files
            .map(|file| (file["path"].as_str().unwrap().to_owned(), file["status"].clone()))
            .collect(),
    )
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_tree_obeys_gitignore_finds_its_headers_and_says_what_it_could_not_read() {
    let lab = Lab::with_analyzers();
    let user = "#include \"lib/first.h\"\nint use(void) { return first(); }\n";
    lab.write_files(&[
        ("tree/.gitignore", "build/\n"),
        ("tree/build/made.c", FLAWED),
        ("tree/src/-ask me.c", FLAWED),
        ("tree/src/sound.cpp", SOUND),
        ("tree/src/lacking.c", "#include \"gone.h\"\n"),
        ("tree/src/binary.c", "\0"),
        ("tree/src/one.c", user),
        ("tree/src/two.c", user),
        (
            "tree/api/lib/first.h",
            "static inline int first(void) {\n    int *p = 0;\n    return *p;\n}\n",
        ),
    ]);
    let report = lab.run("scan tree --json").exits(1).json();
    let expected = json!({
        "tree/api/lib/first.h": "findings", "tree/src/-ask me.c": "findings",
        "tree/src/sound.cpp": "none_found",
        "tree/src/lacking.c": "not_analysed", "tree/src/binary.c": "not_analysed",
        "tree/src/one.c": "none_found", "tree/src/two.c": "none_found",
    });
    assert_eq!(statuses(&report), expected);
    assert_eq!(report["files"][0]["findings"].as_array().unwrap().len(), 1);

    let text = lab.run("scan tree").exits(1).out;
    assert!(
        text.contains("     4 |     scanf(\"%s\", name);\n       |     ^")
            && text.contains("gone.h"),
        "{text}"
    );
    lab.run("scan tree/src/sound.cpp").exits(0);
    lab.run("scan tree/src/sound.cpp tree/src/lacking.c").exits(4);
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn other_systems_headers_are_said_once_and_an_asserts_text_is_no_finding() {
    let lab = Lab::with_analyzers();
    lab.write_files(&[
        ("src/a.c", "#include <one/gone.h>\n"),
        ("src/b.c", "#include \"b.h\"\n"),
        ("src/b.h", "#include <lost.h>\n"),
        ("src/c.c", "#include <assert.h>\nvoid f(void) { assert(0 && \"not reached\"); }\n"),
    ]);
    for analyzers in ["gcc,cppcheck", "clang"] {
        let out = lab.run(&format!("scan src --analyzers {analyzers}")).exits(4).out;
        let said =
            "Not analysed: src/a.c, src/b.c\n    it does not compile without lost.h, one/gone.h\n";
        assert!(out.starts_with(said), "{out}");
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn compile_commands_give_the_flags_and_run_nothing() {
    let lab = Lab::with_analyzers();
    let code =
        "#include <size.h>\nint f(void) {\n    int all[SIZE] = {0};\n    return all[LAST];\n}\n";
    lab.write_files(&[
        ("src/a.c", code),
        ("src/b.c", code),
        ("my headers/size.h", "#define SIZE 4\n"),
    ]);
    let commands = json!([
        {
            "directory": "src",
            "file": "a.c",
            "command": "cc -I '../my headers' -DLAST=4 -fplugin=./none.so -wrapper none -c a.c",
        },
        {
            "directory": ".",
            "file": "src/b.c",
            "arguments": ["cc", "-Imy headers", "-D", "LAST=3", "-Werror", "-c", "src/b.c"],
        },
    ]);
    lab.write("compile_commands.json", commands.to_string());
    for paths in ["compile_commands.json", "src"] {
        let report = lab.run(&format!("scan {paths} --json")).exits(1).json();
        assert_eq!(statuses(&report), json!({"src/a.c": "findings", "src/b.c": "none_found"}));
        assert_eq!(report["files"][0]["failures"], json!([]));
    }
    lab.write("compile_commands.json", "{");
    lab.run("scan src").exits(2).says("no list of compile commands");
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn sarif_has_all_that_github_requires_and_fingerprints_that_outlive_edits_above() {
    let lab = Lab::with_analyzers();
    let run = |code: &str| {
        lab.write_files(&[("my src/é.c", code)]);
        lab.run("scan 'my src' -o out.sarif").exits(1);
        serde_json::from_str::<Value>(&lab.read("out.sarif")).unwrap()
    };
    let (log, moved) = (run(FLAWED), run(&format!("\n\n{FLAWED}")));
    let (rule, result) =
        (&log["runs"][0]["tool"]["driver"]["rules"][0], &log["runs"][0]["results"][0]);
    for text in [
        &log["$schema"],
        &rule["shortDescription"]["text"],
        &rule["fullDescription"]["text"],
        &rule["help"]["text"],
        &result["message"]["text"],
    ] {
        assert!(text.as_str().is_some_and(|text| (1..=1024).contains(&text.len())));
    }
    assert_eq!(
        (&log["version"], &rule["id"], &rule["properties"]["security-severity"]),
        (&json!("2.1.0"), &result["ruleId"], &json!("8.1"))
    );
    let region = json!({"startLine": 4, "startColumn": 5, "endLine": 4, "endColumn": 10});
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "my%20src/%C3%A9.c"}, "region": region})
    );
    let keys = Vec::from_iter(result["partialFingerprints"].as_object().unwrap().keys());
    assert_eq!(keys, ["flawlab/v1"]);
    assert_eq!(
        result["partialFingerprints"],
        moved["runs"][0]["results"][0]["partialFingerprints"]
    );
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_preview_changes_nothing_and_a_fix_changes_only_its_own_bytes() {
    let lab = Lab::with_analyzers();
    let utf16 = |text: &str| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes))
    };
    let latin = |text: &str| [b"/* caf\xe9 */\r\n", text.replace('\n', "\r\n").as_bytes()].concat();
    for encode in [&utf16 as &dyn Fn(&str) -> Vec<u8>, &latin] {
        lab.write("a.c", encode(FLAWED));
        fs::set_permissions(lab.path("a.c"), PermissionsExt::from_mode(0o750)).unwrap();
        assert!(
            lab.run("scan a.c --diff").exits(1).out.contains("\n+    scanf(\"%49s\", name);\n")
        );
        assert_eq!(fs::read(lab.path("a.c")).unwrap(), encode(FLAWED));

        assert_eq!(lab.json("scan a.c --fix")["files"][0]["fixes"][0]["finding"]["cwe"], "CWE-119");
        assert_eq!(fs::read(lab.path("a.c")).unwrap(), encode(&FLAWED.replace("%s", "%49s")));
        assert_eq!(fs::metadata(lab.path("a.c")).unwrap().permissions().mode() & 0o777, 0o750);
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_prompted_model_ranks_the_functions_and_says_more_of_those_that_it_flags() {
    let lab = Lab::with_analyzers();
    lab.write(
        "a.c",
        format!(
            "{SOUND}\n/* Copies. */\nvoid copy(char *to, char *from) {{\n\n    \
             __builtin_strcpy(to, from);\n}}\n"
        ),
    );
    let server = Server::new(|earlier, request| match earlier {
        0 | 1 => reply(if question(request).contains("strcpy") { "Yes" } else { "No" }),
        _ => reply(["High", "2", "A copy with no bound."][earlier - 2]),
    });
    let functions = lab.json(&format!("scan a.c {}", server.model()))["functions"].take();
    let facts = |at: usize| {
        json!(
            ["function", "line", "flagged", "severity", "lines", "description"]
                .map(|key| &functions[at][key])
        )
    };
    assert_eq!(facts(0), json!(["copy", 6, true, "high", [8], "A copy with no bound."]));
    assert_eq!(facts(1), json!(["twice", 1, false, null, [], null]));
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn twenty_raw_functions_become_a_graph_network_that_scores_a_new_file() {
    let lab = Lab::with_analyzers();
    lab.run("train --data data.jsonl --paired --method reveal --width 8 --epochs 1 --out model")
        .exits(0);
    lab.write("new.c", SOUND);
    assert!(lab.json("scan new.c --model model")["functions"][0]["score"].is_number());
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn an_analyzer_is_a_model_that_does_not_call_safe_what_it_cannot_compile() {
    let lab = Lab::with_analyzers();
    let codes = [
        "void f(char *p) {\n// Twice.\nfree(p);\nfree(p);\n}",
        "void f(char *p) { free(p); }",
        "void f(struct gone p) {}",
    ];
    let row = |(code, label)| {
        json!({
            "code": code,
            "label": label,
            "lines": if label == 1 { vec![4] } else { vec![] },
        })
    };
    lab.write_lines("data.jsonl", codes.into_iter().zip([1, 0, 0]).map(row));
    let report =
        lab.json("eval --data data.jsonl --task detect,locate --model sast:gcc --resamples 100");
    assert_eq!(report["results"][0]["outcomes"], json!({"answered": 2, "not_analysed": 1}));
    assert_eq!(
        [metric(&report["results"][0], "accuracy"), metric(&report["results"][1], "top_1")],
        [2.0 / 3.0, 1.0]
    );
}
