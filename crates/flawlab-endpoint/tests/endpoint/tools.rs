//! What goes back to a server with the results of its tool calls.

use flawlab_core::generator::{Message, Request, Role, ToolDefinition, ToolUse};
use flawlab_endpoint::Provider::OpenAi;
use serde_json::{Value, json};

use crate::client::*;
use crate::server::{Response, Server};

/// Takes one turn at `first_url`, and sends the result of its call to `second_url`.
fn two_turns(first_url: &str, second_url: &str) {
    let tool =
        ToolDefinition { name: "read".into(), description: "Reads.".into(), schema: json!({}) };
    let mut request = Request { tools: vec![tool], ..request("Go.") };
    let tool_use = ask(&open(OpenAi, options(first_url)), request.clone()).tool_use;
    request.messages.push(Message { tool_use, ..Message::new(Role::Assistant, "") });
    let tool_use = Some(ToolUse::Result("c1".into()));
    request.messages.push(Message { tool_use, ..Message::new(Role::User, "text") });
    assert!(ask(&open(OpenAi, options(second_url)), request).tool_use.is_some());
}

fn chat_turn(arguments: &str) -> Value {
    let function = json!({"name": "read", "arguments": arguments});
    let call =
        json!({"id": "c1", "type": "function", "function": function, "extra_content": "signed"});
    json!({"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": [call]})
}

fn chat_reply(arguments: &str) -> Response {
    let choice = json!({"message": chat_turn(arguments), "finish_reason": "tool_calls"});
    Response::new(200, json!({"choices": [choice]}))
}

#[test]
fn reasoning_goes_back_with_the_calls_and_broken_arguments_do_not() {
    let server = Server::always(chat_reply(r#"{"path": "a"#));
    two_turns(&server.url, &server.url);
    assert_eq!(server.calls()[1].body["messages"][1], chat_turn("{}"));
}

#[test]
fn a_server_that_rejects_its_own_reasoning_gets_the_calls_alone() {
    let server = Server::start(|call| match call.body["messages"][1].get("reasoning_content") {
        Some(_) => Response::error(OpenAi, 400, "", "property 'reasoning_content' is unsupported"),
        None => chat_reply("{}"),
    });
    two_turns(&server.url, &server.url);
    assert_eq!(server.calls().len(), 3);
}

#[test]
fn the_responses_api_gets_its_reasoning_back_unless_that_is_only_an_id() {
    let call = json!({"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{}"});
    let mut call_with_id = call.clone();
    call_with_id["id"] = json!("fc1");
    let encrypted =
        json!({"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "x"});
    let result = json!({"type": "function_call_output", "call_id": "c1", "output": "text"});
    for (reasoning, sent_back) in [
        (encrypted.clone(), vec![encrypted, call_with_id.clone(), result.clone()]),
        (json!({"type": "reasoning", "id": "r1"}), vec![call.clone(), result.clone()]),
    ] {
        let body = json!({"status": "completed", "output": [reasoning, call_with_id]});
        let server = Server::always(Response::new(200, body));
        let url = format!("{}/responses", server.url);
        two_turns(&url, &url);
        let body = &server.calls()[1].body;
        assert_eq!(body["input"].as_array().unwrap()[1..], sent_back);
        assert_eq!(body["include"], json!(["reasoning.encrypted_content"]));
        assert_eq!(
            json!([body["tools"][0]["name"], body["tools"][0]["strict"]]),
            json!(["read", false])
        );

        // A resumed conversation may meet the other interface.
        let chat = Server::always(chat_reply("{}"));
        two_turns(&chat.url, &url);
        assert_eq!(server.calls()[2].body["input"][1], call);
        two_turns(&url, &chat.url);
        assert_eq!(
            chat.calls()[1].body["messages"][1]["tool_calls"][0]["function"]["name"],
            "read"
        );
    }
}
