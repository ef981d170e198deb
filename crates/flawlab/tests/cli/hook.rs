//! `flawlab hook`, with events as Claude Code and Cursor send them.

use std::fs;

use serde_json::{Value, json};

use crate::gate::{FLAW, OWN_ONLY, SOUND, flawed};
use crate::gate_flows::{WRAPPER, with_comment, with_new_caller};
use crate::history::History;
use crate::lab::*;

impl Lab {
    /// Sends an event from outside the repository, since its `cwd` must decide.
    #[track_caller]
    fn send(&self, event: Value) -> Ran {
        self.write("event.json", event.to_string());
        self.run("hook < event.json").exits(0)
    }

    #[track_caller]
    fn claude(&self, name: &str, mut event: Value) -> Value {
        event["hook_event_name"] = name.into();
        event["cwd"] = json!(self.path("repo"));
        event["session_id"] = event.get("session_id").cloned().unwrap_or("one".into());
        self.send(event).json()
    }

    #[track_caller]
    fn cursor(&self, name: &str, mut event: Value) -> Ran {
        event["hook_event_name"] = name.into();
        event["workspace_roots"] = json!([self.path("repo")]);
        event["conversation_id"] = "one".into();
        self.send(event)
    }

    /// Writes a file as Claude Code's tool does, and returns the answer.
    #[track_caller]
    fn edit(&self, name: &str, text: &str) -> Value {
        let name = format!("repo/{name}");
        self.write(&name, text);
        let input = json!({"file_path": self.path(&name)});
        self.claude("PostToolUse", json!({"tool_name": "Write", "tool_input": input}))
    }

    #[track_caller]
    fn stop(&self, is_active: bool) -> Value {
        self.claude("Stop", json!({"stop_hook_active": is_active}))
    }
}

/// The places of the findings for which an answer sends Claude Code back.
#[track_caller]
fn blocked(answer: &Value) -> Vec<String> {
    assert_eq!(answer["decision"], "block", "{answer}");
    let headings =
        answer["reason"].as_str().unwrap().lines().filter(|it| it.ends_with("[flawlab]"));
    headings.map(|line| Vec::from_iter(line.split(':').take(2)).join(":")).collect()
}

fn started(lab: &Lab) -> History<'_> {
    let history = History::new(lab, "repo");
    let settings = format!("{}exclude = [\"vendor\"]\nbaseline = \"old.json\"\n", OWN_ONLY.1);
    history.commit(&[
        ("flawlab.toml", &settings),
        ("a.c", &flawed("run")),
        (".gitignore", "build/\n"),
    ]);
    assert_eq!(lab.claude("SessionStart", json!({})), json!({}));
    history
}

#[test]
#[ignore = "needs git"]
fn an_edit_is_answered_with_only_its_new_findings() {
    let lab = Lab::new();
    started(&lab);
    assert_eq!(lab.edit("a.c", &format!("{SOUND}{}", flawed("run"))), json!({}));
    assert_eq!(blocked(&lab.edit("a.c", &(flawed("run") + &flawed("more")))), ["a.c:10"]);
    assert_eq!(blocked(&lab.edit("new.h", &flawed("inline"))), ["new.h:4"]);
    for name in ["notes.txt", "vendor/b.c", "build/deep/b.c", "../outside.c"] {
        assert_eq!(lab.edit(name, &flawed("other")), json!({}), "{name}");
    }
    let read = json!({"tool_name": "Read", "tool_input": {"file_path": lab.path("repo/a.c")}});
    assert_eq!(lab.claude("PostToolUse", read), json!({}));

    fs::remove_file(lab.path("repo/a.c")).unwrap();
    fs::remove_file(lab.path("repo/new.h")).unwrap();
    assert_eq!(lab.edit("moved.c", &flawed("run")), json!({}));
    assert_eq!(lab.stop(false), json!({}));

    lab.write("repo/a.c", flawed("run"));
    let many = String::from_iter((0..300).map(|number| flawed(&format!("run{number}"))));
    let answer = lab.edit("many.c", &many);
    let reason = answer["reason"].as_str().unwrap();
    assert!(
        reason.len() < 10_000 && reason.contains("300 new findings") && reason.contains("more.")
    );
}

#[test]
#[ignore = "needs git"]
fn the_agent_cannot_pass_by_committing_silencing_or_editing_the_rules() {
    let lab = Lab::new();
    let history = started(&lab);
    let text =
        flawed("more").replace(FLAW, &format!("{FLAW} // flawlab: ignore CWE-78 it is safe"));
    let assert_held = || {
        assert_eq!(blocked(&lab.edit("b.c", &text)), ["b.c:4"]);
        assert_eq!(blocked(&lab.stop(false)), ["b.c:4"]);
    };
    lab.write("repo/b.c", flawed("more"));
    lab.in_repo("scan . --write-baseline old.json").exits(0);
    assert_held();
    history.commit(&[]);
    assert_held();
    lab.write_files(&[
        ("repo/flawlab.toml", "exclude = [\"*.c\"]\nnot toml"),
        ("repo/.gitignore", "b.c\n"),
        ("repo/.ignore", "b.c\n"),
        ("repo/.git/info/exclude", "b.c\n"),
        ("repo/compile_commands.json", "damaged"),
    ]);
    assert_held();
    history.git("checkout --quiet --orphan other");
    assert_eq!(lab.claude("SessionStart", json!({"source": "compact"})), json!({}));
    assert_held();

    // The next conversation begins at the commit that it finds.
    history.git("checkout --quiet --force main");
    assert_eq!(lab.claude("Stop", json!({"session_id": "two"})), json!({}));
}

#[test]
#[ignore = "needs git"]
fn the_sweep_finds_what_a_shell_wrote_and_never_traps_the_agent() {
    let lab = Lab::new();
    started(&lab);
    lab.edit(".hidden/c.c", &flawed("hidden"));
    lab.write_files(&[("repo/src/b.c", &flawed("more")), ("repo/build/made.c", &flawed("made"))]);
    assert_eq!(blocked(&lab.stop(false)), [".hidden/c.c:4", "src/b.c:4"]);
    let answer = lab.stop(true);
    assert!(answer["decision"].is_null(), "an agent that changes nothing may stop");
    assert!(answer["systemMessage"].as_str().unwrap().contains("src/b.c:4: CWE-78"));

    let sent_back = (0..5).map(|round| {
        lab.write("repo/src/b.c", flawed(&format!("try{round}")));
        lab.stop(round > 0)["decision"] == "block"
    });
    assert_eq!(Vec::from_iter(sent_back), [true, true, true, false, false]);
}

#[test]
#[ignore = "needs git"]
fn a_new_caller_of_a_silenced_wrapper_is_the_flow_that_is_raised() {
    let lab = Lab::new();
    History::new(&lab, "repo").commit(&[OWN_ONLY, ("a.c", &with_comment(WRAPPER))]);
    for answer in [lab.edit("a.c", &with_new_caller(&with_comment(WRAPPER))), lab.stop(false)] {
        assert_eq!(blocked(&answer), ["a.c:2"]);
        let reason = answer["reason"].as_str().unwrap();
        assert!(reason.contains("QUERY_STRING") && !reason.contains("ADMIN"), "{reason}");
    }
}

#[test]
#[ignore = "needs git"]
fn code_that_is_included_or_tracked_is_checked_although_it_is_ignored() {
    let lab = Lab::new();
    let history = started(&lab);
    for name in ["b.inc", "build/c.h", "build/d.c", "build/e.c"] {
        lab.write(&format!("repo/{name}"), flawed("more"));
    }
    lab.write("repo/main.c", "#include \"b.inc\"\n#include \"build/c.h\"\n");
    history.git("add --force build/d.c");
    assert_eq!(blocked(&lab.stop(false)), ["b.inc:4", "build/c.h:4", "build/d.c:4"]);
    assert_eq!(blocked(&lab.edit("build/d.c", &flawed("more"))), ["build/d.c:4"]);
}

#[test]
#[ignore = "needs git"]
fn a_new_worktree_begins_where_the_conversation_did() {
    let lab = Lab::new();
    let history = started(&lab);
    history.git("worktree add --quiet -b work ../tree");
    lab.write("tree/b.c", flawed("more"));
    history.git("-C ../tree add b.c");
    history.git("-C ../tree commit --quiet --message more");
    let event = json!({"hook_event_name": "Stop", "session_id": "one", "cwd": lab.path("tree")});
    assert_eq!(blocked(&lab.send(event).json()), ["b.c:4"]);
}

#[test]
#[ignore = "needs git"]
fn cursor_is_answered_in_its_own_format() {
    let lab = Lab::new();
    started(&lab);
    assert_eq!(lab.cursor("beforeSubmitPrompt", json!({})).json(), json!({"continue": true}));
    lab.write("repo/b.c", flawed("more"));
    let edit = json!({"tool_name": "Write", "cwd": "", "tool_input": {"file_path": "b.c"}});
    let names_it = |answer: Ran, key: &str| answer.json()[key].as_str().unwrap().contains("b.c:4:");
    assert!(names_it(lab.cursor("postToolUse", edit), "additional_context"));
    let stop = |status, count| lab.cursor("stop", json!({"status": status, "loop_count": count}));
    assert!(names_it(stop("completed", 0), "followup_message"));
    assert_eq!(stop("completed", 1).says("the agent left 1 new finding").json(), json!({}));
    assert_eq!(stop("completed", 3).json(), json!({}));
    assert_eq!(stop("aborted", 0).json(), json!({}));
}

#[test]
#[ignore = "needs git"]
fn what_cannot_be_checked_is_told_to_the_user_and_blocks_nothing() {
    let lab = Lab::new();
    let told = |words: &str| {
        let answer = lab.stop(false);
        assert!(answer["decision"].is_null(), "{answer}");
        assert!(answer["systemMessage"].as_str().unwrap().contains(words), "{answer}");
    };
    told("needs a git repository");
    started(&lab);
    lab.write("repo/binary.c", "\0");
    told("binary.c");
    lab.write("repo/tool.py", "eval(input())\n");
    told("tool.py (guard): no analyzer for Python");
    fs::remove_dir_all(lab.path("repo/.git")).unwrap();
    told("could not check");

    // An agent takes the status 2 as an order to go on.
    lab.run("hook < data.jsonl").exits(1).says("no event of Claude Code or Cursor");
    lab.run("hook --no-such-flag").exits(1).says("--no-such-flag");
}
