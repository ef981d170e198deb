//! A stand-in for an OpenAI-compatible server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::lab::{WAIT_LIMIT, wait_until};

/// What the server does with a request.
pub enum Response {
    Json(u16, Value),
    /// The request stays in flight until its client is gone.
    Never,
}

/// A server on a free local port that records the requests it gets.
pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
    held: Arc<Mutex<Vec<TcpStream>>>,
}

impl Server {
    /// `respond` takes the number of earlier chat requests, and the body of this one.
    pub fn new(respond: impl Fn(usize, &Value) -> Response + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            requests: Arc::default(),
            held: Arc::default(),
        };
        let (requests, held) = (server.requests.clone(), server.held.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let response = match read_body(&stream) {
                    Some(body) => {
                        let mut requests = requests.lock().unwrap();
                        let response = respond(requests.len(), &body);
                        requests.push(body);
                        response
                    }
                    None => Response::Json(404, json!({})),
                };
                match response {
                    Response::Never => held.lock().unwrap().push(stream),
                    Response::Json(status, body) => {
                        let body = body.to_string();
                        let head = format!(
                            "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {}",
                            body.len()
                        );
                        drop(stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()));
                    }
                }
            }
        });
        server
    }

    pub fn saying(text: &'static str) -> Self {
        Self::new(move |_, _| reply(text))
    }

    pub fn model(&self) -> String {
        format!("--model openai:mock@{}", self.url)
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    /// Waits until the client of a request that is [never](Response::Never) answered closes its connection.
    pub fn wait_for_hang_up(&self) {
        let mut stream = wait_until("a request is held", || self.held.lock().unwrap().pop());
        stream.set_read_timeout(Some(WAIT_LIMIT)).unwrap();
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }

    pub fn wait_for(&self, count: usize) {
        wait_until("the requests have come", || (self.requests().len() >= count).then_some(()));
    }
}

/// Returns the body of a chat request, or `None` for a request about the server itself.
fn read_body(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())?;
    serde_json::from_reader(reader.take(length))
        .ok()
        .filter(|_| ["/chat/completions", "/responses"].iter().any(|route| head[0].contains(route)))
}

/// Returns a chat completion that costs 100 tokens.
pub fn completion(message: Value, finish_reason: &str) -> Response {
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason});
    Response::Json(
        200,
        json!({
            "model": "mock",
            "choices": [choice],
            "usage": {"prompt_tokens": 90, "completion_tokens": 10},
        }),
    )
}

pub fn reply(text: &str) -> Response {
    completion(json!({"role": "assistant", "content": text}), "stop")
}

pub fn error(status: u16, code: &str, message: &str) -> Response {
    Response::Json(status, json!({"error": {"code": code, "type": code, "message": message}}))
}

/// Returns the last message, which holds the code under test.
pub fn question(request: &Value) -> &str {
    request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
}

/// Replies as a detector that is right about all but three of the flawed functions.
pub fn decent(request: &Value) -> Response {
    let question = question(request);
    let is_missed = ["copy1(", "copy4(", "copy7("].iter().any(|name| question.contains(name));
    reply(if question.contains("strcpy") && !is_missed { "Yes" } else { "No" })
}
