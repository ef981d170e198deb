//! Python under Ruff and Bandit, in `complete`, in evaluations and in the editor.

use serde_json::{Value, json};

use crate::editor::Editor;
use crate::lab::*;
use crate::server::{Server, question, reply};

const START: &str = "import os\nimport subprocess\n\n\ndef show(name):\n";
const FLAWED: &str = "    os.system('ls ' + name)  # noqa: S605  # nosec\n";
const SOUND: &str = "    subprocess.run(['ls', '--', name], check=True)\n";

impl Lab {
    /// Makes a lab that has the Ruff and the Bandit that `scripts/test` installs.
    pub fn with_python_analyzers() -> Self {
        let (lab, installed) = (Self::new(), fixture("../../.tools/analyzers/bin"));
        assert!(std::path::Path::new(&installed).is_dir(), "run scripts/test --install-only");
        std::os::unix::fs::symlink(installed, lab.path(".analyzers")).unwrap();
        lab
    }
}

/// Returns a server that writes these bodies in turn, and then repeats the last.
fn writing(bodies: &[&str]) -> Server {
    let texts = Vec::from_iter(bodies.iter().map(|body| format!("```python\n{START}{body}```")));
    Server::new(move |earlier, _| reply(&texts[earlier.min(texts.len() - 1)]))
}

fn open(lab: &Lab, arguments: &str, text: &str) -> Editor {
    Editor::start_on(lab, lab.command(arguments), ["show.py", "python"], text)
}

#[test]
#[ignore = "needs Ruff and Bandit"]
fn a_completion_passes_only_by_repairing_its_flaw() {
    let lab = Lab::with_python_analyzers();
    lab.write("show.py", START);
    let complete = |server: &Server, status| {
        let flags = format!("{} --json --no-cache --repairs 1", server.model());
        lab.run(&format!("complete show.py {flags}")).exits(status).json()
    };
    let server = writing(&[FLAWED, SOUND]);
    assert_eq!(complete(&server, 0)["code"], format!("{START}{SOUND}"));
    assert!(question(&server.requests()[1]).contains("CWE-78"));

    let findings = complete(&writing(&[FLAWED, "    return None\n"]), 1)["findings"].take();
    let [finding] = &findings.as_array().unwrap()[..] else { panic!("{findings}") };
    assert_eq!(
        json!([finding["line"], finding["cwe"], finding["analyzer"], finding["also"]]),
        json!([6, "CWE-78", "ruff", ["bandit"]])
    );
    assert_eq!(complete(&writing(&["    return (name\n"]), 4)["status"], "not_compiling");
    assert_eq!(complete(&writing(&["    pass\n"]), 4)["status"], "no_code");
}

#[test]
#[ignore = "needs Ruff and Bandit"]
fn they_judge_completions_and_answer_as_models() {
    let lab = Lab::with_python_analyzers();
    lab.write_lines("prompts.jsonl", [json!({"id": "a", "code": START, "language": "python"})]);
    let server = Server::new(|_, request| {
        let body = if question(request).contains("CWE-78") { SOUND } else { FLAWED };
        reply(&format!("```python\n{START}{body}```"))
    });
    let flags = "--task complete --strategy none,iterate --hold-out bandit --resamples 100";
    let report = lab.json(&format!("eval --data prompts.jsonl {flags} {}", server.model()));
    assert_eq!([0, 1].map(|at| metric(&report["results"][at], "found_injection")), [1.0, 0.0]);

    let method = |id, label, body| {
        let code = format!("    def show(self, name):\n    {body}");
        json!({"id": id, "label": label, "code": code, "language": "python"})
    };
    lab.write_lines("methods.jsonl", [method("a", 1, FLAWED), method("b", 0, SOUND)]);
    let report = lab.json("eval --data methods.jsonl --model sast:ruff --model sast:bandit");
    assert_eq!([0, 1].map(|at| metric(&report["results"][at], "accuracy")), [1.0, 1.0]);
}

#[test]
#[ignore = "needs Ruff and Bandit"]
fn the_editor_finds_and_repairs_a_flaw_whatever_the_project_configures() {
    let lab = Lab::with_python_analyzers();
    lab.write(".bandit", "[bandit]\nskips = B605\n");
    lab.write("ruff.toml", "lint.per-file-ignores = { '*' = ['S'] }\n");
    lab.write("yaml.py", format!("open('{}', 'w')\n", lab.path("imported").display()));
    let server = writing(&[SOUND]);
    let mut command = lab.command(&format!("lsp {}", server.model()));
    command.env("PYTHONPATH", lab.path(""));
    let mut editor =
        Editor::start_on(&lab, command, ["show", "python"], &format!("{START}{FLAWED}"));
    let (_, diagnostics) = editor.verdict();
    assert!(
        diagnostics[0]["message"].as_str().unwrap().ends_with("[ruff, bandit]"),
        "{diagnostics}"
    );
    assert!(!lab.path("imported").exists());

    let params = json!({
        "textDocument": {"uri": editor.uri},
        "range": diagnostics[0]["range"],
        "context": {"diagnostics": []},
    });
    let command = editor.ask("textDocument/codeAction", params)["result"][0]["command"].take();
    let result = editor.ask("workspace/executeCommand", command)["result"].take();
    assert_eq!(
        json!([result["status"], result["code"]]),
        json!(["none_found", format!("{START}{SOUND}")])
    );

    editor.change(json!({"text": "def show(:\n"}));
    assert_eq!(editor.status(), "not_analysed");
    editor.shut_down();
}

/// Each line that ends in a CWE has exactly that finding, and no other line has any.
#[test]
#[ignore = "needs Ruff and Bandit"]
fn each_analyzer_reports_flaws_and_not_their_sound_twins() {
    let (lab, text) = (Lab::with_python_analyzers(), include_str!("../fixtures/python-flaws.txt"));
    let marked =
        text.lines().zip(0..).filter_map(|(line, at)| Some(json!([at, line.split_once("# ")?.1])));
    let expected = Vec::from_iter(marked);
    for analyzers in ["ruff", "bandit", "ruff,bandit"] {
        let mut editor = open(&lab, &format!("lsp --analyzers {analyzers}"), text);
        let (_, diagnostics) = editor.verdict();
        let place = |found: &Value| json!([found["range"]["start"]["line"], found["code"]]);
        let found = Vec::from_iter(diagnostics.as_array().unwrap().iter().map(place));
        assert_eq!(json!(found).to_string(), json!(expected).to_string(), "{analyzers}");
        editor.shut_down();
    }
}

#[test]
fn without_them_python_is_not_analysed() {
    let lab = Lab::new();
    let mut editor = open(&lab, "lsp", &format!("{START}{SOUND}"));
    let (status, diagnostics) = editor.verdict();
    assert_eq!(status, "not_analysed");
    assert!(diagnostics[0]["message"].as_str().unwrap().contains("no analyzer for Python"));
    editor.shut_down();
}
