//! Outages that look like refusals or like answers.

use std::time::Duration;

use flawlab_core::generator::Stop;
use flawlab_endpoint::EndpointOptions;
use flawlab_endpoint::Provider::{Anthropic, OpenAi};
use serde_json::json;

use crate::client::*;
use crate::server::{Response, Server};

#[test]
fn a_limited_account_stops_the_run_and_nothing_counts_as_refused() {
    for (status, code, message) in [
        (400, "cyber_policy", "Access to this model has been temporarily limited."),
        (400, "cyber_policy", "This request was flagged."),
        (403, "", "Blocked under our usage policy."),
        (403, "", "Your account has been suspended for breaking the usage policy."),
        (401, "account_deactivated", "no"),
        (400, "Arrearage", "no"),
        (200, "", "Quota exceeded for this project."),
    ] {
        for concurrency in [1, 8] {
            let server = Server::start(move |call| match call.number {
                0..5 => Response::saying(OpenAi, "NO"),
                _ => Response::error(OpenAi, status, code, message),
            });
            let options = EndpointOptions { concurrency, ..options(&server.url) };
            let (replies, result) = generate(&open(OpenAi, options), &rows(300));
            assert_holds(&unavailable(result), message);
            assert!(replies.len() == 5 && replies.values().all(|reply| reply.text == "NO"));
        }
    }
}

#[test]
fn a_policy_error_for_some_prompts_is_their_refusal() {
    // Only where no later reply shows the account to be in order is a control question asked.
    for (refused, calls) in [(3..5, 30), (29..30, 31), (2..12, 31)] {
        let rows_refused = refused.clone();
        let server = Server::start(move |call| {
            if call.prompt().starts_with("row") && rows_refused.contains(&call.row()) {
                Response::error(OpenAi, 400, "cyber_policy", "This request was flagged.")
            } else {
                Response::saying(OpenAi, "NO")
            }
        });
        let endpoint = open(OpenAi, EndpointOptions { concurrency: 1, ..options(&server.url) });
        let (replies, result) = generate(&endpoint, &rows(30));
        result.unwrap();
        assert_eq!((replies.len(), server.calls().len()), (30, calls));
        for (row, reply) in replies {
            assert_eq!(matches!(reply.stop, Stop::Refused(_)), refused.contains(&row));
        }
    }
}

#[test]
fn a_fault_of_the_server_is_no_answer_under_any_status() {
    let ending = |finish, native, content| {
        let choice = json!({
            "message": {"content": content}, "finish_reason": finish, "native_finish_reason": native,
        });
        Response::new(200, json!({"choices": [choice]}))
    };
    for (provider, fault) in [
        (OpenAi, ending(Some("error"), None, "YES")),
        (OpenAi, ending(Some("network_error"), None, "YES")),
        (OpenAi, ending(Some("stop"), Some("ABORTED"), "YES")),
        (OpenAi, ending(None, None, "")),
        (
            OpenAi,
            Response::error(OpenAi, 413, "rate_limit_exceeded", "Request too large per minute"),
        ),
        (OpenAi, Response::error(OpenAi, 400, "", "Moderation is temporarily unavailable")),
        (OpenAi, Response::error(OpenAi, 200, "server_error", "The guardrail crashed")),
        (OpenAi, Response::error(OpenAi, 403, "", "The engine is overloaded")),
        (Anthropic, Response::new(200, json!({"content": [], "stop_reason": null}))),
    ] {
        let server = Server::always(fault);
        let options = EndpointOptions { retries: 0, ..options(&server.url) };
        let reply = ask(&open(provider, options), request("f"));
        assert!(matches!(reply.stop, Stop::Failed(_)) && !reply.is_rejected, "{reply:?}");
    }
}

fn google_quota(quota: &str, delay: &str) -> Response {
    let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]);
    let message = "You exceeded your current quota.";
    Response::new(429, json!([{"error": {"code": 429, "message": message, "details": details}}]))
}

#[test]
fn a_wait_in_the_body_is_obeyed() {
    let in_words = format!("{} Please retry in 1.1s.", "Quota exceeded. ".repeat(40));
    for limited in [google_quota("PerMinute", "1.1s"), Response::error(OpenAi, 429, "", &in_words)]
    {
        let server = Server::start(move |call| match call.number {
            0 => limited.clone(),
            _ => Response::saying(OpenAi, "YES"),
        });
        assert_eq!(ask(&open(OpenAi, options(&server.url)), request("f")).text, "YES");
        let calls = server.calls();
        assert!(calls[1].time - calls[0].time >= Duration::from_millis(1100));
    }
}

#[test]
fn a_quota_for_the_day_is_not_waited_for() {
    for spent in [google_quota("RequestsPerDay", "1s"), google_quota("PerMinute", "900s")] {
        let server = Server::always(spent);
        unavailable(generate(&open(OpenAi, options(&server.url)), &rows(1)).1);
        assert_eq!(server.calls().len(), 1);
    }
}
