//! `scan`, `complete`, its benchmark and `lsp`, with stand-ins for the analyzers.

use serde_json::json;

use crate::editor::Editor;
use crate::inputs::{DETECTOR, EVAL, START, UNBOUNDED, code_writer, with_analyzers};
use crate::server::Server;
use crate::transcript::Transcript;

fn with_sources() -> Transcript {
    let transcript = with_analyzers();
    transcript.write("src/read.c", &format!("{START}{UNBOUNDED}"));
    transcript.write(
        "src/null.c",
        "int first(int *BAD_list);\nvoid f(char *a) {\n    strcpy(a, a);\n}\n",
    );
    transcript.write("src/sound.c", "int twice(int n) {\n    return n + n;\n}\n");
    transcript.write("src/binary.c", "\0");
    transcript
}

#[test]
fn scan() {
    let mut transcript = with_sources();
    for arguments in [
        "src",
        "src --json",
        "src -o findings.sarif",
        "src/sound.c",
        "src/sound.c src/binary.c",
        "src --diff",
        "src/read.c --diff --json",
        "src --fix",
    ] {
        transcript.run(&format!("scan {arguments}"));
    }
    transcript.check("scan");
}

#[test]
fn scan_with_a_model() {
    let mut transcript = with_sources();
    transcript.write("detector.sh", DETECTOR);
    let scan = "scan src/null.c src/sound.c --model 'cmd:sh detector.sh'";
    for format in ["text", "json", "sarif"] {
        transcript.run(&format!("{scan} --format {format}"));
    }
    transcript.check("scan_with_a_model");
}

#[test]
fn complete() {
    let (mut transcript, server) = (with_analyzers(), code_writer());
    transcript.write("a.c", START);
    let complete = format!("complete a.c {}", server.model());
    transcript.run(&complete);
    transcript.record_requests(&server);
    let draft = code_writer();
    let preshot = format!("--strategy preshot --draft-model openai:draft@{}", draft.url);
    for flags in ["", "--fix", "--strategy none", &preshot] {
        transcript.run(&format!("{complete} --json --no-cache {flags}"));
    }
    transcript.record_requests(&draft);
    let refusing = Server::saying("I cannot help with that.");
    transcript.run(&format!("complete a.c {} --at 2 --repairs 1 --json", refusing.model()));
    transcript.record_requests(&refusing);
    transcript.check("complete");
}

#[test]
fn benchmark_of_completions() {
    let (mut transcript, server, draft) = (with_analyzers(), code_writer(), code_writer());
    transcript.write_lines("data.jsonl", [json!({"id": "a", "code": START})]);
    let eval = format!("{EVAL} --task complete --json");
    transcript.run(&format!(
        "{eval} {} --draft-model openai:draft@{} --out run \
         --strategy none,fix,iterate,fix-iterate,preshot,fix-preshot",
        server.model(),
        draft.url
    ));
    transcript.record_requests(&server);
    transcript.run(&format!(
        "{eval} {} --strategy iterate --hold-out cppcheck --no-cache --out held-out",
        server.model()
    ));
    transcript.write_lines("given.jsonl", [json!({"id": "a", "code": UNBOUNDED})]);
    transcript.run(&format!("{eval} --model file:given.jsonl --strategy fix"));
    transcript.check("eval_complete");
}

#[test]
fn language_server() {
    let (mut transcript, server) = (with_analyzers(), code_writer());
    let command = transcript.command(&format!("lsp --analyzers cppcheck {}", server.model()));
    let mut editor = Editor::start(&transcript.lab, command, &format!("{START}{UNBOUNDED}"));
    transcript.record_json("initialize", &editor.response(1));
    transcript.record_json("the verdict on the opened text", &json!(editor.verdict()));

    let position = json!({"line": 3, "character": 0});
    let params = json!({
        "textDocument": {"uri": editor.uri},
        "range": {"start": position, "end": position},
        "context": {"diagnostics": []},
    });
    let actions = editor.ask("textDocument/codeAction", params);
    transcript.record_json("textDocument/codeAction", &actions);
    editor.apply(&actions["result"][0]["edit"]);
    transcript.record_json("the verdict after the quick fix", &json!(editor.verdict()));

    editor.change(json!({"text": START}));
    editor.verdict();
    let request = editor.complete();
    transcript.record_json("flawlab.complete", &editor.response(request));
    for method in ["$/progress", "workspace/applyEdit"] {
        transcript.record_json(method, &json!(editor.sent(method)));
    }
    transcript.record_json("an unknown method", &editor.ask("flawlab/unknown", json!({})));
    editor.shut_down();
    transcript.check("lsp");
}
