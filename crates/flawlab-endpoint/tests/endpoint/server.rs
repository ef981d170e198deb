//! A scripted HTTP server on the loopback interface. It writes to the socket itself, since some
//! faults are breaches of HTTP.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use flawlab_endpoint::Provider;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Call {
    /// How many calls came before it.
    pub number: usize,
    pub time: Instant,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Call {
    pub fn prompt(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }

    /// The N of a prompt that reads "row N".
    pub fn row(&self) -> usize {
        self.prompt().trim_start_matches("row ").parse().unwrap()
    }
}

#[derive(Debug, Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
    delivery: Delivery,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    /// The connection closes before the first byte.
    Dropped,
    /// The connection closes in the middle of the body.
    Cut,
    /// The body comes byte by byte.
    Trickled,
    /// The body has no stated length, and repeats until the client hangs up.
    Endless,
}

impl Response {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string(), delivery: Delivery::Whole }
    }

    /// A finished reply that costs 100 tokens.
    pub fn saying(provider: Provider, text: &str) -> Self {
        Self::counting(provider, text, 90)
    }

    pub fn counting(provider: Provider, text: &str, input_tokens: u64) -> Self {
        let body = match provider {
            Provider::OpenAi => json!({
                "model": "served", "system_fingerprint": "fp_1",
                "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": input_tokens, "completion_tokens": 10},
            }),
            Provider::Anthropic => json!({
                "type": "message", "model": "served", "stop_reason": "end_turn",
                "content": [{"type": "text", "text": text}],
                "usage": {"input_tokens": input_tokens - 30, "cache_read_input_tokens": 30,
                          "cache_creation_input_tokens": null, "output_tokens": 10},
            }),
        };
        Self::new(200, body)
    }

    pub fn error(provider: Provider, status: u16, code: &str, message: &str) -> Self {
        let body = match provider {
            Provider::OpenAi => json!({"error": {"code": code, "message": message, "param": null}}),
            Provider::Anthropic => {
                json!({"type": "error", "error": {"type": code, "message": message}})
            }
        };
        Self::new(status, body)
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    fn write(&self, stream: &mut TcpStream) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} Status\r\nconnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        if self.delivery != Delivery::Endless {
            head += &format!("content-length: {}\r\n", self.body.len());
        }
        if self.delivery != Delivery::Dropped {
            stream.write_all(format!("{head}\r\n").as_bytes())?;
        }
        let body = self.body.as_bytes();
        match self.delivery {
            Delivery::Whole => stream.write_all(body),
            Delivery::Dropped => Ok(()),
            Delivery::Cut => stream.write_all(&body[..body.len() / 2]),
            Delivery::Trickled => body.chunks(1).try_for_each(|byte| {
                thread::sleep(Duration::from_millis(100));
                stream.write_all(byte)
            }),
            Delivery::Endless => loop {
                stream.write_all(body)?;
            },
        }
    }
}

pub struct Server {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    /// An open connection keeps a dead server's port from going to another test's server.
    _reservation: [TcpStream; 2],
}

impl Server {
    pub fn start(script: impl Fn(&Call) -> Response + Send + Sync + 'static) -> Self {
        Self::dying_after(usize::MAX, script)
    }

    pub fn always(response: Response) -> Self {
        Self::start(move |_| response.clone())
    }

    /// Stops listening once it has taken `connections`.
    pub fn dying_after(
        connections: usize,
        script: impl Fn(&Call) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let _reservation = [TcpStream::connect(address).unwrap(), listener.accept().unwrap().0];
        let calls = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((script, calls.clone()));
        thread::spawn(move || {
            for mut stream in listener.incoming().take(connections).flatten() {
                let shared = shared.clone();
                thread::spawn(move || {
                    let (script, calls) = &*shared;
                    script(&receive(&stream, calls)?).write(&mut stream)
                });
            }
        });
        Self { url: format!("http://{address}/v1"), calls, _reservation }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

fn receive(stream: &TcpStream, calls: &Mutex<Vec<Call>>) -> io::Result<Call> {
    let mut reader = BufReader::new(stream);
    let mut lines =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers: BTreeMap<String, String> = lines
        .filter_map(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned())))
        .collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let mut calls = calls.lock().unwrap();
    let call = Call {
        number: calls.len(),
        time: Instant::now(),
        path: first.split(' ').nth(1).unwrap().to_owned(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    calls.push(call.clone());
    Ok(call)
}
