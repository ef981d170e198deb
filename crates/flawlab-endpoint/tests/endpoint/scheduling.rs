//! Concurrency, cancelling and the token budget.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use flawlab_core::Cancel;
use flawlab_core::generator::{Generator, Reply, Request};
use flawlab_endpoint::Provider::OpenAi;
use flawlab_endpoint::{EndpointOptions, TokenBudget};
use serde_json::json;

use crate::client::*;
use crate::server::{Delivery, Response, Server};

/// Far longer than anything here takes, and shorter than what must not be waited for.
const PATIENCE: Duration = Duration::from_secs(60);

fn wait_until(done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "waited in vain");
        sleep(Duration::from_millis(5));
    }
}

#[test]
fn no_more_than_the_concurrency_is_ever_unstored() {
    for_both(|provider| {
        let server = Server::start(move |call| Response::saying(provider, call.prompt()));
        let endpoint = open(provider, EndpointOptions { concurrency: 4, ..options(&server.url) });
        let stored = AtomicUsize::new(0);
        let sink = |row, reply: Reply| {
            assert_eq!(reply.text, format!("row {row}"));
            wait_until(|| server.calls().len() >= 4);
            sleep(Duration::from_millis(10));
            let calls = server.calls().len();
            assert!(calls <= stored.fetch_add(1, SeqCst) + 4);
        };
        endpoint.generate(&rows(30), &Cancel::default(), &sink).unwrap();
        assert_eq!((stored.into_inner(), server.calls().len()), (30, 30));
    });
}

#[test]
fn a_slow_first_reply_does_not_hold_back_the_other_workers() {
    let arrived = AtomicUsize::new(0);
    let server = Server::start(move |_| {
        arrived.fetch_add(1, SeqCst);
        wait_until(|| arrived.load(SeqCst) == 8);
        Response::saying(OpenAi, "NO")
    });
    let (replies, _) = generate(&open(OpenAi, options(&server.url)), &rows(8));
    assert_eq!((replies.len(), server.calls().len()), (8, 8));
}

#[test]
fn cancelling_waits_neither_for_a_reply_nor_for_a_retry() {
    for_both(|provider| {
        for response in [
            Response::saying(provider, &"A".repeat(900)).delivered(Delivery::Trickled),
            Response::new(429, "").header("retry-after", 100),
        ] {
            let server = Server::always(response);
            let (endpoint, cancel) = (open(provider, options(&server.url)), Cancel::default());
            std::thread::scope(|scope| {
                let run = scope.spawn(|| endpoint.generate(&rows(20), &cancel, &|_, _| panic!()));
                wait_until(|| !server.calls().is_empty());
                sleep(Duration::from_millis(100));
                cancel.cancel();
                wait_until(|| run.is_finished());
                run.join().unwrap().unwrap();
            });
        }
    });
}

#[test]
fn replies_in_flight_survive_the_end_of_the_quota() {
    for_both(|provider| {
        let arrived = AtomicUsize::new(0);
        let server = Server::start(move |call| {
            arrived.fetch_add(1, SeqCst);
            if call.number > 0 {
                wait_until(|| arrived.load(SeqCst) >= 5);
            }
            if call.number == 1 {
                return Response::error(provider, 402, "billing_error", "no");
            }
            sleep(Duration::from_millis(300));
            Response::saying(provider, "NO")
        });
        let endpoint = open(provider, EndpointOptions { concurrency: 4, ..options(&server.url) });
        let (replies, result) = generate(&endpoint, &rows(50));
        unavailable(result);
        assert!((4..49).contains(&replies.len()));
        assert_eq!(replies.len(), server.calls().len() - 1);
    });
}

#[test]
fn a_rate_limit_costs_no_row_while_others_get_through() {
    let served = AtomicUsize::new(0);
    let server = Server::start(move |call| {
        if call.row() == 0 && served.load(SeqCst) < 19 {
            let before = served.load(SeqCst);
            wait_until(|| served.load(SeqCst) > before);
            sleep(Duration::from_millis(50));
            return Response::new(429, "").header("retry-after-ms", 1);
        }
        sleep(Duration::from_millis(30));
        served.fetch_add(1, SeqCst);
        Response::saying(OpenAi, "NO")
    });
    let options = EndpointOptions { concurrency: 2, retries: 2, ..options(&server.url) };
    let (replies, result) = generate(&open(OpenAi, options), &rows(20));
    result.unwrap();
    assert_eq!(replies.values().filter(|reply| reply.text == "NO").count(), 20);
}

#[test]
fn the_budget_is_shared_and_passed_by_less_than_one_request() {
    let budget = TokenBudget::new(Some(1050), 200);
    budget.add(100);
    let requests: Vec<_> =
        rows(50).into_iter().map(|request| Request { max_output: 99, ..request }).collect();
    let answered = PROVIDERS.map(|provider| {
        let server = Server::start(move |_| {
            sleep(Duration::from_millis(30));
            Response::saying(provider, "NO")
        });
        let options = EndpointOptions { budget: budget.clone(), ..options(&server.url) };
        let (replies, result) = generate(&open(provider, options), &requests);
        assert_holds(&unavailable(result), "--token-budget");
        assert_eq!(replies.len(), server.calls().len());
        replies.len()
    });
    assert_eq!((answered, budget.spent()), ([8, 0], 1100));
}

#[test]
fn a_budget_that_just_suffices_is_no_error() {
    let server = Server::always(Response::saying(OpenAi, "NO"));
    let options =
        EndpointOptions { budget: TokenBudget::new(Some(300), 0), ..options(&server.url) };
    generate(&open(OpenAi, options), &rows(3)).1.unwrap();
}

#[test]
fn the_budget_holds_when_the_server_counts_nothing() {
    let body = json!({"choices": [{"message": {"content": "NO"}}]});
    let server = Server::always(Response::new(200, body));
    let options =
        EndpointOptions { budget: TokenBudget::new(Some(300), 0), ..options(&server.url) };
    let endpoint = open(OpenAi, options);
    unavailable(generate(&endpoint, &rows(100)).1);
    assert_holds(&endpoint.observed().warnings[0], "estimates");
}
