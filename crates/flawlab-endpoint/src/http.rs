//! One HTTP exchange: bounded in time and size, and ended at once when cancelled.

use std::error::Error;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use flawlab_core::Cancel;
use flawlab_store::text::{TextError, decode};
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::address::Address;
use crate::error::{EndpointError, root_cause};
use crate::options::EndpointOptions;

/// How often a waiting thread looks whether it should stop.
pub(crate) const POLL: Duration = Duration::from_millis(20);

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The time limit for questions that run no model.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);
/// A longer time would overflow the clock.
const MAX_TIME: Duration = Duration::from_secs(365 * 24 * 3600);

/// reqwest's blocking client has a runtime too, but cannot drop a request that is under way. A
/// server goes on writing, and charging, until its connection closes.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());

/// A client that sends one server's credentials with every request.
pub(crate) struct Http {
    client: Client,
    timeout: Duration,
    max_reply_bytes: u64,
}

pub(crate) struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

/// Why no whole response came. A `cause` is the system's own message, and is not yet redacted.
pub(crate) enum TransportError {
    Cancelled,
    Unreachable { cause: String },
    TimedOut,
    TooLarge,
    Interrupted { cause: String },
    NotText(TextError),
}

impl Http {
    pub fn new(
        address: &Address,
        headers: &HeaderMap,
        options: &EndpointOptions,
    ) -> Result<Self, EndpointError> {
        let builder = || {
            let builder = Client::builder()
                .user_agent(concat!("flawlab/", env!("CARGO_PKG_VERSION")))
                .default_headers(headers.clone())
                // A redirect would take the key, and the user's code, to a server nobody named.
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT);
            if address.is_this_machine() { builder.no_proxy() } else { builder }
        };
        let mut client = builder().build();
        if client.is_err() && !address.is_encrypted() {
            // A container may have no certificate store, and plain HTTP needs none.
            client = builder().tls_certs_only([]).build();
        }
        let client = client.map_err(EndpointError::HttpSetup)?;
        let timeout = options.timeout.min(MAX_TIME);
        Ok(Self { client, timeout, max_reply_bytes: options.max_reply_bytes })
    }

    pub fn post(
        &self,
        url: Url,
        body: &Value,
        cancel: &Cancel,
    ) -> Result<Response, TransportError> {
        self.exchange(self.client.post(url).json(body), self.timeout, cancel)
    }

    /// Works as [`Self::look_up`], and returns the JSON of a successful response.
    pub fn look_up_json(&self, url: Url, body: Option<&Value>, cancel: &Cancel) -> Option<Value> {
        self.look_up(url, body, cancel).ok().filter(Response::is_success)?.json().ok()
    }

    /// Asks a quick question about the server: a POST if there is a `body`, and else a GET.
    pub fn look_up(
        &self,
        url: Url,
        body: Option<&Value>,
        cancel: &Cancel,
    ) -> Result<Response, TransportError> {
        let request = match body {
            Some(body) => self.client.post(url).json(body),
            None => self.client.get(url),
        };
        self.exchange(request, self.timeout.min(LOOKUP_TIMEOUT), cancel)
    }

    fn exchange(
        &self,
        request: RequestBuilder,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Response, TransportError> {
        if cancel.is_cancelled() {
            return Err(TransportError::Cancelled);
        }
        let (sender, receiver) = mpsc::channel();
        let limit = self.max_reply_bytes;
        let runtime = RUNTIME.as_ref().map_err(|error| TransportError::Interrupted {
            cause: format!("cannot start a thread: {error}"),
        })?;
        let task =
            runtime.spawn(async move { drop(sender.send(receive(request, timeout, limit).await)) });
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) if cancel.is_cancelled() => {
                    task.abort();
                    return Err(TransportError::Cancelled);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(TransportError::Interrupted { cause: error.to_string() }),
            }
        }
    }
}

async fn receive(
    request: RequestBuilder,
    timeout: Duration,
    limit: u64,
) -> Result<Response, TransportError> {
    let start = Instant::now();
    let broken = |error: &(dyn Error + 'static)| {
        if start.elapsed() >= timeout {
            TransportError::TimedOut
        } else {
            TransportError::Interrupted { cause: root_cause(error) }
        }
    };
    let mut response = request.timeout(timeout).send().await.map_err(|error| {
        let error = error.without_url();
        if error.is_connect() {
            TransportError::Unreachable { cause: root_cause(&error) }
        } else {
            broken(&error)
        }
    })?;
    if response.content_length().is_some_and(|length| length > limit) {
        return Err(TransportError::TooLarge);
    }
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| broken(&error.without_url()))? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > limit {
            return Err(TransportError::TooLarge);
        }
    }
    let body = decode(&body).map_err(TransportError::NotText)?.text.into_owned();
    Ok(Response { status, headers, body })
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn json(&self) -> serde_json::Result<Value> {
        serde_json::from_str(&self.body)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    /// Returns how long the server asks us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        let number = |name, unit: f64| {
            let seconds = self.header(name)?.parse::<f64>().ok()? * unit;
            (seconds >= 0.0).then(|| Duration::from_secs_f64(seconds.min(MAX_TIME.as_secs_f64())))
        };
        let date = |name| httpdate::parse_http_date(self.header(name)?).ok();
        number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(|| {
            // The server's own clock, where it shows it: ours may differ.
            let now = date("date").unwrap_or_else(SystemTime::now);
            Some(date("retry-after")?.duration_since(now).unwrap_or_default())
        })
    }
}
