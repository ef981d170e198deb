//! Servers that reject a parameter.

use flawlab_core::generator::{Generator, Message, Request, Role, Stop};
use flawlab_endpoint::Provider::{Anthropic, OpenAi};
use flawlab_endpoint::{EndpointOptions, Provider};
use serde_json::json;

use crate::client::*;
use crate::server::{Response, Server};

/// Rejects the first of `rules` whose parameter was sent.
fn strict(provider: Provider, rules: &'static [(&str, u16, &str)]) -> Server {
    Server::start(move |call| match rules.iter().find(|(name, ..)| call.body.get(name).is_some()) {
        Some((_, status, message)) => Response::error(provider, *status, "bad", message),
        None => Response::saying(provider, "NO\nEND and more"),
    })
}

fn demanding() -> Vec<Request> {
    vec![Request { seed: Some(7), stop: vec!["\nEND".into()], ..scored("f") }; 40]
}

#[test]
fn each_rejection_happens_once_whatever_the_concurrency() {
    let server = strict(
        OpenAi,
        &[
            ("max_tokens", 400, "'max_tokens' is not supported. Use 'max_completion_tokens'."),
            ("temperature", 400, "Unsupported value: 'temperature' does not support 0."),
            ("logprobs", 403, "You are not allowed to request logprobs from this model"),
            ("seed", 422, "Unknown name \"seed\": Cannot find field."),
            ("stop", 400, "'stop' is not supported with reasoning_effort"),
        ],
    );
    let reasoning_effort = Some("low".into());
    let endpoint = open(OpenAi, EndpointOptions { reasoning_effort, ..options(&server.url) });
    for _ in 0..2 {
        let (replies, result) = generate(&endpoint, &demanding());
        result.unwrap();
        assert_eq!(replies.values().filter(|reply| reply.text == "NO").count(), 40);
    }
    assert_eq!(server.calls().len(), 80 + 5);
    let observed = endpoint.observed();
    assert_eq!(observed.dropped, ["max_tokens", "temperature", "logprobs", "seed", "stop"]);
    let sent = json!({"model": "asked", "max_completion_tokens": 16, "reasoning_effort": "low"});
    assert_eq!(json!(observed.sent), sent);
    assert_holds(&observed.warnings[0], "temperature");
}

#[test]
fn a_default_temperature_gives_way_and_a_chosen_one_does_not() {
    for provider in PROVIDERS {
        for rule in [
            &[("temperature", 400, "`temperature` is deprecated for this model.")],
            &[("temperature", 422, "temperature must be greater than 0")],
        ] {
            let server = strict(provider, rule);
            let endpoint = open(provider, options(&server.url));
            assert!(!endpoint.samples_regardless());
            let draft = Request { temperature: 0.2, temperature_is_optional: true, ..request("f") };
            generate(&endpoint, &[draft, request("f")]).1.unwrap();
            assert!(endpoint.samples_regardless());
            assert_eq!(endpoint.observed().dropped, ["temperature"]);
            let chosen = Request { temperature: 0.7, ..request("f") };
            assert_holds(&invalid(generate(&endpoint, &[chosen]).1), "--temperature");
        }
    }
}

#[test]
fn a_rejected_effort_stops_the_run() {
    for (provider, rule) in [
        (Anthropic, &[("output_config", 400, "This model does not support the effort parameter.")]),
        (OpenAi, &[("reasoning_effort", 400, "Unrecognized request argument: reasoning_effort")]),
        (OpenAi, &[("reasoning_effort", 400, "\"asked\" does not support thinking")]),
    ] {
        let server = strict(provider, rule);
        let options =
            EndpointOptions { reasoning_effort: Some("low".into()), ..options(&server.url) };
        let (replies, result) = generate(&open(provider, options), &rows(9));
        assert_holds(&invalid(result), "--reasoning-effort");
        assert!(replies.is_empty());
    }
}

#[test]
fn what_clashes_with_the_effort_gives_way_to_it() {
    let server =
        strict(OpenAi, &[("logprobs", 400, "reasoning_effort cannot be used with logprobs")]);
    let options = EndpointOptions { reasoning_effort: Some("low".into()), ..options(&server.url) };
    let endpoint = open(OpenAi, options);
    ask(&endpoint, scored("f"));
    assert_eq!(endpoint.observed().sent["reasoning_effort"], "low");
}

#[test]
fn fewer_alternatives_are_tried_before_none() {
    let server = Server::start(|call| match call.body["top_logprobs"].as_u64() {
        Some(6..) => Response::error(OpenAi, 400, "", "top_logprobs must be at most 5"),
        _ => Response::saying(OpenAi, "NO"),
    });
    let endpoint = open(OpenAi, options(&server.url));
    ask(&endpoint, scored("f"));
    assert_eq!(endpoint.observed().sent["top_logprobs"], 5);
}

#[test]
fn a_rejected_system_turn_joins_the_first_user_turn() {
    for (status, message) in [
        (500, "System role not supported"),
        (500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        (400, "Only user and assistant roles are supported!"),
        (400, "Developer instruction is not enabled for this model"),
    ] {
        let server = Server::start(move |call| match call.body["messages"][0]["role"].as_str() {
            Some("system") => Response::error(OpenAi, status, "", message),
            _ => Response::saying(OpenAi, call.prompt()),
        });
        let mut request = request("code");
        request.messages.insert(0, Message::new(Role::System, "Be brief."));
        assert_eq!(ask(&open(OpenAi, options(&server.url)), request).text, "Be brief.\n\ncode");
    }
}

#[test]
fn a_value_that_only_the_user_can_change_names_its_flag() {
    for provider in PROVIDERS {
        for (message, flag) in [
            ("max_tokens is too large: 16. This model supports at most 8", "--max-output"),
            ("max_tokens and max_completion_tokens are unknown here", "--max-output"),
            ("temperature: range: 0..1", "--temperature"),
            ("effort: Input should be 'low' or 'high'", "--reasoning-effort"),
        ] {
            let server = Server::always(Response::error(provider, 400, "", message));
            let reasoning_effort = Some("lwo".into());
            let options = EndpointOptions { reasoning_effort, ..options(&server.url) };
            let request = Request { temperature: 1.5, ..request("f") };
            assert_holds(&invalid(generate(&open(provider, options), &[request]).1), flag);
            assert!(server.calls().len() <= 2);
        }
    }
}

#[test]
fn a_parameter_that_has_worked_is_not_dropped_for_one_rows_error() {
    let server = Server::start(|call| match call.row() {
        1 => Response::error(OpenAi, 400, "", "cannot parse `int temperature = read();`"),
        _ => Response::saying(OpenAi, "NO"),
    });
    let endpoint = open(OpenAi, EndpointOptions { concurrency: 1, ..options(&server.url) });
    let (replies, _) = generate(&endpoint, &rows(3));
    assert!(matches!(replies[&1].stop, Stop::Failed(_)));
    assert_eq!(server.calls().last().unwrap().body["temperature"], 0.0);
}
