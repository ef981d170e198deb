//! Each of the three controllers decides a case.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::lab::*;
use crate::project::*;
use crate::server::{Response, Server, completion, error, question, reply};

fn tool_call(name: &str, arguments: &str) -> Response {
    let call = json!({
        "id": format!("call-{name}"),
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    });
    completion(json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
}

fn overflow_plan() -> Value {
    plan("packet.c", "parse(data, size);", &[OVERFLOW])
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn the_default_controller_takes_both_routes_and_searches_past_a_fault_that_the_fix_left() {
    let lab = Lab::with_audit_tools();
    let files = [
        ("main.c", "int main(void) { return 0; }\n"),
        ("limit.c", "int limit(void) { return 64; }\n"),
        (
            "packet.c",
            &format!(
                "#include <string.h>\nint limit(void);\nint other(void) {{ return limit(); }}\n{COPY_NAME}\n"
            ),
        ),
    ];
    let commit = lab.repository("repo", &files);
    let two_faults = "int f(const char *text, int *out) {\n if (*text == 'A') return text[-1];\n \
         if (*text == 'z' «|&& text[1]») *out = text[2];\n return 0;\n}";
    let in_cpp = "int f(const char *text) { return «text[-1]|*text» + ::abs(0); }";
    lab.write_lines(
        "data.jsonl",
        [row("project", COPY_NAME, &commit), pair("function", two_faults), pair("c++", in_cpp)],
    );
    let cases = &lab.json(&format!("{RUN} --search-seconds 300"))["cases"];
    for (at, route) in ["project", "function", "function"].into_iter().enumerate() {
        assert_outcome(&cases[at], "confirmed", "the faulting frame is in it");
        assert_eq!(json!([cases[at]["controller"], cases[at]["route"]]), json!(["default", route]));
    }
    assert_eq!(lab.json("audit replay audit")["differing"], 0);
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn the_default_controller_does_not_take_what_a_function_returns_for_a_leak() {
    let lab = Lab::with_audit_tools();
    let stricter = "char *f(const char *s, char **copy) { «|if (*s == 'A') return 0;» *copy = strdup(s); \
         return strdup(s); }";
    lab.write_lines("data.jsonl", [with(pair("f", stricter), "cwe", json!(["CWE-401"]))]);
    let case = &lab.json(&format!("{RUN} --search-seconds 1 --attempts 1"))["cases"][0];
    assert_outcome(case, "undecided", "lsan did not fire");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_model_reads_errs_and_decides_and_a_kill_repeats_no_turn() {
    let lab = packet_lab();
    let server = Server::new(|turn, _| match turn {
        0 => tool_call("read", r#"{"path": "packet.c", "revision": "fixed"}"#),
        1 => tool_call("search", "{not JSON"),
        2 => tool_call("try", &plan("packet.c", "missing = 1;", &[]).to_string()),
        3 => Response::Never,
        _ => tool_call("try", &overflow_plan().to_string()),
    });
    let command = format!("{RUN} --case copy_name {}", server.model());
    let mut first = lab.command(&command).spawn().unwrap();
    server.wait_for(4);
    first.kill().and_then(|()| first.wait()).unwrap();
    let case = &lab.json(&command)["cases"][0];
    assert_outcome(case, "confirmed", "both ways");

    let requests = server.requests();
    assert_eq!((requests.len(), &requests[3], &case["attempts"]), (5, &requests[4], &json!(2)));
    for (turn, words) in
        ["-    if (size < 1", "sizeof name", "not JSON", "undeclared identifier"].iter().enumerate()
    {
        assert!(question(&requests[turn]).contains(words), "{}", question(&requests[turn]));
    }
    let messages = &requests[1]["messages"];
    assert!(messages[0]["content"].as_str().unwrap().starts_with("# Auditing a label"));
    assert_eq!(
        (&messages[2]["tool_calls"][0]["id"], &messages[3]["tool_call_id"]),
        (&json!("call-read"), &json!("call-read"))
    );
    assert_eq!(requests[0]["tools"][3]["function"]["name"], "try");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_model_that_runs_out_of_budget_or_only_claims_a_result_changes_no_label() {
    let lab = packet_lab();
    let server = Server::new(|_, request| {
        let task = request["messages"][1].to_string();
        if task.contains(r#"\"id\": \"count_spaces"#) {
            reply("The outcome is: confirmed.")
        } else {
            tool_call("show", "")
        }
    });
    let cases = &lab.json(&format!("{RUN} --case-tokens 250 {}", server.model()))["cases"];
    assert_outcome(&cases[0], "undecided", "--case-tokens");
    assert_outcome(&cases[1], "undecided", "nothing shown");
    assert_eq!(server.requests().len(), 4);
    assert_eq!(lab.json("audit apply audit")["left_out"], json!({"undecided": 2}));
    assert!(json_lines(&lab.read("audit/samples.jsonl")).iter().all(|row| row["label"] == 1));
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_model_that_needs_the_responses_api_decides_and_a_rejected_temperature_is_said() {
    let lab = packet_lab();
    let server = Server::new(|_, request| {
        let Some(input) = request["input"].as_array() else {
            return error(400, "", "To use function tools, use /v1/responses.");
        };
        if request.get("temperature").is_some() {
            return error(400, "", "Unsupported parameter: 'temperature'");
        }
        let has_reasoned = input.iter().any(|item| item["encrypted_content"] == "x");
        let (name, arguments) = if has_reasoned {
            ("try", overflow_plan().to_string())
        } else {
            ("show", "{}".to_owned())
        };
        let output = json!([
            {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "x"},
            {"type": "function_call", "call_id": name, "name": name, "arguments": arguments},
        ]);
        Response::Json(200, json!({"status": "completed", "output": output}))
    });
    let ran = lab.run(&format!("{RUN} --case copy_name --json {}", server.model()));
    let case = &ran.exits(0).says("rejected `temperature`").json()["cases"][0];
    assert_outcome(case, "confirmed", "both ways");
    let stored = lab.shell("cat audit/cases/*/conversation-*.json").output().unwrap().stdout;
    let called = &serde_json::from_slice::<Value>(&stored).unwrap()["called"];
    assert_eq!(
        json!([called["routes"], called["dropped"]]),
        json!([["/responses"], ["temperature"]])
    );
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_lasting_rejection_is_the_users_to_fix_and_an_outage_is_not() {
    let lab = packet_lab();
    for (status, message, flags, exit, words) in [
        (400, "tools are switched off", "", 2, "switched off"),
        (400, "reasoning_effort is unknown", "--reasoning-effort low", 2, "--reasoning-effort"),
        (400, "tools are switched off", "--controller default", 2, "--controller model"),
        (503, "down", "--retries 0", 3, "goes on from there"),
    ] {
        let server = Server::new(move |_, _| error(status, "", message));
        lab.run(&format!("{RUN} --case copy_name {} {flags}", server.model()))
            .exits(exit)
            .says(words);
    }
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_tool_call_that_was_cut_off_is_not_kept_and_a_higher_limit_goes_on() {
    let lab = packet_lab();
    let server = Server::new(|_, request| {
        if request["max_tokens"] != 50 {
            return tool_call("try", &overflow_plan().to_string());
        }
        let call = json!({"id": "half", "function": {"name": "try", "arguments": "{\"harn"}});
        completion(json!({"content": null, "tool_calls": [call]}), "length")
    });
    let case = |limit: u32| {
        let flags = format!("--case copy_name --max-output {limit} {}", server.model());
        lab.json(&format!("{RUN} {flags}"))["cases"][0].clone()
    };
    for _ in 0..2 {
        assert_outcome(&case(50), "undecided", "--max-output");
        assert_eq!(server.requests().len(), 2);
    }
    assert_outcome(&case(5000), "confirmed", "both ways");
    assert_eq!(server.requests()[2]["messages"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn an_agent_decides_a_case_over_mcp() {
    let lab = packet_lab();
    lab.open_audit("");
    let request = |id: u32, method: &str, params: Value| {
        json!({
            "jsonrpc": "2.0",
            "id": id,
            "method": method,
            "params": params,
        })
    };
    let call = |id, name: &str, arguments: Value| {
        request(id, "tools/call", json!({"name": name, "arguments": arguments}))
    };
    let messages = [
        request(0, "initialize", json!({"protocolVersion": "2025-06-18"})),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        request(1, "tools/list", Value::Null),
        call(2, "read", json!({"case": "copy_name", "path": "../../data.jsonl"})),
        call(3, "search", json!({"case": "copy_name", "pattern": "int pars."})),
        call(4, "try", with(overflow_plan(), "case", "copy_name")),
        call(5, "cases", json!({})),
    ];
    let mut server = lab.command("audit mcp audit").stdin(Stdio::piped()).spawn().unwrap();
    let lines: String = messages.iter().map(|message| format!("{message}\n")).collect();
    server.stdin.take().unwrap().write_all(format!("{lines}not JSON\n").as_bytes()).unwrap();
    let answers = json_lines(&Ran::from(server.wait_with_output().unwrap()).exits(0).out);
    let text = |index: usize| answers[index]["result"]["content"][0]["text"].as_str().unwrap();

    assert_eq!(answers[0]["result"]["protocolVersion"], "2025-06-18");
    assert!(
        lab.run("audit skill").out.contains(answers[0]["result"]["instructions"].as_str().unwrap())
    );
    assert_eq!(answers[1]["result"]["tools"].as_array().unwrap().len(), 5);
    assert!(
        answers[2]["result"]["isError"] == true && text(3).starts_with("packet.c:20:int parse("),
        "{}",
        text(3)
    );
    assert_outcome(&serde_json::from_str(text(4)).unwrap(), "confirmed", "both ways");
    assert!(text(5).contains("count_spaces") && !text(5).contains("copy_name"));
    assert_eq!(answers[6]["error"]["code"], -32700);
}
