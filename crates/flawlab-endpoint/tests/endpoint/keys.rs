//! Keys reach the named server, and nothing else.

use flawlab_core::Cancel;
use flawlab_core::generator::Generator;
use flawlab_endpoint::Provider::{Anthropic, OpenAi};
use flawlab_endpoint::{Endpoint, EndpointOptions, Provider};
use serde_json::json;

use crate::client::*;
use crate::server::{Response, Server};

const KEY: &str = "sk-made-up-0123456789abcdefghij";

fn with_key(provider: Provider, key: &str, options: EndpointOptions) -> Endpoint {
    let variable = if provider == OpenAi { "OPENAI_API_KEY" } else { "ANTHROPIC_API_KEY" };
    let environment = |name: &str| (name == variable).then(|| key.to_owned());
    Endpoint::open_in(&environment, provider, "asked", options).unwrap()
}

#[test]
fn the_key_is_sent_in_the_interfaces_header_and_only_if_set() {
    for (provider, header, value) in
        [(OpenAi, "authorization", format!("Bearer {KEY}")), (Anthropic, "x-api-key", KEY.into())]
    {
        let server = Server::always(Response::saying(provider, "NO"));
        ask(&with_key(provider, &format!("{KEY}\r\n"), options(&server.url)), request("f"));
        ask(&with_key(provider, "", options(&server.url)), request("f"));
        let calls = server.calls();
        assert_eq!(calls[0].headers[header], value);
        assert_eq!(calls[0].headers.contains_key("anthropic-version"), provider == Anthropic);
        assert!(!calls[1].headers.contains_key(header));
    }
}

#[test]
fn the_usual_variable_names_the_server_unless_a_url_is_given() {
    let environment = |name: &str| (name == "OPENAI_BASE_URL").then(|| "http://[::1]:1".to_owned());
    let url = |options| {
        Endpoint::open_in(&environment, OpenAi, "m", options).unwrap().identity()["url"].clone()
    };
    assert_eq!(url(EndpointOptions::default()), "http://[::1]:1/v1");
    assert_eq!(url(options("http://[::1]:2/v1")), "http://[::1]:2/v1");
}

#[test]
fn a_hosted_api_needs_its_key_only_to_generate() {
    // Cancelled beforehand, so that nothing could leave this machine even without the check.
    let cancel = Cancel::default();
    cancel.cancel();
    for (provider, variable) in [(OpenAi, "OPENAI_API_KEY"), (Anthropic, "ANTHROPIC_API_KEY")] {
        let endpoint = open(provider, EndpointOptions::default());
        assert_holds(&endpoint.identity()["url"], "https://api.");
        assert_holds(&invalid(endpoint.generate(&rows(1), &cancel, &|_, _| {})), variable);
    }
}

#[test]
fn a_damaged_key_is_named_and_not_shown() {
    let server = Server::always(Response::saying(OpenAi, "NO"));
    let endpoint = with_key(OpenAi, "first-half\nsecond-half", options(&server.url));
    let message = invalid(generate(&endpoint, &rows(1)).1);
    assert_holds(&message, "OPENAI_API_KEY");
    assert!(!message.contains("half") && server.calls().is_empty());
}

#[test]
fn nothing_that_a_server_echoes_comes_out() {
    for_both(|provider| {
        let server = Server::start(move |call| {
            let echo = format!("{:?} {} p@ssw0rd-1 {KEY}", call.headers, call.path);
            let message = json!({"content": echo, "reasoning": echo, "refusal": echo});
            match call.row() {
                0 => Response::saying(provider, &echo),
                1 => Response::new(200, json!({"model": echo, "choices": [{"message": message}]})),
                2 => Response::new(200, echo),
                3 => Response::error(provider, 400, "invalid_prompt", &echo),
                4 => Response::error(provider, 400, "context_length_exceeded", &echo),
                5 => Response::new(500, format!("{} {KEY}", "x".repeat(380))),
                _ => Response::error(provider, 401, "", &format!("bad key {}…", &KEY[..20])),
            }
        });
        let url =
            server.url.replace("//", "//me:p%40ssw0rd-1@").replace("/v1", "/path-secret-3/v1")
                + "?api_key=query-secret-2&ticket=query-secret-4";
        let options = EndpointOptions { concurrency: 1, retries: 0, ..options(&url) };
        let endpoint = with_key(provider, KEY, options.clone());
        let (replies, result) = generate(&endpoint, &rows(7));
        assert_eq!(replies.len(), 6);
        let all =
            format!("{replies:?} {result:?} {endpoint:?} {options:?} {:?}", endpoint.observed());

        let login = "bWU6cEBzc3cwcmQtMQ==";
        assert_eq!(server.calls()[0].headers["authorization"], format!("Basic {login}"));
        assert_holds(&server.calls()[0].path, "api_key=query-secret-2");
        for secret in [&KEY[..10], "ssw0rd", "query-secret", "path-secret", login] {
            assert!(!all.contains(secret), "{secret} is in {all}");
        }
    });
}

#[test]
fn a_placeholder_key_does_not_change_answers() {
    let server = Server::always(Response::saying(OpenAi, "The list may be EMPTY."));
    let reply = ask(&with_key(OpenAi, "EMPTY", options(&server.url)), request("f"));
    assert_eq!(reply.text, "The list may be EMPTY.");
}

#[test]
fn a_redirect_is_not_followed() {
    for provider in PROVIDERS {
        let elsewhere = Server::always(Response::saying(provider, "NO"));
        let server = Server::always(Response::new(307, "").header("location", &elsewhere.url));
        let endpoint = with_key(provider, KEY, options(&server.url));
        assert_eq!(endpoint.window(), None);
        assert_holds(&invalid(generate(&endpoint, &rows(1)).1), &elsewhere.url);
        assert!(elsewhere.calls().is_empty());
    }
}

#[test]
fn a_new_key_keeps_the_identity_and_another_hidden_part_does_not() {
    let identity =
        |rest: &str| open(OpenAi, options(&format!("http://127.0.0.1:1{rest}"))).identity();
    assert_eq!(identity("/v1?jwt=first"), identity("/v1?jwt=second"));
    assert_ne!(identity("/v1?pool=first"), identity("/v1?pool=second"));
    assert_ne!(identity("/first/v1"), identity("/second/v1"));
}
