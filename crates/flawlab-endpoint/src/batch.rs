//! Many requests at once: workers, retries, and knowing when to give up.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use flawlab_core::generator::{Reply, ReplySink, Request, Stop};
use flawlab_core::{Cancel, ModelError, seed};

use crate::attempt::{Attempt, Failure, FailureKind, Outcome};
use crate::budget::{Grant, Hold};
use crate::doubt::{self, Doubt};
use crate::http::Http;
use crate::{Endpoint, POLL, lock, reply};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait is better come back to later.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// After this many failed requests in a row, the next ones are probes of the server's health.
const FAILURES_BEFORE_PROBING: u32 = 3;
const PROBES_BEFORE_GIVING_UP: u32 = 5;
/// With this many replies held back, the control question is asked without waiting for the end.
const MOST_HELD: usize = 8;

pub(crate) struct Batch<'a> {
    endpoint: &'a Endpoint,
    http: &'a Http,
    requests: &'a [Request],
    cancel: &'a Cancel,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: Range<usize>,
    /// Once set, no attempt starts; those in flight still end and are delivered.
    fatal: Option<ModelError>,
    /// A rate limit holds for every worker, not only for the one that met it.
    paused_until: Option<Instant>,
    replies: u64,
    /// Since the last reply.
    failures: u32,
    failed_probes: u32,
    held: Vec<Held>,
    /// When the latest request that the model answered was sent.
    last_answered: Option<Instant>,
}

/// A reply that is in doubt, and so is not yet delivered.
struct Held {
    index: usize,
    reply: Reply,
    doubt: Doubt,
    since: Instant,
}

impl<'a> Batch<'a> {
    pub fn new(
        endpoint: &'a Endpoint,
        http: &'a Http,
        requests: &'a [Request],
        cancel: &'a Cancel,
    ) -> Self {
        let state = Mutex::new(State { waiting: 0..requests.len(), ..State::default() });
        Self { endpoint, http, requests, cancel, state }
    }

    pub fn run(self, sink: &ReplySink<'_>) -> Result<(), ModelError> {
        std::thread::scope(|scope| {
            for _ in 1..self.endpoint.options.concurrency.min(self.requests.len()) {
                // If the system has no more threads, fewer workers do the job.
                if std::thread::Builder::new().spawn_scoped(scope, || self.work(sink)).is_err() {
                    break;
                }
            }
            self.work(sink);
        });
        self.ask_control_question(sink);
        let fatal = lock(&self.state).fatal.take();
        fatal.filter(|_| !self.cancel.is_cancelled()).map_or(Ok(()), Err)
    }

    fn work(&self, sink: &ReplySink<'_>) {
        while let Some((index, is_probe)) = self.next() {
            let request = self.endpoint.as_sent(&self.requests[index], self.cancel);
            match self.answer(index, &request, is_probe, false) {
                Some((reply, None)) => sink(index, reply),
                Some((reply, Some(doubt))) => {
                    if doubt == Doubt::CutOff {
                        self.endpoint.reasoning_start.look_at_template(self.endpoint, self.cancel);
                    }
                    let held = Held { index, reply, doubt, since: Instant::now() };
                    lock(&self.state).held.push(held);
                }
                None => return,
            }
            let held = std::mem::take(&mut lock(&self.state).held);
            let mut held = self.deliver_settled(held, sink);
            let mut state = lock(&self.state);
            state.held.append(&mut held);
            if state.held.len() >= MOST_HELD {
                drop(state);
                self.ask_control_question(sink);
            }
        }
    }

    /// Delivers the replies whose meaning has become clear, and returns the others.
    fn deliver_settled(&self, held: Vec<Held>, sink: &ReplySink<'_>) -> Vec<Held> {
        let last_answered = lock(&self.state).last_answered;
        let mut unsettled = Vec::new();
        for held in held {
            let is_reasoning = || self.endpoint.reasoning_start.is_reasoning(&held.reply.text);
            match held.doubt {
                // A later request was answered, so the account was in order.
                Doubt::Refusal if last_answered >= Some(held.since) => sink(held.index, held.reply),
                Doubt::Refusal => unsettled.push(held),
                Doubt::CutOff => match is_reasoning() {
                    Some(true) => sink(held.index, doubt::as_reasoning(held.reply)),
                    Some(false) => sink(held.index, held.reply),
                    None => unsettled.push(held),
                },
            }
        }
        unsettled
    }

    /// Settles the held replies, or else ends the batch and leaves their requests unanswered.
    fn ask_control_question(&self, sink: &ReplySink<'_>) {
        let held = std::mem::take(&mut lock(&self.state).held);
        let held = self.deliver_settled(held, sink);
        let Some(first) = held.first() else { return };
        let request = doubt::control_request(self.endpoint, &self.requests[first.index]);
        let Some((control, _)) = self.answer(first.index, &request, false, true) else { return };
        if !self.deliver_settled(held, sink).is_empty() {
            let url = self.endpoint.address.public();
            self.end::<()>(ModelError::Unavailable(match control.stop {
                Stop::Refused(said) => format!(
                    "{url} refuses even a harmless question, so the account is limited ({said})"
                ),
                Stop::Failed(said) | Stop::TooLong(said) => {
                    format!("{url} does not answer even a harmless question ({said})")
                }
                Stop::Finished | Stop::Length => format!("{url} gave no usable reply"),
            }));
        }
    }

    /// Probes come from the far end, so that a stretch of functions that a server chokes on is
    /// not taken for a dead server, run after run.
    fn next(&self) -> Option<(usize, bool)> {
        if self.is_over() {
            return None;
        }
        let mut state = lock(&self.state);
        let is_probe = state.failures >= FAILURES_BEFORE_PROBING;
        let index = if is_probe { state.waiting.next_back() } else { state.waiting.next() };
        Some((index?, is_probe))
    }

    /// `None` if the batch is over, which leaves the request unanswered.
    fn answer(
        &self,
        index: usize,
        request: &Request,
        is_probe: bool,
        is_control: bool,
    ) -> Option<(Reply, Option<Doubt>)> {
        let mut retries = 0;
        let mut replies_seen = lock(&self.state).replies;
        loop {
            let sent = Instant::now();
            let replied = |reply: Reply, doubt| {
                self.note_reply(request, &reply, sent, is_control);
                Some((reply, doubt))
            };
            let failure = match self.attempt(request, is_control)? {
                Outcome::Replied(reply) => return replied(reply, None),
                Outcome::InDoubt(reply, doubt) => return replied(reply, Some(doubt)),
                Outcome::Adapted => continue,
                Outcome::Failed(failure) => failure,
                Outcome::Fatal(error) => return self.end(error),
                Outcome::Cancelled => return None,
            };
            let asked = failure.retry_after.unwrap_or_default();
            if asked > LONGEST_WAIT {
                return self.end(ModelError::Unavailable(format!(
                    "{} asks for a wait of {} s ({})",
                    self.endpoint.address.public(),
                    asked.as_secs(),
                    failure.message
                )));
            }
            if failure.kind == FailureKind::RateLimited {
                let mut state = lock(&self.state);
                state.paused_until = state.paused_until.max(Some(Instant::now() + asked));
                // While others get through, this request is only waiting its turn.
                if std::mem::replace(&mut replies_seen, state.replies) != state.replies {
                    retries = 0;
                }
            }
            if retries >= self.allowed_retries(failure.kind, is_probe) {
                return Some((self.give_up(failure, is_probe)?, None));
            }
            // A wait that the server names replaces our own guess, unless it is none at all.
            let wait = if asked.is_zero() { backoff(failure.kind, index, retries) } else { asked };
            let until = Instant::now() + wait;
            self.wait_for(|| (Instant::now() >= until).then_some(()))?;
            retries += 1;
        }
    }

    fn note_reply(&self, request: &Request, reply: &Reply, sent: Instant, is_control: bool) {
        if !request.fills {
            self.endpoint.reasoning_start.learn_from(reply, is_control);
        }
        let mut state = lock(&self.state);
        state.replies += 1;
        (state.failures, state.failed_probes) = (0, 0);
        if matches!(reply.stop, Stop::Finished | Stop::Length) {
            state.last_answered = state.last_answered.max(Some(sent));
        }
    }

    fn attempt(&self, request: &Request, is_control: bool) -> Option<Outcome> {
        let endpoint = self.endpoint;
        let cost = reply::highest_cost(request);
        let (_hold, (turn, body)) = self.wait_for(|| {
            if lock(&self.state).paused_until.is_some_and(|until| Instant::now() < until) {
                return None;
            }
            let hold = self.hold(cost)?;
            Some((hold, endpoint.record.take_turn(|dialect| endpoint.body(request, dialect))?))
        })?;
        let attempt = Attempt { endpoint, request, turn, body, is_control };
        Some(attempt.run(self.http, self.cancel))
    }

    fn hold(&self, tokens: u64) -> Option<Hold<'a>> {
        let budget = &self.endpoint.options.budget;
        match budget.hold(tokens) {
            Grant::Granted(hold) => Some(hold),
            Grant::Wait => None,
            Grant::Spent { cap } => self.end(ModelError::Unavailable(format!(
                "the token budget is spent ({} of {cap} tokens); raise --token-budget to go on",
                budget.spent()
            ))),
        }
    }

    fn allowed_retries(&self, kind: FailureKind, is_probe: bool) -> u32 {
        let most = match kind {
            FailureKind::Lasting | FailureKind::Rejected => 0,
            // Each of these takes long, and may be paid for.
            FailureKind::TimedOut => 1,
            _ if is_probe => 1,
            // A server that has answered may be restarting. One that never has is not there.
            FailureKind::Unreachable if !self.endpoint.record.has_answered() => 2,
            _ => u32::MAX,
        };
        self.endpoint.options.retries.min(most)
    }

    fn give_up(&self, failure: Failure, is_probe: bool) -> Option<Reply> {
        let Failure { kind, message, .. } = failure;
        if kind == FailureKind::Unreachable {
            return self.end(ModelError::Unavailable(message));
        }
        let is_never_accepted =
            kind == FailureKind::Rejected && !self.endpoint.record.has_answered();
        let mut state = lock(&self.state);
        state.failures += 1;
        state.failed_probes += u32::from(is_probe);
        if state.failed_probes >= PROBES_BEFORE_GIVING_UP {
            let why = format!(
                "{} requests in a row to {} failed; the last: {message}",
                state.failures,
                self.endpoint.address.public()
            );
            let error =
                if is_never_accepted { ModelError::Invalid } else { ModelError::Unavailable };
            state.fatal.get_or_insert(error(why));
        }
        let is_rejected = kind == FailureKind::Rejected;
        Some(Reply { stop: Stop::Failed(message), is_rejected, ..Reply::default() })
    }

    fn end<T>(&self, error: ModelError) -> Option<T> {
        lock(&self.state).fatal.get_or_insert(error);
        None
    }

    fn is_over(&self) -> bool {
        self.cancel.is_cancelled() || lock(&self.state).fatal.is_some()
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

/// Grows with each retry, less up to a quarter so that workers do not return together.
fn backoff(kind: FailureKind, index: usize, retries: u32) -> Duration {
    // Rate limits are mostly counted by the minute.
    let growth: u32 = if kind == FailureKind::RateLimited { 4 } else { 2 };
    let full = FIRST_BACKOFF.saturating_mul(growth.saturating_pow(retries)).min(LONGEST_BACKOFF);
    let jitter = seed::number(index as u64, &["backoff", &retries.to_string()]) % 250;
    full.mul_f64(1.0 - jitter as f64 / 1000.0)
}
