//! The `audit` subcommands.

use serde_json::json;

use crate::lab::Ran;
use crate::transcript::Transcript;

#[test]
fn stored_evidence() {
    let mut transcript = Transcript::new();
    transcript.copy_fixture("audit-format-1");
    transcript.copy_fixture("audit-format-2");
    transcript.write("labels.csv", "id,label\ncopy_name,1\ncount_spaces,0\nhidden,1\n");
    for arguments in [
        "show audit-format-1 --json",
        "show audit-format-2",
        "show audit-format-2 --json",
        "show audit-format-2 copy_name",
        "show audit-format-2 absent",
        "apply audit-format-1 -o old.jsonl",
        "apply audit-format-2 --keep-unmeasured --json",
        "sample audit-format-2 --limit 3 --seed 1",
        "sample audit-format-2 -o sheet.csv",
        "agree audit-format-2 --labels labels.csv",
        "agree audit-format-2 --labels labels.csv --json",
        "read audit-format-2 hidden",
        "skill",
    ] {
        transcript.run_in_full(&format!("audit {arguments}"));
    }
    transcript.check("audit_stored");
}

/// The evidence is left out, since its logs and addresses depend on the compiler.
#[test]
#[ignore = "needs clang, LLVM and bubblewrap"]
fn run_and_replay() {
    let mut transcript = Transcript::new();
    let function = |index| format!("int first(const char *text) {{ return text[{index}]; }}");
    let pair = json!({"id": "first", "code": function(-1), "fixed": function(0), "label": 1});
    transcript.write_lines("data.jsonl", [pair]);
    for arguments in ["audit run --data data.jsonl --out audit --repeats 2", "audit replay audit"] {
        let outcomes = transcript.lab.json(arguments);
        transcript.record_json(arguments, &outcomes);
    }
    transcript.run("audit apply audit --json");
    transcript.check("audit_run");
}

#[test]
#[ignore = "needs git, clang, LLVM and bubblewrap"]
fn an_outside_agent() {
    let mut transcript = Transcript::new();
    let function =
        |index| format!("int first(const char *text)\n{{\n    return text[{index}];\n}}");
    let mut commit = String::new();
    for index in [-1, 0] {
        transcript.write("repo/first.c", &format!("{}\n", function(index)));
        let script = "cd repo && git init -q && git add . && \
            git -c user.name=test -c user.email=test@example.org commit -q -m change && \
            git rev-parse HEAD";
        let mut git = transcript.lab.shell(script);
        for variable in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
            git.env(variable, "2020-01-01T00:00:00Z");
        }
        commit = Ran::from(git.output().unwrap()).exits(0).out.trim().to_owned();
    }
    let row =
        json!({"id": "first", "code": function(-1), "label": 1, "repo": "repo", "commit": commit});
    transcript.write_lines("data.jsonl", [row]);
    transcript.prepare("audit run --data data.jsonl --out audit --repeats 2 --controller outside");

    let request =
        |method, params| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    transcript.write_lines(
        "requests.jsonl",
        [
            request("initialize", json!({"protocolVersion": "2025-06-18"})),
            request("tools/list", json!({})),
            request("tools/call", json!({"name": "cases", "arguments": {}})),
        ],
    );
    for arguments in [
        "show audit first",
        "read audit first",
        "read audit first first.c --revision fixed --from 2",
        "search audit first return",
        "mcp audit < requests.jsonl",
    ] {
        transcript.run_in_full(&format!("audit {arguments}"));
    }
    transcript.check("audit_agent");
}
