//! OpenAI's Responses API.

use flawlab_core::Usage;
use flawlab_core::generator::{Generator, Message, Reply, Request, Role, Stop};
use flawlab_endpoint::EndpointOptions;
use flawlab_endpoint::Provider::OpenAi;
use serde_json::{Value, json};

use crate::client::*;
use crate::server::{Response, Server};

fn message(part: Value) -> Value {
    json!({"type": "message", "role": "assistant", "content": [part]})
}

fn text(text: &str) -> Value {
    message(json!({"type": "output_text", "text": text}))
}

fn completed(output: Value) -> Value {
    let usage = json!({"input_tokens": 30, "output_tokens": 12});
    json!({"model": "served", "status": "completed", "error": null, "output": output, "usage": usage})
}

fn reply_from(body: Value) -> Reply {
    let server = Server::always(Response::new(200, body));
    let options = EndpointOptions { retries: 0, ..options(&format!("{}/responses", server.url)) };
    let reply = ask(&open(OpenAi, options), scored("f"));
    assert_eq!(server.calls()[0].path, "/v1/responses");
    reply
}

#[test]
fn one_rejection_moves_the_whole_run_to_it() {
    for rejection in [
        Response::error(OpenAi, 404, "", "This model is only supported in v1/responses."),
        Response::error(OpenAi, 404, "", "This is not a chat model."),
        Response::error(OpenAi, 400, "", "Tools with reasoning_effort need /v1/responses."),
        Response::new(404, "no such page"),
    ] {
        let server = Server::start(move |call| match call.path.as_str() {
            "/v1/responses" => Response::new(200, completed(json!([text("NO")]))),
            _ => rejection.clone(),
        });
        let options =
            EndpointOptions { reasoning_effort: Some("low".into()), ..options(&server.url) };
        let endpoint = open(OpenAi, options);
        let mut request = Request { seed: Some(1), stop: vec!["END".into()], ..scored("f") };
        request.messages.insert(0, Message::new(Role::System, "Be brief."));
        let (replies, result) = generate(&endpoint, &vec![request; 20]);
        result.unwrap();
        assert_eq!((replies.len(), server.calls().len()), (20, 21));
        assert_eq!(replies[&0].usage, Some(Usage { input_tokens: 30, output_tokens: 12 }));

        let mut body = json!({
            "model": "asked", "max_output_tokens": 16, "temperature": 0.0, "store": false,
            "top_logprobs": 20, "include": ["message.output_text.logprobs"],
            "reasoning": {"effort": "low"},
        });
        let observed = endpoint.observed();
        assert_eq!(
            (json!(observed.sent), json!(observed.routes)),
            (body.clone(), json!(["/responses"]))
        );
        body["input"] =
            json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "f"}]);
        assert_eq!(server.calls()[1].body, body);
    }
}

#[test]
fn reasoning_and_commentary_are_no_answer_and_words_are_scored() {
    let listed = json!([{"token": "NO", "logprob": -0.25}, {"token": "YES", "logprob": -2.0}]);
    let logprobs = json!([{"token": "NO", "logprob": -0.25, "top_logprobs": listed}]);
    let mut commentary = text("YES, perhaps.");
    commentary["phase"] = json!("commentary");
    let reply = reply_from(completed(json!([
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        commentary,
        message(json!({"type": "output_text", "text": "NO", "logprobs": logprobs})),
    ])));
    assert_eq!((reply.text.as_str(), reply.log_probs), ("NO", vec![-2.0, -0.25]));
    assert_eq!(reply.reasoning.as_deref(), Some("Hm.\n\nYES, perhaps."));
    assert_eq!(reply.served_by.as_deref(), Some("served"));
}

#[test]
fn each_way_to_end_is_told_apart() {
    let incomplete = |reason| {
        let details = json!({ "reason": reason });
        json!({"status": "incomplete", "incomplete_details": details, "output": []})
    };
    let failed =
        |code| json!({"status": "failed", "error": {"code": code, "message": "no"}, "output": []});
    let refusal = completed(json!([message(json!({"type": "refusal", "refusal": "I won't"}))]));
    assert_eq!(reply_from(incomplete("max_output_tokens")).stop, Stop::Length);
    for body in [refusal, incomplete("content_filter"), failed("invalid_prompt")] {
        assert!(matches!(reply_from(body).stop, Stop::Refused(_)));
    }
    let cancelled = json!({"status": "cancelled", "output": [text("YES")]});
    for body in [failed("server_error"), incomplete("reasoning_deadline_exceeded"), cancelled] {
        assert!(matches!(reply_from(body).stop, Stop::Failed(_)));
    }
}
