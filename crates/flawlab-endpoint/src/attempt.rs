//! One attempt at a request, and what came of it.

use std::time::{Duration, Instant};

use flawlab_core::generator::{Reply, Request, Stop};
use flawlab_core::{Cancel, ModelError};

use crate::complaint::{self, Complaint, Meaning};
use crate::doubt::{self, Doubt};
use crate::http::{Breakdown, Http, Response};
use crate::parameters::Parameter;
use crate::record::Turn;
use crate::wire::{self, Body, Interface};
use crate::{Endpoint, public_url, reply};

pub(crate) enum Outcome {
    /// The server has dealt with the request, if only by refusing it.
    Replied(Reply),
    /// As `Replied`, but other replies must show what it means.
    InDoubt(Reply, Doubt),
    /// A parameter or the route was rejected, and the next attempt will do without it.
    Adapted,
    Failed(Failure),
    /// No other request would fare better.
    Fatal(ModelError),
    Cancelled,
}

pub(crate) struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub retry_after: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FailureKind {
    Unreachable,
    TimedOut,
    RateLimited,
    /// It may well go through another time.
    Passing,
    /// The server failed, and asks for no retry.
    Lasting,
    /// The request is to blame, and would fail in the same way again.
    Rejected,
}

fn failed(kind: FailureKind, message: String) -> Outcome {
    Outcome::Failed(Failure { kind, message, retry_after: None })
}

pub(crate) struct Attempt<'a> {
    pub endpoint: &'a Endpoint,
    pub request: &'a Request,
    pub turn: Turn<'a>,
    pub body: Body,
    /// It is a control question, and not one of the run's.
    pub is_control: bool,
}

impl Attempt<'_> {
    pub fn run(self, http: &Http, cancel: &Cancel) -> Outcome {
        let url = self.endpoint.url(&self.body);
        let start = Instant::now();
        let response = match http.post(url, &self.body.json, cancel) {
            Ok(response) => response,
            Err(breakdown) => return self.after_breakdown(breakdown),
        };
        let seconds = start.elapsed().as_secs_f64();
        match self.after_response(&response, cancel) {
            Outcome::Replied(reply) => Outcome::Replied(Reply { seconds, ..reply }),
            Outcome::InDoubt(reply, doubt) => Outcome::InDoubt(Reply { seconds, ..reply }, doubt),
            Outcome::Failed(failure) => {
                let kind = match (response.header("x-should-retry"), failure.kind) {
                    (Some("true"), FailureKind::Rejected) => FailureKind::Passing,
                    (Some("false"), kind) if kind != FailureKind::Rejected => FailureKind::Lasting,
                    (_, kind) => kind,
                };
                let retry_after = response.retry_after().or(failure.retry_after);
                Outcome::Failed(Failure { kind, retry_after, ..failure })
            }
            outcome => outcome,
        }
    }

    fn after_breakdown(&self, breakdown: Breakdown) -> Outcome {
        let Endpoint { address, options, .. } = self.endpoint;
        match breakdown {
            Breakdown::Cancelled => Outcome::Cancelled,
            Breakdown::Unreachable(cause) if cause.contains("certificate") => {
                Outcome::Fatal(ModelError::Invalid(format!(
                    "cannot trust {}: {}; add its authority to the system's certificate store, \
                     or name the authority's file in SSL_CERT_FILE",
                    address.public(),
                    self.endpoint.quote(&cause)
                )))
            }
            Breakdown::Unreachable(cause) => failed(
                FailureKind::Unreachable,
                format!("cannot connect to {}: {}", address.public(), self.endpoint.quote(&cause)),
            ),
            Breakdown::TimedOut => failed(
                FailureKind::TimedOut,
                format!("no reply within {} s (--timeout)", options.timeout.as_secs_f64()),
            ),
            Breakdown::TooLarge => failed(
                FailureKind::Rejected,
                format!("the reply is over {} bytes (--max-reply-bytes)", options.max_reply_bytes),
            ),
            Breakdown::Interrupted(cause) => failed(
                FailureKind::Passing,
                format!("the connection broke: {}", self.endpoint.quote(&cause)),
            ),
        }
    }

    fn after_response(&self, response: &Response, cancel: &Cancel) -> Outcome {
        let endpoint = self.endpoint;
        if (300..400).contains(&response.status) {
            return Outcome::Fatal(ModelError::Invalid(format!(
                "{} redirects to `{}`, and redirects are not followed; if that is the right \
                 server, name its URL",
                endpoint.address.public(),
                endpoint.quote(&public_url(response.header("location").unwrap_or_default()))
            )));
        }
        let json = response.json().ok();
        if let Some(complaint) = Complaint::find(response, json.as_ref()) {
            return self.after_complaint(&complaint, response);
        }
        let read = |json| {
            if self.request.fills {
                wire::fill::read(json)
            } else {
                wire::read(self.turn.dialect.interface, json)
            }
        };
        let Some(mut completion) = json.as_ref().and_then(read) else {
            let what = if json.is_some() { "holds no completion" } else { "is not valid JSON" };
            let body = endpoint.quote(&complaint::plain(&response.body));
            return failed(FailureKind::Passing, format!("the reply {what}: {body}"));
        };
        let wire::ServedBy { model, fingerprint, provider } = &mut completion.served_by;
        for name in [model, fingerprint, provider].into_iter().flatten() {
            *name = endpoint.quote(name);
        }
        endpoint.record.accept(&self.body, &completion.served_by, self.is_control);
        match reply::finish(endpoint, self.request, completion, cancel) {
            Reply { stop: Stop::Failed(why), .. } => failed(FailureKind::Passing, why),
            reply if doubt::is_cut_off_unmarked(self.request, &reply) && !endpoint.is_hosted() => {
                Outcome::InDoubt(reply, Doubt::CutOff)
            }
            reply => Outcome::Replied(reply),
        }
    }

    fn after_complaint(&self, complaint: &Complaint, response: &Response) -> Outcome {
        let Endpoint { address, credentials, name, record, .. } = self.endpoint;
        let url = address.public();
        let said =
            format!("HTTP {}: {}", complaint.status, self.endpoint.quote(&complaint.message));
        let replied = |stop| Outcome::Replied(Reply { stop, ..Reply::default() });
        let invalid = |message| Outcome::Fatal(ModelError::Invalid(message));

        let waiting =
            |kind, message| Outcome::Failed(Failure { kind, message, retry_after: complaint.wait });

        let meaning = complaint.meaning();
        let is_wrong_route = complaint.points_to_responses()
            || (complaint.lacks_the_route() && !record.has_answered());
        if self.body.route == Interface::Chat.route()
            && is_wrong_route
            && matches!(meaning, Meaning::BadRequest | Meaning::NotFound | Meaning::Passing)
        {
            record.switch_to_responses();
            return Outcome::Adapted;
        }
        let blamed = Parameter::blamed(complaint, &self.body.parameters).filter(|parameter| {
            // OpenAI forbids some models' log-probabilities with status 403.
            let is_rejection = meaning == Meaning::BadRequest
                || (meaning == Meaning::Forbidden && *parameter == Parameter::Logprobs);
            // An error that quotes one function's code must not change the settings of the rest.
            is_rejection && (complaint.is_about_a_parameter() || !record.has_accepted(*parameter))
        });
        if let Some(parameter) = blamed {
            return match record.give_way(&self.turn, parameter, complaint) {
                Ok(()) => Outcome::Adapted,
                Err(advice) => invalid(format!("{url} rejected a setting ({said}); {advice}")),
            };
        }
        match meaning {
            Meaning::TooLong => replied(Stop::TooLong(said)),
            Meaning::Refused => replied(Stop::Refused(said)),
            Meaning::RefusedOrLimited => {
                let reply = Reply { stop: Stop::Refused(said), ..Reply::default() };
                Outcome::InDoubt(reply, Doubt::Refusal)
            }
            Meaning::AccountLimited => Outcome::Fatal(ModelError::Unavailable(format!(
                "the account at {url} is limited or suspended ({said})"
            ))),
            Meaning::OutOfTokens => {
                self.endpoint.options.budget.add(reply::highest_cost(self.request));
                replied(Stop::Length)
            }
            // OpenRouter limits the credit held by requests in flight in this way.
            Meaning::QuotaSpent if complaint.status == 402 && response.retry_after().is_some() => {
                failed(FailureKind::RateLimited, said)
            }
            Meaning::QuotaSpent => Outcome::Fatal(ModelError::Unavailable(format!(
                "the quota or credit at {url} is spent ({said})"
            ))),
            // The key has worked, so a firewall objects to this one function.
            Meaning::Forbidden if record.has_answered() => failed(FailureKind::Rejected, said),
            Meaning::BadKey | Meaning::Forbidden => {
                invalid(format!("{url} denied access ({said}); {}", credentials.advice()))
            }
            // The name has worked, so a proxy has lost its server.
            Meaning::NotFound
                if record.has_answered() && complaint.lacks_the_route() && !self.request.fills =>
            {
                failed(FailureKind::Passing, said)
            }
            Meaning::NotFound => invalid(format!(
                "{url} does not serve the model `{name}` ({said}); check the name, and the URL, \
                 which usually ends in /v1"
            )),
            Meaning::RateLimited => waiting(FailureKind::RateLimited, said),
            Meaning::BadRequest => failed(FailureKind::Rejected, said),
            Meaning::Passing => waiting(FailureKind::Passing, said),
        }
    }
}
