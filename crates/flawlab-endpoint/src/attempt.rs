//! One attempt at a request, and what came of it.

use std::time::{Duration, Instant};

use flawlab_core::Cancel;
use flawlab_core::generator::{Reply, Request, Stop};

use crate::ambiguity::{self, Ambiguity};
use crate::api_error::{self, ApiError, ApiErrorKind};
use crate::error::EndpointError;
use crate::http::{Http, Response, TransportError};
use crate::interface::Interface;
use crate::parameters::Parameter;
use crate::public_url::public_url;
use crate::reply;
use crate::server::Server;
use crate::state::Permit;
use crate::token_count::TokenCounter;
use crate::wire::{self, Body};

/// What came of one attempt.
pub(crate) enum AttemptOutcome {
    /// The server has dealt with the request, if only by refusing it.
    Replied(Reply),
    /// The server has replied, but other replies must show what that means.
    Ambiguous(Reply, Ambiguity),
    /// A parameter or the route was rejected, and the next attempt will do without it.
    Adapted,
    Failed(Failure),
    /// No other request would fare better.
    Fatal(EndpointError),
    Cancelled,
}

/// An attempt that got no reply, though other requests may.
pub(crate) struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The HTTP status, if a response came.
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
}

/// How an attempt failed, which decides how often it is retried. Its text is for the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub(crate) enum FailureKind {
    #[strum(to_string = "cannot connect")]
    Unreachable,
    #[strum(to_string = "timed out")]
    TimedOut,
    #[strum(to_string = "rate limited")]
    RateLimited,
    /// It may well go through another time.
    #[strum(to_string = "no usable reply")]
    Transient,
    /// The server failed, and asks for no retry.
    Permanent,
    /// The request is to blame, and would fail in the same way again.
    Rejected,
}

fn failed(kind: FailureKind, message: String) -> AttemptOutcome {
    AttemptOutcome::Failed(Failure { kind, message, status: None, retry_after: None })
}

/// A request that is ready to be sent once.
pub(crate) struct Attempt<'a> {
    pub server: &'a Server,
    pub token_counter: &'a TokenCounter,
    pub request: &'a Request,
    pub permit: Permit<'a>,
    pub body: Body,
    /// Whether it is a control question, and not one of the run's.
    pub is_control: bool,
}

impl Attempt<'_> {
    pub fn run(self, http: &Http, cancel: &Cancel) -> AttemptOutcome {
        let url = self.server.url(&self.body);
        let start = Instant::now();
        let response = match http.post(url, &self.body.json, cancel) {
            Ok(response) => response,
            Err(error) => return self.after_transport_error(error),
        };
        let seconds = start.elapsed().as_secs_f64();
        match self.after_response(&response, cancel) {
            AttemptOutcome::Replied(reply) => AttemptOutcome::Replied(Reply { seconds, ..reply }),
            AttemptOutcome::Ambiguous(reply, ambiguity) => {
                AttemptOutcome::Ambiguous(Reply { seconds, ..reply }, ambiguity)
            }
            AttemptOutcome::Failed(failure) => {
                let kind = match (response.header("x-should-retry"), failure.kind) {
                    (Some("true"), FailureKind::Rejected) => FailureKind::Transient,
                    (Some("false"), kind) if kind != FailureKind::Rejected => {
                        FailureKind::Permanent
                    }
                    (_, kind) => kind,
                };
                let retry_after = response.retry_after().or(failure.retry_after);
                AttemptOutcome::Failed(Failure {
                    kind,
                    status: Some(response.status),
                    retry_after,
                    ..failure
                })
            }
            outcome => outcome,
        }
    }

    fn after_transport_error(&self, error: TransportError) -> AttemptOutcome {
        let Server { address, options, .. } = self.server;
        if !matches!(error, TransportError::Unreachable { .. }) {
            // The server may have written, and billed, a reply that never came.
            options.charge_cost(reply::highest_usage(self.request));
        }
        match error {
            TransportError::Cancelled => AttemptOutcome::Cancelled,
            TransportError::Unreachable { cause } if cause.contains("certificate") => {
                let (url, detail) = (address.public(), self.server.quote(&cause));
                AttemptOutcome::Fatal(EndpointError::UntrustedCertificate { url, detail })
            }
            TransportError::Unreachable { cause } => failed(
                FailureKind::Unreachable,
                format!("cannot connect to {}: {}", address.public(), self.server.quote(&cause)),
            ),
            TransportError::TimedOut => failed(
                FailureKind::TimedOut,
                format!("no reply within {} s (--timeout)", options.timeout.as_secs_f64()),
            ),
            TransportError::TooLarge => failed(
                FailureKind::Rejected,
                format!("the reply is over {} bytes (--max-reply-bytes)", options.max_reply_bytes),
            ),
            TransportError::NotText(cause) => {
                failed(FailureKind::Transient, format!("the reply cannot be read: {cause}"))
            }
            TransportError::Interrupted { cause } => failed(
                FailureKind::Transient,
                format!("the connection broke: {}", self.server.quote(&cause)),
            ),
        }
    }

    fn after_response(&self, response: &Response, cancel: &Cancel) -> AttemptOutcome {
        let server = self.server;
        if (300..400).contains(&response.status) {
            let location = public_url(response.header("location").unwrap_or_default());
            let (url, location) = (server.address.public(), server.quote(&location));
            return AttemptOutcome::Fatal(EndpointError::Redirect { url, location });
        }
        let json = response.json().ok();
        if let Some(error) = ApiError::find(response, json.as_ref()) {
            return self.after_api_error(&error, response);
        }
        let read = |json| {
            if self.request.fills {
                wire::fill::read(json)
            } else {
                wire::read(self.permit.capabilities.interface, json)
            }
        };
        let Some(mut completion) = json.as_ref().and_then(read) else {
            let what = if json.is_some() { "holds no completion" } else { "is not valid JSON" };
            let body = server.quote(&api_error::describe_body(&response.body));
            return failed(FailureKind::Transient, format!("the reply {what}: {body}"));
        };
        let wire::ServedBy { model, fingerprint, provider } = &mut completion.served_by;
        for name in [model, fingerprint, provider].into_iter().flatten() {
            *name = server.quote(name);
        }
        server.state.accept(&self.body, &completion.served_by, self.is_control);
        match reply::finish(server, self.token_counter, self.request, completion, cancel) {
            Reply { stop: Stop::Failed(why), .. } => failed(FailureKind::Transient, why),
            reply
                if ambiguity::is_cut_off_unmarked(self.request, &reply) && !server.is_hosted() =>
            {
                AttemptOutcome::Ambiguous(reply, Ambiguity::CutOff)
            }
            reply => AttemptOutcome::Replied(reply),
        }
    }

    fn after_api_error(&self, error: &ApiError, response: &Response) -> AttemptOutcome {
        let Server { address, credentials, name, state, .. } = self.server;
        let url = address.public();
        let detail = format!("HTTP {}: {}", error.status, self.server.quote(&error.message));
        let replied = |stop| AttemptOutcome::Replied(Reply { stop, ..Reply::default() });
        let fatal = AttemptOutcome::Fatal;
        let waiting = |kind, message| {
            AttemptOutcome::Failed(Failure { kind, message, status: None, retry_after: error.wait })
        };

        let kind = error.kind();
        let is_wrong_route =
            error.points_to_responses() || (error.lacks_the_route() && !state.has_answered());
        if self.body.route == Interface::Chat.route()
            && is_wrong_route
            && matches!(
                kind,
                ApiErrorKind::BadRequest | ApiErrorKind::NotFound | ApiErrorKind::Transient
            )
        {
            state.switch_to_responses();
            return AttemptOutcome::Adapted;
        }
        let blamed = Parameter::blamed(error, &self.body.parameters).filter(|parameter| {
            // OpenAI forbids some models' log-probabilities with status 403.
            let is_rejection = kind == ApiErrorKind::BadRequest
                || (kind == ApiErrorKind::Forbidden && *parameter == Parameter::Logprobs);
            // An error that quotes one function's code must not change the settings of the rest.
            is_rejection && (error.is_about_a_parameter() || !state.has_accepted(*parameter))
        });
        if let Some(parameter) = blamed {
            return match state.adapt(&self.permit, parameter, error) {
                Ok(()) => AttemptOutcome::Adapted,
                Err(setting) => fatal(EndpointError::RejectedSetting { url, detail, setting }),
            };
        }
        match kind {
            ApiErrorKind::TooLong => replied(Stop::TooLong(detail)),
            ApiErrorKind::Refused => replied(Stop::Refused(detail)),
            ApiErrorKind::RefusedOrLimited => {
                let reply = Reply { stop: Stop::Refused(detail), ..Reply::default() };
                AttemptOutcome::Ambiguous(reply, Ambiguity::Refusal)
            }
            ApiErrorKind::AccountLimited => fatal(EndpointError::AccountLimited { url, detail }),
            ApiErrorKind::OutOfTokens => {
                let most = reply::highest_usage(self.request);
                self.server.options.budget.add(most.total());
                self.server.options.charge_cost(most);
                replied(Stop::Length)
            }
            // OpenRouter limits the credit held by requests in flight in this way.
            ApiErrorKind::QuotaSpent if error.status == 402 && response.retry_after().is_some() => {
                failed(FailureKind::RateLimited, detail)
            }
            ApiErrorKind::QuotaSpent => fatal(EndpointError::QuotaSpent { url, detail }),
            // The key has worked, so a firewall objects to this one function.
            ApiErrorKind::Forbidden if state.has_answered() => {
                failed(FailureKind::Rejected, detail)
            }
            ApiErrorKind::BadKey | ApiErrorKind::Forbidden => {
                fatal(EndpointError::AccessDenied { url, detail, advice: credentials.advice() })
            }
            // The name has worked, so a proxy has lost its server.
            ApiErrorKind::NotFound
                if state.has_answered() && error.lacks_the_route() && !self.request.fills =>
            {
                failed(FailureKind::Transient, detail)
            }
            ApiErrorKind::NotFound => {
                fatal(EndpointError::UnknownModel { url, model: name.clone(), detail })
            }
            ApiErrorKind::RateLimited => waiting(FailureKind::RateLimited, detail),
            ApiErrorKind::BadRequest => failed(FailureKind::Rejected, detail),
            ApiErrorKind::Transient => waiting(FailureKind::Transient, detail),
        }
    }
}
