//! Servers that fail: for a moment, for one row, or for good.

use std::time::{Duration, SystemTime};

use flawlab_core::generator::Stop;
use flawlab_endpoint::EndpointOptions;
use flawlab_endpoint::Provider::{Anthropic, OpenAi};
use serde_json::json;

use crate::client::*;
use crate::server::{Delivery, Response, Server};

fn failure(stop: &Stop) -> &str {
    match stop {
        Stop::Failed(why) => why,
        other => panic!("expected Failed, got {other:?}"),
    }
}

#[test]
fn transient_errors_are_retried_and_named_if_they_last() {
    for_both(|provider| {
        let good = Response::saying(provider, "YES");
        let upstream = json!({"code": 502, "message": "upstream"});
        for (fault, named) in [
            (Response::error(provider, 500, "api_error", "oops"), "HTTP 500: oops"),
            (Response::error(provider, 529, "overloaded_error", "busy"), "HTTP 529"),
            (Response::error(provider, 200, "overloaded_error", "busy"), "busy"),
            (Response::new(200, json!({"choices": [{ "error": upstream }]})), "HTTP 502: upstream"),
            (Response::new(408, ""), "HTTP 408: an empty body"),
            (Response::new(400, "odd").header("x-should-retry", true), "HTTP 400: odd"),
            (Response::new(502, "<html><title>Bad Gateway</title></html>"), "\"Bad Gateway\""),
            (Response::new(200, "<!doctype html><p>Sign in"), "HTML page"),
            (Response::new(200, r#"{"choices": [{"mess"#), "not valid JSON"),
            (Response::new(200, json!({"choices": []})), "no completion"),
            (good.clone().delivered(Delivery::Dropped), "connection broke"),
            (good.clone().delivered(Delivery::Cut), "connection broke"),
        ] {
            let (fault, good) = (fault.header("retry-after-ms", 1), good.clone());
            let server =
                Server::start(move |call| if call.number < 3 { &fault } else { &good }.clone());
            let endpoint = open(provider, EndpointOptions { retries: 1, ..options(&server.url) });
            assert_holds(failure(&ask(&endpoint, request("f")).stop), named);
            assert_eq!(ask(&endpoint, request("f")).text, "YES");
            assert_eq!(server.calls().len(), 4);
        }
    });
}

#[test]
fn permanent_errors_are_not_retried() {
    for provider in PROVIDERS {
        for fault in [
            Response::error(provider, 400, "invalid_request_error", "no \u{1b}[2Jidea"),
            Response::new(500, "no idea").header("x-should-retry", false),
        ] {
            let stop = reply_to(provider, request("f"), fault).stop;
            assert_holds(failure(&stop), "idea");
            assert!(!failure(&stop).contains(char::is_control));
        }
    }
}

#[test]
fn retry_after_is_obeyed_in_each_form() {
    for_both(|provider| {
        // The server's clock is far from ours.
        let date = |s| httpdate::fmt_http_date(SystemTime::UNIX_EPOCH + Duration::from_secs(s));
        let limited = || Response::error(provider, 429, "rate_limit_exceeded", "slow down");
        for limited in [
            limited().header("retry-after", 1),
            limited().header("retry-after", 0).header("retry-after-ms", 1000),
            limited().header("date", date(5000)).header("retry-after", date(5001)),
        ] {
            let server = Server::start(move |call| match call.number {
                0 => limited.clone(),
                _ => Response::saying(provider, "YES"),
            });
            assert_eq!(ask(&open(provider, options(&server.url)), request("f")).text, "YES");
            let calls = server.calls();
            assert!(calls[1].time - calls[0].time >= Duration::from_secs(1));
        }
    });
}

#[test]
fn a_spent_quota_stops_the_run_at_once() {
    let details = json!({"error_code": "enforced_spend_limit_reached"});
    let enforced =
        json!({"error": {"type": "rate_limit_error", "message": "no", "details": details}});
    for (provider, spent) in [
        (OpenAi, Response::error(OpenAi, 429, "insufficient_quota", "no")),
        (OpenAi, Response::new(402, json!({"error": {"code": 402, "message": "no"}}))),
        (OpenAi, Response::new(429, "tomorrow").header("retry-after", "1e99")),
        (Anthropic, Response::new(429, enforced)),
        (Anthropic, Response::error(Anthropic, 402, "billing_error", "no")),
        (Anthropic, Response::error(Anthropic, 400, "", "Your credit balance is too low")),
    ] {
        let server = Server::start(move |call| match call.row() {
            0..2 => Response::saying(provider, "YES"),
            _ => spent.clone(),
        });
        let endpoint = open(provider, EndpointOptions { concurrency: 1, ..options(&server.url) });
        let (replies, result) = generate(&endpoint, &rows(10));
        unavailable(result);
        assert_eq!((replies.len(), server.calls().len()), (2, 3));
    }
}

#[test]
fn a_rejected_key_or_an_unknown_model_is_the_users_to_change() {
    for provider in PROVIDERS {
        for (status, code, advice) in [
            (401, "authentication_error", "_API_KEY"),
            (403, "permission_error", "_API_KEY"),
            (404, "not_found_error", "`asked`"),
            (400, "model_not_found", "`asked`"),
        ] {
            let server = Server::always(Response::error(provider, status, code, "no"));
            let options = EndpointOptions { concurrency: 1, ..options(&server.url) };
            let (replies, result) = generate(&open(provider, options), &rows(10));
            assert_holds(&invalid(result), advice);
            assert_eq!((replies.len(), server.calls().len()), (0, 1));
        }
    }
}

#[test]
fn rows_that_keep_failing_do_not_hold_up_the_others() {
    for_both(|provider| {
        let server = Server::start(move |call| match call.row() {
            1 => Response::new(403, "<title>Blocked by a firewall</title>"),
            2..15 => Response::new(500, "oops").header("retry-after-ms", 1),
            _ => Response::saying(provider, call.prompt()),
        });
        let options = EndpointOptions { concurrency: 1, retries: 1, ..options(&server.url) };
        let (replies, result) = generate(&open(provider, options), &rows(30));
        result.unwrap();
        assert_eq!(replies.len(), 30);
        for (row, reply) in replies {
            match row {
                1..15 => assert_holds(failure(&reply.stop), "HTTP"),
                _ => assert_eq!(reply.text, format!("row {row}")),
            }
        }
    });
}

#[test]
fn a_server_that_fails_everything_is_given_up() {
    for_both(|provider| {
        let run = |status| {
            let server = Server::always(Response::new(status, "no").header("retry-after-ms", 1));
            let (replies, result) = generate(&open(provider, options(&server.url)), &rows(1000));
            assert!(replies.len() < 100, "{}", replies.len());
            result
        };
        assert_holds(&unavailable(run(503)), "in a row");
        assert_holds(&invalid(run(400)), "HTTP 400: no");
    });
}

#[test]
fn a_dead_server_ends_the_run_and_loses_no_reply() {
    for_both(|provider| {
        for alive_for in [0, 5] {
            let server = Server::dying_after(alive_for, move |_| Response::saying(provider, "NO"));
            let options = EndpointOptions { retries: 2, ..options(&server.url) };
            let (replies, result) = generate(&open(provider, options), &rows(1000));
            assert_holds(&unavailable(result), &format!("cannot connect to {}", server.url));
            assert_eq!(replies.len(), alive_for);
        }
    });
}

#[test]
fn replies_are_bounded_in_size_and_in_time() {
    for_both(|provider| {
        let long = Response::saying(provider, &"A".repeat(5000));
        for (response, flag, timeout) in [
            (long.clone(), "--max-reply-bytes", 60_000),
            (long.delivered(Delivery::Endless), "--max-reply-bytes", 60_000),
            (Response::saying(provider, "NO").delivered(Delivery::Trickled), "--timeout", 500),
        ] {
            let server = Server::always(response);
            let timeout = Duration::from_millis(timeout);
            let options =
                EndpointOptions { max_reply_bytes: 4096, timeout, ..options(&server.url) };
            assert_holds(failure(&ask(&open(provider, options), request("f")).stop), flag);
            assert!(server.calls().len() <= if flag == "--timeout" { 2 } else { 1 });
        }
    });
}
