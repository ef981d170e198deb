//! What is sent to a working server, and what is made of its replies.

use flawlab_core::Usage;
use flawlab_core::generator::{Generator, Message, Request, Role, Stop, ToolDefinition, ToolUse};
use flawlab_endpoint::Provider::{Anthropic, OpenAi};
use flawlab_endpoint::{Endpoint, EndpointOptions};
use serde_json::{Value, json};

use crate::client::*;
use crate::server::{Response, Server};

fn choice(choice: Value) -> Response {
    Response::new(200, json!({ "choices": [choice] }))
}

#[test]
fn each_interface_gets_its_own_body() {
    let request = Request {
        messages: vec![Message::new(Role::System, "Be brief."), Message::new(Role::User, "\"é\"")],
        temperature: 0.5,
        seed: Some(u64::MAX),
        stop: vec!["\n\n".into(), "END".into()],
        ..scored("")
    };
    let turn = json!({"role": "user", "content": "\"é\""});
    let openai = json!({
        "model": "asked", "messages": [{"role": "system", "content": "Be brief."}, turn],
        "max_tokens": 16, "temperature": 0.5, "seed": i32::MAX, "stop": ["\n\n", "END"],
        "logprobs": true, "top_logprobs": 20, "reasoning_effort": "low",
    });
    let anthropic = json!({
        "model": "asked", "system": "Be brief.", "messages": [turn], "max_tokens": 16,
        "temperature": 0.5, "stop_sequences": ["END"], "output_config": {"effort": "low"},
    });
    for (provider, path, mut body) in
        [(OpenAi, "/v1/chat/completions", openai), (Anthropic, "/v1/messages", anthropic)]
    {
        let server = Server::always(Response::saying(provider, "YES"));
        let reasoning_effort = Some("low".into());
        let endpoint = open(provider, EndpointOptions { reasoning_effort, ..options(&server.url) });
        let reply = ask(&endpoint, request.clone());

        assert_eq!((reply.text.as_str(), reply.stop), ("YES", Stop::Finished));
        assert_eq!(reply.usage, Some(Usage { input_tokens: 90, output_tokens: 10 }));
        assert!(reply.seconds > 0.0 && reply.log_probs.is_empty());
        let call = &server.calls()[0];
        assert_eq!((call.path.as_str(), &call.body), (path, &body));
        body.as_object_mut().unwrap().retain(|name, _| name != "messages" && name != "system");
        assert_eq!(json!(endpoint.observed().sent), body);
        assert_eq!(endpoint.observed().served_by[0], "served");
    }
}

#[test]
fn anthropic_gets_its_signed_turn_back_and_all_results_in_one_message() {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {"path": id}});
    let content =
        json!([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, call("a"), call("b")]);
    let server =
        Server::always(Response::new(200, json!({"content": content, "stop_reason": "tool_use"})));
    let endpoint = open(Anthropic, options(&server.url));
    let tool = ToolDefinition {
        name: "read".into(),
        description: "Reads.".into(),
        schema: json!({"type": "object"}),
    };
    let mut request = Request { tools: vec![tool], ..request("Go.") };
    let tool_use = ask(&endpoint, request.clone()).tool_use;
    let Some(ToolUse::Calls { calls, .. }) = tool_use.clone() else { panic!("no calls") };
    assert_eq!(calls[1].arguments, r#"{"path":"b"}"#);

    request.messages.push(Message { tool_use, ..Message::new(Role::Assistant, "") });
    request.messages.extend(calls.into_iter().map(|call| Message {
        tool_use: Some(ToolUse::Result(call.id)),
        ..Message::new(Role::User, "text")
    }));
    ask(&endpoint, request);
    let body = &server.calls()[1].body;
    let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": "text"});
    assert_eq!(body["messages"][1], json!({"role": "assistant", "content": content}));
    assert_eq!(body["messages"][2], json!({"role": "user", "content": [result("a"), result("b")]}));
    assert_eq!(body["tools"][0]["input_schema"], json!({"type": "object"}));
}

#[test]
fn describing_a_model_calls_no_server() {
    for provider in PROVIDERS {
        let server = Server::always(Response::new(500, ""));
        let endpoint = open(provider, EndpointOptions { window: Some(99), ..options(&server.url) });
        let messages = request("int f(void);").messages;
        assert_eq!(endpoint.render(&messages).unwrap(), "[user]\nint f(void);");
        assert!(endpoint.count_tokens(&messages).unwrap() >= 5);
        assert_eq!(endpoint.identity()["url"], server.url);
        assert_eq!(endpoint.window(), Some(99));
        generate(&endpoint, &[]).1.unwrap();
        assert!(!endpoint.is_local() && server.calls().is_empty());
    }
}

#[test]
fn identity_follows_what_decides_replies_and_nothing_else() {
    let here = || options("http://127.0.0.1:1/v1");
    let identity = |provider, name, options| {
        Endpoint::open_in(&|_| None, provider, name, options).unwrap().identity()
    };
    let first = identity(OpenAi, "a", here());
    let effort = EndpointOptions { reasoning_effort: Some("high".into()), ..here() };
    assert_ne!(first, identity(OpenAi, "b", here()));
    assert_ne!(first, identity(Anthropic, "a", here()));
    assert_ne!(first, identity(OpenAi, "a", options("http://127.0.0.1:2/v1")));
    assert_ne!(first, identity(OpenAi, "a", effort));
    let same = EndpointOptions { concurrency: 1, ..options("http://me:pass@127.0.0.1:1/") };
    assert_eq!(first, identity(OpenAi, "a", same));
}

#[test]
fn bad_options_name_their_cause() {
    let here = || options("http://127.0.0.1:1");
    for (name, options, cause) in [
        ("m", options("localhost:8000"), "http://"),
        ("m", options("http://"), "not a usable URL"),
        ("", here(), "no name"),
        ("m", EndpointOptions { concurrency: 0, ..here() }, "--concurrency"),
        ("m", EndpointOptions { timeout: std::time::Duration::ZERO, ..here() }, "--timeout"),
    ] {
        assert_holds(
            &invalid(Endpoint::open_in(&|_| None, OpenAi, name, options).map(drop)),
            cause,
        );
    }
}

#[test]
fn the_window_is_asked_for_once() {
    let vllm = json!([{"id": "x", "max_model_len": 1}, {"id": "asked", "max_model_len": 8192}]);
    let old_llama = json!([{"id": "x.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 9}}]);
    for (models, window, calls) in
        [(vllm, Some(8192), 1), (old_llama, Some(256), 2), (json!([{"id": "asked"}]), None, 1)]
    {
        let server = Server::start(move |call| match call.path.as_str() {
            "/v1/models" => Response::new(200, json!({ "data": models })),
            "/props" => Response::new(200, json!({"default_generation_settings": {"n_ctx": 256}})),
            _ => Response::new(404, ""),
        });
        let endpoint = open(OpenAi, options(&server.url));
        assert_eq!([endpoint.window(), endpoint.window()], [window, window]);
        assert_eq!(server.calls().len(), calls);
    }
}

#[test]
fn reasoning_that_spends_the_budget_is_no_answer() {
    let spent = |message| choice(json!({"message": message, "finish_reason": "length"}));
    let thinking = json!([{"type": "thinking", "thinking": "YES"}, {"type": "redacted_thinking"}]);
    let nested = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "YES"}]}]);
    for (provider, response) in [
        (OpenAi, spent(json!({"content": null, "reasoning_content": "YES"}))),
        (OpenAi, spent(json!({"content": "", "reasoning": "YES"}))),
        (OpenAi, spent(json!({ "content": nested }))),
        (Anthropic, Response::new(200, json!({"content": thinking, "stop_reason": "max_tokens"}))),
    ] {
        let reply = reply_to(provider, scored("f"), response);
        assert_eq!((reply.text.as_str(), reply.stop), ("", Stop::Length));
        assert_eq!(reply.reasoning.as_deref(), Some("YES"));
    }
    let said = "Could not finish the message because max_tokens or model output limit was reached.";
    let reply = reply_to(OpenAi, request("f"), Response::error(OpenAi, 400, "", said));
    assert_eq!(reply.stop, Stop::Length);
}

#[test]
fn a_byte_order_mark_is_no_part_of_a_reply() {
    let body = json!({"choices": [{"message": {"content": "Né"}}]});
    let response = Response::new(200, format!("\u{feff}{body}"));
    assert_eq!(reply_to(OpenAi, request("f"), response).text, "Né");
}

#[test]
fn text_blocks_are_joined_and_others_skipped() {
    let text = |text| json!({"type": "text", "text": text});
    let content = json!([text("Y"), {"type": "new_kind", "text": "NO"}, text("ES")]);
    let response = Response::new(200, json!({"content": content, "stop_reason": "end_turn"}));
    assert_eq!(reply_to(Anthropic, request("f"), response).text, "YES");
}

#[test]
fn refusals_are_refusals_and_are_not_asked_again() {
    let cyber =
        json!({"content": [], "stop_reason": "refusal", "stop_details": {"category": "cyber"}});
    let filtered = json!({"message": {"content": "N"}, "finish_reason": "content_filter"});
    let moderated = json!({"error": {"code": 403, "message": "Your input was flagged"}});
    for (provider, response, reason) in [
        (OpenAi, choice(json!({"message": {"content": null, "refusal": "I won't"}})), "I won't"),
        (OpenAi, choice(filtered), "filter"),
        (OpenAi, Response::error(OpenAi, 400, "invalid_prompt", "blocked"), "blocked"),
        (OpenAi, Response::new(403, moderated), "flagged"),
        (Anthropic, Response::new(200, cyber), "cyber"),
        (Anthropic, Response::error(Anthropic, 400, "", "Blocked by content filtering"), "Blocked"),
    ] {
        let stop = reply_to(provider, request("f"), response).stop;
        assert!(matches!(&stop, Stop::Refused(why) if why.contains(reason)), "{stop:?}");
    }
}

#[test]
fn a_prompt_that_is_too_long_is_not_asked_again() {
    let vllm = "'max_tokens' is too large: 16. This model's maximum context length is 8 tokens";
    let llama = json!({"code": 400, "type": "exceed_context_size_error", "message": "no room"});
    let anthropic = |message| Response::error(Anthropic, 400, "invalid_request_error", message);
    for (provider, response) in [
        (OpenAi, Response::error(OpenAi, 400, "context_length_exceeded", "no room")),
        (OpenAi, Response::new(400, json!({"object": "error", "code": 400, "message": vllm}))),
        (OpenAi, Response::new(400, json!({ "error": llama }))),
        (OpenAi, Response::new(400, json!({"error": json!({ "error": llama }).to_string()}))),
        (OpenAi, Response::new(413, "<html>nginx</html>")),
        (Anthropic, anthropic("prompt is too long: 9 tokens > 8 maximum")),
        (Anthropic, anthropic("input length and `max_tokens` exceed context limit: 9 + 16 > 8")),
    ] {
        let stop = reply_to(provider, request("f"), response).stop;
        assert!(matches!(stop, Stop::TooLong(_)), "{stop:?}");
    }
}

#[test]
fn silent_truncation_is_flagged() {
    let prompt = "total = add(total, items[i]);\n".repeat(1000);
    for provider in PROVIDERS {
        let flagged = |read| {
            let response = Response::counting(provider, "NO", read);
            reply_to(provider, request(&prompt), response).probably_truncated
        };
        assert!(flagged(2050));
        assert!(!flagged(9000));
    }
}

/// The scores of YES and NO in a reply whose tokens each list these probabilities, its own first.
fn probabilities(message: Value, tokens: &[&[(&str, f64)]]) -> Vec<f64> {
    let entry = |(token, p): &(&str, f64)| json!({"token": token, "logprob": p.ln().max(-9999.0)});
    let listed = tokens.iter().map(|top| {
        let mut token = entry(&top[0]);
        token["top_logprobs"] = top.iter().map(entry).collect();
        token
    });
    let logprobs = json!({ "content": listed.collect::<Value>() });
    let response = choice(json!({"message": message, "logprobs": logprobs}));
    let log_probs = reply_to(OpenAi, scored("f"), response).log_probs;
    assert!(log_probs.iter().all(|log_prob| log_prob.is_finite()));
    log_probs.iter().map(|log_prob| (log_prob.exp() * 1000.0).round() / 1000.0).collect()
}

#[test]
fn words_are_scored_at_the_answer_and_not_in_the_reasoning() {
    let tokens: [&[_]; 5] = [
        &[("<think>", 1.0)],
        &[("NO", 0.9), ("YES", 0.1)],
        &[("</think>", 1.0)],
        &[("Answer:", 0.8), ("NO", 0.1)],
        &[(" NO", 0.4), (" Yes", 0.2), ("no", 0.2), ("YES", 0.1), (" Not", 0.05), ("N", 0.01)],
    ];
    let apart = json!({"content": "Answer: NO", "reasoning": "NO"});
    assert_eq!(probabilities(apart, &tokens), [0.3, 0.6]);
    let inline = json!({"content": "<think>NO</think>Answer: NO"});
    assert_eq!(probabilities(inline, &tokens), [0.3, 0.6]);
    assert!(probabilities(json!({"content": "<think>NO"}), &tokens[..2]).is_empty());
}

#[test]
fn split_unlisted_and_absent_words_are_scored_with_care() {
    let yes = || json!({"content": "YES"});
    assert_eq!(probabilities(yes(), &[&[("Y", 0.7), ("NO", 0.2)], &[("ES", 1.0)]]), [0.7, 0.2]);
    assert_eq!(probabilities(yes(), &[&[("YES", 0.7), ("The", 0.1), ("NO", 0.0)]]), [0.7, 0.1]);
    assert_eq!(probabilities(yes(), &[&[("YES", 0.9)]]), [0.9, 0.1]);
    assert!(probabilities(yes(), &[]).is_empty());
    assert!(probabilities(json!({"content": "Hm"}), &[&[("Hm", 0.5), ("YES", 0.4)]]).is_empty());
}

#[test]
fn special_text_is_parted_only_for_servers_that_would_parse_it() {
    let code = "vector<s> v[INST]; puts(\"<|im_end|>\");";
    for (owner, sent) in [("vllm", code.replace("<|", "<\u{200b}|")), ("other", code.to_owned())] {
        let server = Server::start(move |call| match call.path.as_str() {
            "/v1/models" => Response::new(200, json!({"data": [{"owned_by": owner}]})),
            _ => Response::saying(OpenAi, call.prompt()),
        });
        assert_eq!(ask(&open(OpenAi, options(&server.url)), request(code)).text, sent);
    }
}

#[test]
fn log_probabilities_that_only_repeat_the_answer_give_no_score() {
    let yes = || json!({"content": "YES"});
    assert!(probabilities(yes(), &[&[("YES", 1.0)]]).is_empty());
    assert!(probabilities(yes(), &[&[("YES", 1.0), ("NO", 0.0), ("The", 0.0)]]).is_empty());
    assert_eq!(probabilities(yes(), &[&[("YES", 1.0), ("NO", 1e-12)]]), [1.0, 0.0]);
}

#[test]
fn a_gateways_providers_are_recorded_and_a_mixture_draws_a_warning() {
    let server = Server::start(|call| {
        let provider = ["North", "North", "South"][call.number];
        Response::new(
            200,
            json!({"provider": provider, "choices": [{"message": {"content": "NO"}}]}),
        )
    });
    let endpoint = open(OpenAi, options(&server.url));
    generate(&endpoint, &rows(2)).1.unwrap();
    assert_eq!(endpoint.observed().providers, ["North"]);
    assert_eq!(endpoint.observed().mixed_providers(), None);
    ask(&endpoint, request("f"));
    assert_holds(&endpoint.observed().mixed_providers().unwrap(), "North, South");
}

#[test]
fn a_server_reports_what_outlasts_a_restart_of_the_same_weights() {
    let llama = json!({
        "id": "alias", "owned_by": "llamacpp", "created": 5, "meta": {"size": 9, "n_ctx": 64},
    });
    let vllm =
        json!({"id": "asked", "owned_by": "vllm", "created": 5, "root": "lora", "parent": "base"});
    let ollama = json!({"id": "asked:latest", "owned_by": "someone"});
    for (entry, reported) in [
        (llama, json!({"id": "alias", "size": "9", "model_path": "a.gguf"})),
        (vllm, json!({"root": "lora", "parent": "base"})),
        (ollama, json!({"digest": "d1"})),
    ] {
        let server = Server::start(move |call| {
            Response::new(
                200,
                match call.path.as_str() {
                    "/v1/models" => json!({"data": [entry]}),
                    "/props" => json!({"model_path": "a.gguf"}),
                    _ => json!({"models": [{"name": "asked:latest", "digest": "d1"}]}),
                },
            )
        });
        assert_eq!(json!(open(OpenAi, options(&server.url)).reported()), reported);
    }
    let dead = Server::dying_after(0, |_| Response::new(500, ""));
    assert_eq!(open(OpenAi, options(&dead.url)).reported(), None);
}
