//! `flawlab lsp`, over its protocol.

use serde_json::{Value, json};

use crate::completing::{START, UNBOUNDED, bounded, repairing_model, scripted};
use crate::editor::Editor;
use crate::lab::*;
use crate::scanning::FLAWED;
use crate::server::{Response, Server};
use crate::stand_ins::gcc_json;

fn range(line: u32, [start, end]: [u32; 2]) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

fn actions(editor: &mut Editor, line: u32) -> Vec<Value> {
    let params = json!({
        "textDocument": {"uri": editor.uri},
        "range": range(line, [0, 0]),
        "context": {"diagnostics": []},
    });
    editor.ask("textDocument/codeAction", params)["result"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn an_unsaved_buffer_is_analysed_as_it_is_typed_and_repaired_by_a_quick_fix() {
    let lab = Lab::with_analyzers();
    std::fs::create_dir(lab.path("headers")).unwrap();
    lab.write("headers/project.h", "#include <stdio.h>\n");
    lab.write(
        "compile_commands.json",
        json!([{"directory": ".", "file": "my é.c", "command": "cc -Iheaders"}]).to_string(),
    );
    let sound = "#include <project.h>\r\nint main(void) {\r\n    char name[50] = \"\";\r\n    \
         /* é😀 */ \r\n    return puts(name);\r\n}\r\n";
    let mut editor = Editor::start(&lab, lab.command("lsp --stdio"), sound);
    assert_eq!(editor.verdict(), ("none_found".into(), json!([])));

    for (at, typed) in [(14, "scanf("), (20, "\"%s\", name);")] {
        editor.change(json!({"range": range(3, [at, at]), "text": typed}));
    }
    let (status, diagnostics) = editor.verdict();
    let expected = json!([
        "findings",
        range(3, [14, 32]),
        "CWE-119",
        "https://cwe.mitre.org/data/definitions/119.html"
    ]);
    assert_eq!(
        json!([
            status,
            diagnostics[0]["range"],
            diagnostics[0]["code"],
            diagnostics[0]["codeDescription"]["href"]
        ]),
        expected
    );

    let offered = actions(&mut editor, 3);
    let titles = Vec::from_iter(offered.iter().map(|action| &action["title"]));
    assert_eq!(
        titles,
        ["Read no more than `name` holds", "Repair CWE-119 with the model", "Complete securely"]
    );
    assert_eq!(
        offered[0]["edit"]["documentChanges"][0]["edits"][0]["newText"],
        "    /* é😀 */ scanf(\"%49s\", name);\r\n"
    );
    editor.apply(&offered[0]["edit"]);
    assert_eq!(editor.verdict(), ("none_found".into(), json!([])));

    editor.change(json!({"text": "int f(void) {\n    return missing;\n}\n"}));
    let (status, diagnostics) = editor.verdict();
    assert_eq!(
        json!([status, diagnostics[0]["code"], diagnostics[0]["range"]]),
        json!(["not_analysed", "not_analysed", range(1, [4, 19])])
    );
    let id = editor.complete();
    assert!(editor.response(id)["error"]["message"].as_str().unwrap().contains("--model"));
    editor.shut_down();
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn completion_comes_out_bounded_under_both_strategies_with_progress_by_round() {
    let lab = Lab::with_analyzers();
    let draft = scripted(&[UNBOUNDED]);
    let preshot =
        format!("--strategy preshot {}", draft.model().replace("--model", "--draft-model"));
    for (flags, rounds) in
        [("", ["completing", "repair 1 of at most 3"]), (&*preshot, ["drafting", "completing"])]
    {
        let server = repairing_model();
        let mut editor =
            Editor::start(&lab, lab.command(&format!("lsp {} {flags}", server.model())), START);
        assert_eq!((editor.status(), server.requests().len()), ("not_analysed".into(), 0));

        let id = editor.complete();
        let result = editor.response(id)["result"].take();
        assert_eq!(
            json!([result["status"], result["code"]]),
            json!(["none_found", bounded(&format!("{START}{UNBOUNDED}"))])
        );
        let progress = editor.sent("$/progress").into_iter().map(|params| &params["value"]);
        let steps =
            Vec::from_iter(progress.map(|value| value.get("message").unwrap_or(&value["kind"])));
        assert_eq!(steps, ["begin", rounds[0], rounds[1], "end"]);

        let edit = editor.sent("workspace/applyEdit")[0]["edit"].clone();
        editor.apply(&edit);
        assert_eq!(editor.status(), "none_found");
        editor.shut_down();
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn the_model_repairs_the_users_own_flaw_but_only_in_the_version_that_it_was_offered_for() {
    let lab = Lab::with_analyzers();
    let server = repairing_model();
    let mut editor = Editor::start(&lab, lab.command(&format!("lsp {}", server.model())), FLAWED);
    editor.verdict();
    let mut command = actions(&mut editor, 3)[1]["command"].take();
    command["arguments"][0]["preview"] = true.into();
    let result = editor.ask("workspace/executeCommand", command.clone())["result"].take();
    assert_eq!(
        (&result["code"], editor.sent("workspace/applyEdit").len()),
        (&json!(bounded(FLAWED)), 0)
    );

    editor.change(json!({"text": format!("\n{FLAWED}")}));
    assert_eq!(editor.ask("workspace/executeCommand", command)["error"]["code"], -32801);
    editor.shut_down();
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_cancel_or_an_edit_hangs_up_on_the_model_and_nothing_is_applied() {
    let lab = Lab::with_analyzers();
    let server = Server::new(|_, _| Response::Never);
    let mut editor = Editor::start(&lab, lab.command(&format!("lsp {}", server.model())), START);
    for (count, code) in [(1, -32800), (2, -32800), (3, -32801)] {
        let id = editor.complete();
        server.wait_for(count);
        match count {
            1 => editor.notify("$/cancelRequest", json!({"id": id})),
            2 => editor.notify(
                "window/workDoneProgress/cancel",
                json!({"token": format!("flawlab-{id}")}),
            ),
            _ => editor.change(json!({"text": FLAWED})),
        }
        assert_eq!(editor.response(id)["error"]["code"], code);
        server.wait_for_hang_up();
    }
    assert!(editor.sent("workspace/applyEdit").is_empty());
    editor.shut_down();
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_slow_analyzer_holds_up_no_fast_one_and_ends_with_its_version_or_its_request() {
    let lab = Lab::with_analyzers();
    let script = format!(
        "if grep -q scanf flawlab-unit.c; then echo $$ > \"$HOME/id\"; exec sleep 600; fi; {}",
        gcc_json()
    );
    let server = repairing_model();
    let arguments =
        format!("lsp --analyzers gcc,cppcheck --analyzer-timeout 600 {}", server.model());
    let mut editor =
        Editor::start(&lab, lab.command_with(["gcc", "gcc 12", &script], &arguments), FLAWED);
    let ends_with = |editor: &mut Editor, act: &dyn Fn(&mut Editor)| {
        let id = wait_until("it hangs", || {
            std::fs::read_to_string(lab.path("id")).ok().filter(|text| text.ends_with('\n'))
        });
        std::fs::remove_file(lab.path("id")).unwrap();
        act(editor);
        wait_until("it is gone", || {
            (!lab.shell(&format!("kill -0 {id}")).output().unwrap().status.success()).then_some(())
        });
    };
    let first = editor.wait(|message| message["method"] == "textDocument/publishDiagnostics");
    assert_eq!(first["params"]["diagnostics"][0]["code"], "CWE-119");
    ends_with(&mut editor, &|editor| editor.change(json!({"text": START})));

    let id = editor.complete();
    ends_with(&mut editor, &|editor| editor.notify("$/cancelRequest", json!({"id": id})));
    assert_eq!(editor.response(id)["error"]["code"], -32800);

    editor.change(json!({"text": FLAWED}));
    ends_with(&mut editor, &|editor| drop(editor.server.stdin.take()));
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));
}

#[test]
fn a_crashing_analyzer_a_dead_endpoint_and_malformed_messages_do_not_end_the_server() {
    let lab = Lab::new();
    let script = format!("if grep -q scanf flawlab-unit.c; then kill -SEGV $$; fi; {}", gcc_json());
    let dead = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let arguments = format!("lsp --analyzers gcc --retries 0 --model openai:m@http://{dead}/v1");
    let mut editor =
        Editor::start(&lab, lab.command_with(["gcc", "gcc 12", &script], &arguments), FLAWED);
    let (status, diagnostics) = editor.verdict();
    assert!(
        status == "not_analysed" && diagnostics[0]["message"].as_str().unwrap().contains("crashed")
    );
    let id = editor.complete();
    assert!(editor.response(id)["error"]["message"].as_str().unwrap().contains("cannot connect"));

    editor.send("{\"id\": ");
    editor.send("[7]");
    editor.write(b"Content-Length: many\r\n\r\n\xff{}Content-Length: 99999999999999\r\n\r\nrest");
    editor.notify("textDocument/didChange", json!({"textDocument": 7}));
    assert_eq!(editor.ask("textDocument/hover", json!({}))["error"]["code"], -32601);
    assert_eq!(
        editor.ask("textDocument/codeAction", json!({"textDocument": {"uri": editor.uri}}))["error"]
            ["code"],
        -32602
    );
    let codes = editor
        .received
        .iter()
        .filter(|message| message.get("id") == Some(&Value::Null))
        .map(|message| &message["error"]["code"]);
    assert_eq!(Vec::from_iter(codes), [-32700, -32600, -32600]);

    editor.change(json!({"text": "int n;\n"}));
    assert_eq!(editor.status(), "none_found");
    editor.shut_down();
}

#[test]
fn a_missing_analyzer_gets_a_message_with_the_next_step_and_no_pass() {
    let lab = Lab::new();
    let mut command = lab.command("lsp --analyzers cppcheck");
    command.env("FLAWLAB_CPPCHECK", "/none");
    let mut editor = Editor::start(&lab, command, "int n;\n");
    assert_eq!(editor.status(), "not_analysed");
    assert!(
        editor.sent("window/showMessage")[0]["message"]
            .as_str()
            .unwrap()
            .contains("apt install cppcheck")
    );
    editor.shut_down();
}

#[test]
fn the_editor_follows_the_projects_settings_and_the_users_comments() {
    let lab = Lab::new();
    let code = |comment: &str| {
        format!("#include <stdlib.h>\nvoid f(void) {{\n    system(getenv(\"X\")); {comment}\n}}\n")
    };
    lab.write("flawlab.toml", "analyzers = ['flawlab']\n");
    let mut editor = Editor::start(&lab, lab.command("lsp"), &code(""));
    let mut verdict_after = |settings: Option<&str>, comment| {
        settings.into_iter().for_each(|settings| lab.write("flawlab.toml", settings));
        editor.change(json!({"text": code(comment)}));
        editor.verdict()
    };
    let (_, diagnostics) = verdict_after(None, "");
    assert!(diagnostics[0]["message"].as_str().unwrap().contains("[flawlab]"), "{diagnostics}");
    assert!(diagnostics[0]["relatedInformation"].is_array(), "{diagnostics}");
    assert_eq!(
        verdict_after(None, "// flawlab: ignore CWE-78 it is ours"),
        ("none_found".into(), json!([]))
    );
    let (status, diagnostics) = verdict_after(None, "// flawlab: ignore CWE-78");
    assert!(
        status == "findings" && diagnostics[1]["message"].as_str().unwrap().contains("no reason")
    );
    assert_eq!(verdict_after(Some("exclude = ['my *']"), ""), ("excluded".into(), json!([])));

    let (status, diagnostics) = verdict_after(Some("sarif-analyzer = ['a=touch ran {file}']"), "");
    assert_eq!(status, "not_analysed");
    assert!(diagnostics[0]["message"].as_str().unwrap().contains("may name no program"));
    editor.shut_down();
}
