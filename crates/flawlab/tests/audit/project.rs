//! Repositories with a flaw and its fix, and plans for them.

use serde_json::{Value, json};

use crate::lab::*;

pub const RUN: &str = "audit run --data data.jsonl --out audit --repeats 2";

/// In these texts `«old|fixed»` differs between the revisions.
pub const COPY_NAME: &str = "int copy_name(const unsigned char *data, size_t size)
{
    char name[8];
    if (size < 1 || data[0] > «16|sizeof name» || data[0] >= size)
        return -1;
    memcpy(name, data + 1, data[0]);
    return size > 99 && name[0];
}";
/// The fix only tidies it, in a part of a line that few inputs reach.
pub const COUNT_SPACES: &str = "static int count_spaces(const unsigned char *data, size_t size)
{
    int count = 0;
    for (size_t i = 0; i < size; i++)
        count += data[i] == ' ' ? «1|+1» : 0;
    return count;
}";
pub const PARSE: &str = "int parse(const unsigned char *data, size_t size)
{
    return count_spaces(data, size) > 3 ? -1 : copy_name(data, size);
}";
pub const OVERFLOW: &str = "\u{c}AAAAAAAAAAAA";

/// Returns the old and the fixed version of a text with `«old|fixed»` in it.
pub fn revisions(text: &str) -> [String; 2] {
    let side = |side: usize| {
        let parts = text.split(['«', '»']).enumerate();
        parts
            .map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(side).unwrap() })
            .collect()
    };
    [side(0), side(1)]
}

/// Returns a lab whose `data.jsonl` has the two functions that a fix changed: the flawed `copy_name`,
/// and `count_spaces`, which was never flawed.
pub fn packet_lab() -> Lab {
    let lab = Lab::with_audit_tools();
    let file = format!("#include <string.h>\n\n{COPY_NAME}\n\n{COUNT_SPACES}\n\n{PARSE}\n");
    let commit = lab.repository("repo", &[("packet.c", &file)]);
    lab.write_lines(
        "data.jsonl",
        [row("copy_name", COPY_NAME, &commit), row("count_spaces", COUNT_SPACES, &commit)],
    );
    lab
}

/// Returns a row that names the old version of a function and the commit that fixed it.
pub fn row(id: &str, function: &str, commit: &str) -> Value {
    json!({"id": id, "code": revisions(function)[0], "label": 1, "repo": "repo", "commit": commit})
}

/// Returns a row that has both versions of a function, and no repository.
pub fn pair(id: &str, function: &str) -> Value {
    let [code, fixed] = revisions(function);
    json!({"id": id, "code": code, "fixed": fixed, "label": 1})
}

/// Returns a plan whose harness includes `file`, and runs `statements` on `data` and `size`.
pub fn plan(file: &str, statements: &str, inputs: &[&str]) -> Value {
    let harness = format!(
        "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\
         #include \"/src/{file}\"\n\
         int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {{\n{statements}\nreturn 0;\n}}\n"
    );
    json!({
        "hypothesis": "It faults.",
        "conditions": "As its callers do.",
        "files": {"harness.c": harness},
        "inputs": inputs,
    })
}

pub fn with(mut plan: Value, key: &str, value: impl Into<Value>) -> Value {
    plan[key] = value.into();
    plan
}

#[track_caller]
pub fn assert_outcome(case: &Value, outcome: &str, words: &str) {
    assert!(
        case["outcome"] == outcome && case["reason"].as_str().unwrap().contains(words),
        "{case:#}"
    );
}

impl Lab {
    /// Fails the test unless the audit's sandbox and tools are installed.
    #[track_caller]
    pub fn with_audit_tools() -> Self {
        let lab = Self::new();
        assert_eq!(lab.json("doctor")["audit"]["missing"], json!([]), "the audit lacks tools");
        lab
    }

    /// Writes a toolchain to `tools` whose compilers quietly leave the sanitizers out.
    pub fn write_toolchain_without_sanitizers(&self) {
        std::fs::create_dir_all(self.path("tools/bin")).unwrap();
        for name in ["clang", "clang++"] {
            let script =
                format!("#!/bin/sh\nPATH=${{PATH#*:}} exec {name} \"$@\" -fno-sanitize=all\n");
            self.write(&format!("tools/bin/{name}"), script);
        }
        assert!(self.shell("chmod +x tools/bin/*").status().unwrap().success());
    }

    /// Commits both revisions, and gives the fix's hash.
    pub fn repository(&self, name: &str, files: &[(&str, &str)]) -> String {
        let git = |line: &str| {
            let line =
                format!("git -C {name} -c user.name=test -c user.email=test@example.org {line}");
            Ran::from(self.shell(&line).output().unwrap()).exits(0).out
        };
        std::fs::create_dir_all(self.path(name)).unwrap();
        git("init");
        for side in 0..2 {
            for (file, text) in files {
                self.write(&format!("{name}/{file}"), &revisions(text)[side]);
            }
            git("add .");
            git("commit --message change");
        }
        git("rev-parse HEAD").trim().to_owned()
    }

    /// Starts an audit that waits for plans from outside.
    pub fn open_audit(&self, flags: &str) -> Value {
        self.json(&format!("{RUN} --controller outside {flags}"))
    }

    /// Tries a plan on a case. Flags may follow the case's name in `id`.
    pub fn propose(&self, id: &str, plan: &Value) -> Ran {
        self.write("plan.json", plan.to_string());
        self.run(&format!("audit try audit {id} plan.json"))
    }

    /// Tries a plan that must be accepted, and returns the verdict.
    #[track_caller]
    pub fn attempt(&self, id: &str, plan: &Value) -> Value {
        self.propose(id, plan).exits(0).json()
    }

    pub fn case_folder(&self, id: &str) -> String {
        format!(
            "audit/{}",
            self.json(&format!("audit show audit '{id}'"))["cases"][0]["folder"].as_str().unwrap()
        )
    }
}
