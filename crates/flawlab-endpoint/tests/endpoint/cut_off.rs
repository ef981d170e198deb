//! Replies that were cut off inside reasoning which the chat template had opened.

use flawlab_core::generator::{Generator, Stop};
use flawlab_endpoint::EndpointOptions;
use flawlab_endpoint::Provider::OpenAi;
use serde_json::{Value, json};

use crate::client::*;
use crate::server::{Response, Server};

const THOUGHT: &str = "The loop writes past the buffer. Answer: Yes. Or does";

fn ending(message: Value, finish_reason: &str) -> Response {
    Response::new(200, json!({"choices": [{"message": message, "finish_reason": finish_reason}]}))
}

fn cut_off(text: &str) -> Response {
    ending(json!({ "content": text }), "length")
}

/// Whether the replies to 20 rows, which are all cut off, are taken for reasoning.
fn are_reasoning(server: &Server) -> bool {
    let endpoint = open(OpenAi, EndpointOptions { concurrency: 1, ..options(&server.url) });
    let (replies, result) = generate(&endpoint, &rows(20));
    result.unwrap();
    assert_eq!((replies.len(), &endpoint.observed().sent["max_tokens"]), (20, &json!(16)));
    let is_reasoning = replies[&0].reasoning.is_some();
    for reply in replies.values() {
        assert_eq!((&reply.stop, reply.text.is_empty()), (&Stop::Length, is_reasoning));
    }
    is_reasoning
}

#[test]
fn a_template_that_the_server_shows_decides() {
    for owner in ["llamacpp", "vllm"] {
        for (end, is_opened) in [("<think>\n", true), ("<think>\n\n</think>\n", false), ("", false)]
        {
            let server = Server::start(move |call| match call.path.as_str() {
                "/v1/models" => Response::new(200, json!({"data": [{"owned_by": owner}]})),
                "/v1/chat/completions" => cut_off(THOUGHT),
                _ => Response::new(200, json!({"prompt": format!("<u>Hello there<a>{end}")})),
            });
            assert_eq!(are_reasoning(&server), is_opened, "{owner} {end}");
        }
    }
}

#[test]
fn otherwise_one_control_question_decides() {
    let finished = |message| ending(message, "stop");
    for (text, control, is_reasoning) in [
        (THOUGHT, finished(json!({"content": "Easy.</think>OK"})), true),
        (THOUGHT, finished(json!({"content": "OK", "reasoning": "Easy."})), true),
        (THOUGHT, finished(json!({"content": "OK"})), false),
        (THOUGHT, cut_off(THOUGHT), true),
        ("Yes. The loop writes past", cut_off("Yes. Yes. Yes"), false),
    ] {
        let server = Server::start(move |call| match call.path.as_str() {
            "/v1/models" => Response::new(404, ""),
            _ if call.prompt().starts_with("row") => cut_off(text),
            _ => control.clone(),
        });
        assert_eq!(are_reasoning(&server), is_reasoning, "{text}");
        assert_eq!(server.calls().len(), 1 + 20 + 1);
    }
}

#[test]
fn a_later_reply_that_closes_its_reasoning_spares_the_control_question() {
    let server = Server::start(|call| match call.path.as_str() {
        "/v1/models" => Response::new(404, ""),
        _ if call.row() < 2 => cut_off(THOUGHT),
        _ => Response::saying(OpenAi, "It is bounded.</think>NO"),
    });
    let (replies, _) = generate(&open(OpenAi, options(&server.url)), &rows(4));
    assert_eq!((replies[&0].reasoning.as_deref(), server.calls().len()), (Some(THOUGHT), 1 + 4));
}
