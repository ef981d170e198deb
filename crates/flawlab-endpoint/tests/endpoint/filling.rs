//! Bare code around a gap.

use flawlab_core::generator::{Generator, Stop};
use flawlab_endpoint::Provider::{Anthropic, OpenAi};
use serde_json::json;

use crate::client::*;
use crate::server::{Response, Server};

#[test]
fn a_server_that_is_not_known_gets_a_suffix_and_the_code_stays_out_of_the_record() {
    let server = Server::always(Response::new(
        200,
        json!({"choices": [{"text": " b", "finish_reason": "length"}]}),
    ));
    let endpoint = open(OpenAi, options(&server.url));
    let reply = ask(&endpoint, gap("a", "c"));
    assert_eq!((&*reply.text, reply.stop, endpoint.fills_middle()), (" b", Stop::Length, false));
    let body =
        server.calls().into_iter().map(|call| call.body).find(|body| !body.is_null()).unwrap();
    assert_eq!(json!([body["prompt"], body["suffix"], body["messages"]]), json!(["a", "c", null]));
    assert!(endpoint.observed().sent.keys().eq(["max_tokens", "model", "temperature"]));

    assert_holds(
        &invalid(generate(&open(Anthropic, options(&server.url)), &[gap("a", "c")]).1),
        "--infill",
    );
}
