//! Fitting prompts to a server's window, and noticing those that it cut.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use flawlab_core::generator::{Generator, Message, Request, Role};
use flawlab_endpoint::Provider::OpenAi;
use serde_json::{Value, json};

use crate::client::*;
use crate::server::{Response, Server};

const WINDOW: u64 = 4096;
const LINE: &str = "    if (slot[i] == NULL) return -1;\n";
const LINE_TOKENS: u64 = 13;

fn tokens(messages: &[Value]) -> u64 {
    let lines = |message: &Value| message["content"].as_str().unwrap().lines().count() as u64;
    messages.iter().map(lines).sum::<u64>() * LINE_TOKENS
}

/// Drops turns and halves prompts as Ollama does. Behind a proxy it has none of its own routes.
fn ollama(has_own_routes: bool) -> Server {
    let is_loaded = AtomicBool::new(false);
    Server::start(move |call| {
        let mut messages = call.body["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let body = match call.path.as_str() {
            "/v1/chat/completions" => {
                while messages.len() > 1 && tokens(messages) > WINDOW {
                    messages = &messages[1..];
                }
                let read =
                    if tokens(messages) < WINDOW { tokens(messages) } else { WINDOW / 2 + 2 };
                json!({
                    "system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": read},
                    "choices": [{"message": {"content": "NO"}, "finish_reason": "stop"}],
                })
            }
            _ if !has_own_routes => return Response::new(404, ""),
            "/v1/models" => json!({"data": [{"id": "asked:latest", "owned_by": "library"}]}),
            "/api/generate" => json!({"done": !is_loaded.swap(true, SeqCst)}),
            "/api/ps" if is_loaded.load(SeqCst) => {
                json!({"models": [{"name": "asked:latest", "context_length": WINDOW}]})
            }
            "/api/chat" if tokens(messages) < WINDOW => {
                json!({"prompt_eval_count": tokens(messages)})
            }
            "/api/chat" => return Response::error(OpenAi, 400, "exceed_context_size_error", "no"),
            _ => json!({"models": []}),
        };
        Response::new(200, body)
    })
}

fn lines(count: u64) -> Request {
    request(&LINE.repeat(count as usize))
}

#[test]
fn exactly_the_prompts_that_ollama_cut_are_marked() {
    for has_own_routes in [true, false] {
        let server = ollama(has_own_routes);
        let lengths: Vec<u64> = (10..700).step_by(4).collect();
        let requests: Vec<_> = lengths.iter().map(|&count| lines(count)).collect();
        let endpoint = open(OpenAi, options(&server.url));
        assert_eq!(endpoint.window(), has_own_routes.then_some(4096));
        let (replies, _) = generate(&endpoint, &requests);
        for (row, count) in lengths.into_iter().enumerate() {
            assert_eq!(replies[&row].probably_truncated, count * LINE_TOKENS >= WINDOW, "{count}");
        }

        let mut with_example = lines(200);
        let example = [(Role::User, LINE.repeat(150)), (Role::Assistant, "NO".into())];
        with_example.messages.splice(..0, example.map(|(role, text)| Message::new(role, text)));
        assert!(ask(&endpoint, with_example).probably_truncated);
    }
}

#[test]
fn a_count_that_is_only_a_placeholder_marks_nothing() {
    assert!(!reply_to(OpenAi, lines(900), Response::counting(OpenAi, "NO", 1)).probably_truncated);
}

#[test]
fn the_server_counts_only_prompts_that_may_not_fit() {
    let vllm = Server::start(|call| {
        let entry = json!({"id": "asked", "owned_by": "vllm", "max_model_len": WINDOW});
        Response::new(
            200,
            match call.body["messages"].as_array() {
                Some(messages) => json!({"count": tokens(messages)}),
                None => json!({"data": [entry]}),
            },
        )
    });
    for server in [vllm, ollama(true)] {
        let endpoint = open(OpenAi, options(&server.url));
        let count = |length| u64::from(endpoint.count_tokens(&lines(length).messages).unwrap());
        endpoint.window();
        let look_ups = server.calls().len();
        assert!(count(20) > 20 * LINE_TOKENS && count(5000) > 5000 * LINE_TOKENS);
        assert_eq!(server.calls().len(), look_ups);
        assert_eq!([count(230), count(230)], [230 * LINE_TOKENS + 8; 2]);
        assert_eq!(server.calls().len(), look_ups + 1);
        assert!(count(330) > WINDOW);
    }
}
