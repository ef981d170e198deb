//! Short ways to open an endpoint and to ask it. No test sees the real environment's keys or URLs.

use std::collections::BTreeMap;
use std::sync::Mutex;

use flawlab_core::generator::{Generator, Message, Reply, Request, Role};
use flawlab_core::{Cancel, ModelError};
use flawlab_endpoint::{Endpoint, EndpointOptions, Provider};

use crate::server::{Response, Server};

pub const PROVIDERS: [Provider; 2] = [Provider::OpenAi, Provider::Anthropic];

/// Runs `test` for both providers at once, since many tests mostly wait.
pub fn for_both(test: impl Fn(Provider) + Sync) {
    std::thread::scope(|scope| {
        for provider in PROVIDERS {
            let test = &test;
            scope.spawn(move || test(provider));
        }
    });
}

pub fn options(url: &str) -> EndpointOptions {
    EndpointOptions { url: Some(url.to_owned()), ..EndpointOptions::default() }
}

pub fn open(provider: Provider, options: EndpointOptions) -> Endpoint {
    Endpoint::open_in(&|_| None, provider, "asked", options).unwrap()
}

pub fn request(prompt: &str) -> Request {
    let messages = vec![Message::new(Role::User, prompt)];
    Request { messages, max_output: 16, ..Request::default() }
}

pub fn scored(prompt: &str) -> Request {
    Request { score_words: vec!["YES".into(), "NO".into()], ..request(prompt) }
}

pub fn rows(count: usize) -> Vec<Request> {
    (0..count).map(|row| request(&format!("row {row}"))).collect()
}

pub fn generate(
    endpoint: &Endpoint,
    requests: &[Request],
) -> (BTreeMap<usize, Reply>, Result<(), ModelError>) {
    let replies = Mutex::new(BTreeMap::new());
    let result = endpoint.generate(requests, &Cancel::default(), &|index, reply| {
        assert!(replies.lock().unwrap().insert(index, reply).is_none(), "answered twice");
    });
    (replies.into_inner().unwrap(), result)
}

pub fn ask(endpoint: &Endpoint, request: Request) -> Reply {
    let (mut replies, result) = generate(endpoint, &[request]);
    result.unwrap();
    replies.remove(&0).unwrap()
}

/// The reply that `response` becomes. It must take exactly one call.
pub fn reply_to(provider: Provider, request: Request, response: Response) -> Reply {
    let server = Server::always(response);
    let reply = ask(&open(provider, options(&server.url)), request);
    assert_eq!(server.calls().len(), 1, "{reply:?}");
    reply
}

pub fn invalid(result: Result<(), ModelError>) -> String {
    match result {
        Err(error) if !error.is_resumable() => error.to_string(),
        other => panic!("expected Invalid, got {other:?}"),
    }
}

pub fn unavailable(result: Result<(), ModelError>) -> String {
    match result {
        Err(error) if error.is_resumable() => error.to_string(),
        other => panic!("expected Unavailable, got {other:?}"),
    }
}

#[track_caller]
pub fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in `{text}`");
}

pub fn gap(before: &str, after: &str) -> Request {
    let messages = [before, after].map(|code| Message::new(Role::User, code)).into();
    Request { messages, fills: true, ..request("") }
}
