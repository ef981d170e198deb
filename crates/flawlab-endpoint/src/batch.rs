//! Many requests at once: workers, retries, and knowing when to give up.

use std::ops::Range;

use std::time::{Duration, Instant};

use flawlab_core::generator::{Reply, ReplySink, Request, Stop};
use flawlab_core::{Cancel, Usage, seed};
use parking_lot::Mutex;

use crate::ambiguity::{self, Ambiguity, ReasoningStart};
use crate::attempt::{Attempt, AttemptOutcome, Failure, FailureKind};
use crate::budget::{Admission, Reservation};
use crate::cost_limit::CostReservation;
use crate::error::EndpointError;
use crate::http::{Http, POLL};
use crate::reply;
use crate::server::Server;
use crate::token_count::TokenCounter;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait is better come back to later.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// After this many failed requests in a row, the next ones are checks of the server's health.
const FAILURES_BEFORE_HEALTH_CHECKS: u32 = 3;
const HEALTH_CHECKS_BEFORE_GIVING_UP: u32 = 5;
/// With this many replies held back, the control question is asked without waiting for the end.
const MAX_PENDING: usize = 8;

/// The requests of one call to `generate`, and what their workers share.
pub(crate) struct Batch<'a> {
    server: &'a Server,
    token_counter: &'a TokenCounter,
    reasoning_start: &'a ReasoningStart,
    http: &'a Http,
    requests: &'a [Request],
    cancel: &'a Cancel,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: Range<usize>,
    /// Once set, no attempt starts; those in flight still end and are delivered.
    fatal: Option<EndpointError>,
    /// A rate limit holds for every worker, not only for the one that met it.
    paused_until: Option<Instant>,
    replies: u64,
    /// How many requests have failed since the last reply.
    failures: u32,
    failed_health_checks: u32,
    held: Vec<PendingReply>,
    /// When the latest request that the model answered was sent.
    last_answered: Option<Instant>,
}

/// An ambiguous reply that is not yet delivered.
struct PendingReply {
    index: usize,
    reply: Reply,
    ambiguity: Ambiguity,
    since: Instant,
}

impl<'a> Batch<'a> {
    pub fn new(
        server: &'a Server,
        token_counter: &'a TokenCounter,
        reasoning_start: &'a ReasoningStart,
        http: &'a Http,
        requests: &'a [Request],
        cancel: &'a Cancel,
    ) -> Self {
        let state = Mutex::new(State { waiting: 0..requests.len(), ..State::default() });
        Self { server, token_counter, reasoning_start, http, requests, cancel, state }
    }

    pub fn run(self, sink: &ReplySink<'_>) -> Result<(), EndpointError> {
        std::thread::scope(|scope| {
            for _ in 1..self.server.options.concurrency.min(self.requests.len()) {
                // If the system has no more threads, fewer workers do the job.
                if std::thread::Builder::new().spawn_scoped(scope, || self.work(sink)).is_err() {
                    break;
                }
            }
            self.work(sink);
        });
        self.ask_control_question(sink);
        let fatal = self.state.lock().fatal.take();
        match fatal {
            Some(error) if !self.cancel.is_cancelled() => Err(error),
            _ => Ok(()),
        }
    }

    fn work(&self, sink: &ReplySink<'_>) {
        while let Some((index, is_health_check)) = self.next() {
            let request = self.server.as_sent(&self.requests[index], self.cancel);
            match self.answer(index, &request, is_health_check, false) {
                Some((reply, None)) => sink(index, reply),
                Some((reply, Some(ambiguity))) => {
                    if ambiguity == Ambiguity::CutOff {
                        self.reasoning_start.look_at_template(self.server, self.cancel);
                    }
                    let held = PendingReply { index, reply, ambiguity, since: Instant::now() };
                    self.state.lock().held.push(held);
                }
                None => return,
            }
            let held = std::mem::take(&mut self.state.lock().held);
            let mut held = self.deliver_resolved(held, sink);
            let mut state = self.state.lock();
            state.held.append(&mut held);
            if state.held.len() >= MAX_PENDING {
                drop(state);
                self.ask_control_question(sink);
            }
        }
    }

    /// Delivers the replies whose meaning has become clear, and returns the others.
    fn deliver_resolved(&self, held: Vec<PendingReply>, sink: &ReplySink<'_>) -> Vec<PendingReply> {
        let last_answered = self.state.lock().last_answered;
        let mut unresolved = Vec::new();
        for held in held {
            let is_reasoning = || self.reasoning_start.is_reasoning(&held.reply.text);
            match held.ambiguity {
                // A later request was answered, so the account was in order.
                Ambiguity::Refusal if last_answered >= Some(held.since) => {
                    sink(held.index, held.reply)
                }
                Ambiguity::Refusal => unresolved.push(held),
                Ambiguity::CutOff => match is_reasoning() {
                    Some(true) => sink(held.index, ambiguity::as_reasoning(held.reply)),
                    Some(false) => sink(held.index, held.reply),
                    None => unresolved.push(held),
                },
            }
        }
        unresolved
    }

    /// Settles the held replies, or else ends the batch and leaves their requests unanswered.
    fn ask_control_question(&self, sink: &ReplySink<'_>) {
        let held = std::mem::take(&mut self.state.lock().held);
        let held = self.deliver_resolved(held, sink);
        let Some(first) = held.first() else { return };
        tracing::info!(
            "asking a control question, to learn what {} unclear replies mean",
            held.len()
        );
        let request = ambiguity::control_request(self.server, &self.requests[first.index]);
        let Some((control, _)) = self.answer(first.index, &request, false, true) else { return };
        if !self.deliver_resolved(held, sink).is_empty() {
            let url = self.server.address.public();
            self.end::<()>(match control.stop {
                Stop::Refused(detail) => EndpointError::ControlRefused { url, detail },
                Stop::Failed(detail) | Stop::TooLong(detail) => {
                    EndpointError::ControlFailed { url, detail }
                }
                Stop::Finished | Stop::Length => EndpointError::NoUsableReply { url },
            });
        }
    }

    /// Returns the next request, and whether it is a health check. Those come from the far end, so
    /// that a run of functions that a server fails on is not taken for a dead server, run after
    /// run.
    fn next(&self) -> Option<(usize, bool)> {
        if self.is_over() {
            return None;
        }
        let mut state = self.state.lock();
        let is_health_check = state.failures >= FAILURES_BEFORE_HEALTH_CHECKS;
        let index = if is_health_check { state.waiting.next_back() } else { state.waiting.next() };
        Some((index?, is_health_check))
    }

    /// Sends one request until it has a reply. Returns `None` if the batch is over, which leaves
    /// the request unanswered.
    fn answer(
        &self,
        index: usize,
        request: &Request,
        is_health_check: bool,
        is_control: bool,
    ) -> Option<(Reply, Option<Ambiguity>)> {
        let mut retries = 0;
        let mut replies_seen = self.state.lock().replies;
        loop {
            let sent = Instant::now();
            let replied = |reply: Reply, ambiguity| {
                self.note_reply(request, &reply, sent, is_control);
                Some((reply, ambiguity))
            };
            let failure = match self.attempt(request, is_control)? {
                AttemptOutcome::Replied(reply) => return replied(reply, None),
                AttemptOutcome::Ambiguous(reply, ambiguity) => {
                    return replied(reply, Some(ambiguity));
                }
                AttemptOutcome::Adapted => continue,
                AttemptOutcome::Failed(failure) => failure,
                AttemptOutcome::Fatal(error) => return self.end(error),
                AttemptOutcome::Cancelled => return None,
            };
            let asked = failure.retry_after.unwrap_or_default();
            if asked > MAX_WAIT {
                return self.end(EndpointError::WaitTooLong {
                    url: self.server.address.public(),
                    seconds: asked.as_secs(),
                    detail: failure.message,
                });
            }
            if failure.kind == FailureKind::RateLimited {
                let mut state = self.state.lock();
                state.paused_until = state.paused_until.max(Some(Instant::now() + asked));
                // While others get through, this request is only waiting its turn.
                if std::mem::replace(&mut replies_seen, state.replies) != state.replies {
                    retries = 0;
                }
            }
            if retries >= self.allowed_retries(failure.kind, is_health_check) {
                return Some((self.give_up(failure, is_health_check)?, None));
            }
            // A wait that the server names replaces our own guess, unless it is none at all.
            let wait = if asked.is_zero() { backoff(failure.kind, index, retries) } else { asked };
            log_retry(index, &failure, wait);
            let until = Instant::now() + wait;
            self.wait_for(|| (Instant::now() >= until).then_some(()))?;
            retries += 1;
        }
    }

    fn note_reply(&self, request: &Request, reply: &Reply, sent: Instant, is_control: bool) {
        if !request.fills {
            self.reasoning_start.learn_from(reply, is_control);
        }
        let mut state = self.state.lock();
        state.replies += 1;
        (state.failures, state.failed_health_checks) = (0, 0);
        if matches!(reply.stop, Stop::Finished | Stop::Length) {
            state.last_answered = state.last_answered.max(Some(sent));
        }
    }

    fn attempt(&self, request: &Request, is_control: bool) -> Option<AttemptOutcome> {
        let server = self.server;
        let most = reply::highest_usage(request);
        let (_reservation, (permit, body)) = self.wait_for(|| {
            if self.state.lock().paused_until.is_some_and(|until| Instant::now() < until) {
                return None;
            }
            let reservation = (self.reserve(most.total())?, self.reserve_cost(most)?);
            Some((
                reservation,
                server.state.try_permit(|capabilities| server.body(request, capabilities))?,
            ))
        })?;
        let token_counter = self.token_counter;
        let attempt = Attempt { server, token_counter, request, permit, body, is_control };
        Some(attempt.run(self.http, self.cancel))
    }

    fn reserve(&self, tokens: u64) -> Option<Reservation<'a>> {
        let budget = &self.server.options.budget;
        match budget.reserve(tokens) {
            Admission::Admitted(reservation) => Some(reservation),
            Admission::Wait => None,
            Admission::Spent { cap } => {
                self.end(EndpointError::BudgetSpent { spent: budget.spent(), cap })
            }
        }
    }

    /// The inner value is `None` where there is no limit.
    fn reserve_cost(&self, most: Usage) -> Option<Option<CostReservation<'a>>> {
        let Some(meter) = &self.server.options.cost_meter else { return Some(None) };
        meter.reserve(most).map_or_else(|error| self.end(error), |held| held.map(Some))
    }

    fn allowed_retries(&self, kind: FailureKind, is_health_check: bool) -> u32 {
        let most = match kind {
            FailureKind::Permanent | FailureKind::Rejected => 0,
            // Each of these takes long, and may be paid for.
            FailureKind::TimedOut => 1,
            _ if is_health_check => 1,
            // A server that has answered may be restarting. One that never has is not there.
            FailureKind::Unreachable if !self.server.state.has_answered() => 2,
            _ => u32::MAX,
        };
        self.server.options.retries.min(most)
    }

    fn give_up(&self, failure: Failure, is_health_check: bool) -> Option<Reply> {
        let Failure { kind, message, .. } = failure;
        if kind == FailureKind::Unreachable {
            return self.end(EndpointError::Unreachable { detail: message });
        }
        let is_never_accepted = kind == FailureKind::Rejected && !self.server.state.has_answered();
        let mut state = self.state.lock();
        state.failures += 1;
        state.failed_health_checks += u32::from(is_health_check);
        if state.failed_health_checks >= HEALTH_CHECKS_BEFORE_GIVING_UP {
            let error = EndpointError::RepeatedFailures {
                count: state.failures,
                url: self.server.address.public(),
                detail: message.clone(),
                is_never_accepted,
            };
            state.fatal.get_or_insert(error);
        }
        let is_rejected = kind == FailureKind::Rejected;
        Some(Reply { stop: Stop::Failed(message), is_rejected, ..Reply::default() })
    }

    /// Ends the batch with `error`, unless it already has one.
    fn end<T>(&self, error: EndpointError) -> Option<T> {
        self.state.lock().fatal.get_or_insert(error);
        None
    }

    fn is_over(&self) -> bool {
        self.cancel.is_cancelled() || self.state.lock().fatal.is_some()
    }

    /// Polls `ready` until it yields, or the batch is over.
    fn wait_for<T>(&self, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
        while !self.is_over() {
            if let Some(value) = ready() {
                return Some(value);
            }
            std::thread::sleep(POLL);
        }
        None
    }
}

/// Leaves out the server's message, since that may quote the user's code.
fn log_retry(index: usize, failure: &Failure, wait: Duration) {
    let status = failure.status.map(|status| format!(", HTTP {status}")).unwrap_or_default();
    let seconds = wait.as_secs_f64();
    tracing::info!("request {index} failed ({}{status}); retrying in {seconds:.1} s", failure.kind);
}

/// Returns a wait that grows with each retry, less up to a quarter so that workers do not return together.
fn backoff(kind: FailureKind, index: usize, retries: u32) -> Duration {
    // Rate limits are mostly counted by the minute.
    let growth: u32 = if kind == FailureKind::RateLimited { 4 } else { 2 };
    let full = FIRST_BACKOFF.saturating_mul(growth.saturating_pow(retries)).min(MAX_BACKOFF);
    let jitter = seed::number(index as u64, &["backoff", &retries.to_string()]) % 250;
    full.mul_f64(1.0 - jitter as f64 / 1000.0)
}
