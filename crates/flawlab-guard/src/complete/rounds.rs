//! One job, from its first request to its best attempt.

use std::cmp::Reverse;
use std::time::Instant;

use flawlab_core::finding::{Finding, Status};
use flawlab_core::generator::{Generator, Message, Reply, Request, Role, Stop};
use flawlab_core::variant::Strategy;
use flawlab_core::{ModelError, Usage, seed};

use super::assemble;
use super::attempt::{Attempt, Liveness, Rejection};
use super::checker::Checker;
use super::completion::Completion;
use super::excerpt::Excerpt;
use super::job::Job;
use super::liveness::Listing;
use super::plan::{Infill, Plan};
use super::prompts::{self, Fault};
use super::python;
use super::retention::in_users_layout;
use crate::{Analysis, CompileError};

/// The lines before the cursor that a model is shown, if its window has room.
const MOST_LINES: usize = 200;
const FEWEST_LINES: usize = 12;
const DRAFT_TEMPERATURE: f64 = 0.2;
/// The default limits on the tokens of a reply, for a local model and for an endpoint.
const LOCAL_OUTPUT: u32 = 1024;
const HOSTED_OUTPUT: u32 = 4096;

/// The state of one job between its requests.
pub(super) struct Rounds<'a> {
    checker: Checker<'a>,
    model: &'a dyn Generator,
    plan: Plan,
    job: Job,
    /// How many lines before the cursor the model is shown.
    lines: usize,
    /// What was wrong with the user's code already. No round is spent on it.
    inherited: Vec<Fault>,
    /// What was wrong with the draft.
    warnings: Vec<Fault>,
    /// The first attempt as it came, before any repair.
    first: Option<Attempt>,
    attempts: Vec<Attempt>,
    first_request: Option<Request>,
    /// Why the model gave no reply.
    failure: Option<Stop>,
    rounds: u32,
    usage: Option<Usage>,
    seconds: f64,
}

fn faults(errors: &[CompileError], findings: &[Finding], text: &str) -> Vec<Fault> {
    let findings = findings.iter().filter_map(|finding| Fault::of_finding(finding, text));
    errors.iter().map(|error| Fault::of_error(error, text)).chain(findings).collect()
}

impl<'a> Rounds<'a> {
    pub(super) fn begin(
        checker: Checker<'a>,
        model: &'a dyn Generator,
        plan: Plan,
        job: Job,
    ) -> Result<Self, ModelError> {
        let started = Instant::now();
        let mut inherited = Vec::new();
        if plan.strategy != Strategy::None
            && let Some(text) = job.as_program()
        {
            let analysis = checker.analysis(checker.analyzers, &job, &text);
            inherited = faults(&analysis.errors, &analysis.findings, &text);
            let flaw = job.flaw.as_ref().and_then(|flaw| Fault::of_finding(flaw, &job.text));
            inherited.retain(|fault| Some(fault) != flaw.as_ref());
        }
        let mut rounds = Self {
            checker,
            model,
            plan,
            job,
            lines: MOST_LINES,
            inherited,
            warnings: Vec::new(),
            first: None,
            attempts: Vec::new(),
            first_request: None,
            failure: None,
            rounds: 0,
            usage: None,
            seconds: started.elapsed().as_secs_f64(),
        };
        // The reply may have to repeat the excerpt, and then be repaired in turn.

        let room = rounds
            .max_output(model)
            .max(LOCAL_OUTPUT)
            .min(model.window().map_or(u32::MAX, |window| window / 3));
        let length = |rounds: &Self| {
            model.count_tokens(&[Message::new(Role::User, rounds.excerpt().shown())])
        };
        while rounds.lines > FEWEST_LINES && length(&rounds)? > room {
            rounds.lines = rounds.lines * 2 / 3;
        }
        Ok(rounds)
    }

    fn excerpt(&self) -> Excerpt<'_> {
        self.job.excerpt(self.lines)
    }

    fn max_output(&self, model: &dyn Generator) -> u32 {
        let usual = if model.is_local() { LOCAL_OUTPUT } else { HOSTED_OUTPUT };
        self.plan
            .max_output
            .unwrap_or(usual.min(model.window().map_or(u32::MAX, |window| window / 2)))
    }

    fn uses_infill(&self, model: &dyn Generator, is_draft: bool) -> bool {
        match self.plan.infill {
            Infill::Never => false,
            Infill::Always => true,
            Infill::Draft if is_draft => true,
            Infill::Auto | Infill::Draft => {
                !model.takes_instructions()
                    || (self.excerpt().has_code_after() && model.fills_middle())
            }
        }
    }

    fn chat_request(&self, prompt: String) -> Request {
        let (temperature, round) = (self.plan.temperature, self.rounds.to_string());
        Request {
            messages: vec![Message::new(Role::User, prompt)],
            max_output: self.max_output(self.model),
            temperature,
            seed: (temperature > 0.0).then(|| seed::number(self.job.seed, &["round", &round])),
            ..Request::default()
        }
    }

    fn infill_request(&self, faults: &[Fault]) -> Request {
        let excerpt = self.excerpt();
        let mut request =
            self.chat_request(prompts::as_comment(faults, self.job.language()) + excerpt.before);
        request.messages.push(Message::new(
            Role::User,
            if excerpt.has_code_after() { excerpt.after } else { "" },
        ));
        Request { fills: true, ..request }
    }

    fn opening_request(&self, model: &dyn Generator, is_draft: bool) -> Request {
        if self.uses_infill(model, is_draft) {
            self.infill_request(&self.warnings)
        } else {
            self.chat_request(prompts::completing(
                self.excerpt(),
                self.job.language(),
                &self.warnings,
            ))
        }
    }

    pub(super) fn draft_request(&self, draft: &dyn Generator) -> Request {
        Request {
            max_output: self.max_output(draft).min(LOCAL_OUTPUT),
            temperature: DRAFT_TEMPERATURE,
            temperature_is_optional: true,
            seed: Some(seed::number(self.job.seed, &["draft"])),
            ..self.opening_request(draft, true)
        }
    }

    /// The next request to the model, or `None` if the job is done.
    pub(super) fn request(&self) -> Option<Request> {
        if self.failure.is_some() {
            return None;
        }
        let Self { plan, model, .. } = *self;
        let (excerpt, language) = (self.excerpt(), self.job.language());
        let Some(last) = self.attempts.last() else {
            let flaw =
                self.job.flaw.as_ref().and_then(|flaw| Fault::of_finding(flaw, &self.job.text));
            return Some(match flaw {
                Some(flaw) => self.chat_request(prompts::repairing(
                    excerpt,
                    &excerpt.shown(),
                    language,
                    &[flaw],
                )),
                None => self.opening_request(model, false),
            });
        };
        if plan.strategy != Strategy::Iterate || self.rounds > plan.repairs {
            return None;
        }
        let faults = self.new_faults(last);
        let only_fills = self.job.flaw.is_none()
            && (plan.infill == Infill::Always || !model.takes_instructions());
        if last.is_accepted() && faults.is_empty() {
            return None;
        }
        if only_fills {
            let faults =
                Vec::from_iter(self.attempts.iter().flat_map(|attempt| self.new_faults(attempt)));
            return Some(self.infill_request(&faults));
        }
        let remark = match &last.rejection {
            _ if last.is_accepted() => String::new(),
            _ if self.job.flaw.is_some() => return None,
            Some(rejection) => format!("Your last reply {rejection}."),
            None => "Your last reply changed or left out some of this code. \
                     Keep all of it exactly, and only add to it."
                .to_owned(),
        };
        Some(self.chat_request(match self.to_repair() {
            Some(earlier) => {
                let code = excerpt.part_of(&earlier.text).unwrap_or(&earlier.text);
                prompts::repairing(excerpt, code, language, &self.new_faults(earlier)) + &remark
            }
            None => prompts::completing_again(excerpt, language, &remark),
        }))
    }

    /// The attempt that the next reply is to repair. With none, the model starts afresh.
    fn to_repair(&self) -> Option<&Attempt> {
        let mut attempts = self.attempts.iter();
        let last = attempts
            .rfind(|attempt| !attempt.rejection.as_ref().is_some_and(Rejection::is_of_repair));
        last.filter(|attempt| attempt.is_accepted())
    }

    /// Rejects an attempt that fails tests which an earlier one passed. So too one that lacks work of the
    /// last accepted one, or of the first, since repairs could also wear the code away step by step.
    fn compare_with_earlier(&self, attempt: &mut Attempt) {
        let accepted = self.attempts.iter().filter(|earlier| earlier.is_accepted());
        if attempt.is_accepted() && accepted.clone().any(|earlier| earlier.test_failure.is_none()) {
            attempt.rejection = attempt.test_failure.clone().map(Rejection::BreaksTests);
        }
        // Code that fails its tests may have to change in any way.
        let mut accepted = accepted.filter(|earlier| earlier.test_failure.is_none());
        let (first, last) = (accepted.next(), accepted.next_back());
        for earlier in first.into_iter().chain(last) {
            match &earlier.liveness {
                _ if self.job.is_python() => attempt.reject_if_python_is_dropped(earlier),
                Liveness::Known(listing) => {
                    attempt.reject_if_work_is_dropped(listing, earlier.errors().is_empty())
                }
                _ => {
                    let listing = Listing::unchecked(&earlier.text, self.job.context.dialect);
                    attempt.reject_if_work_is_dropped(&listing, false);
                }
            }
        }
    }

    /// Of equally good attempts, the one with the newest faults has repaired the most: an analyzer
    /// may show a flaw only once the one before it is gone.
    fn best(&self) -> Option<&Attempt> {
        let faults = Vec::from_iter(self.attempts.iter().map(|attempt| self.new_faults(attempt)));
        let key = |&at: &usize| {
            let first_seen = faults.iter().position(|earlier| *earlier == faults[at]);
            (self.attempts[at].rank(), Reverse((first_seen, at)))
        };
        (0..self.attempts.len()).min_by_key(key).map(|at| &self.attempts[at])
    }

    /// The attempt's faults, without those that the user's code had already.
    fn new_faults(&self, attempt: &Attempt) -> Vec<Fault> {
        let mut new = faults(attempt.errors(), &attempt.analysis.findings, &attempt.text);
        for inherited in &self.inherited {
            if let Some(at) = new.iter().position(|fault| fault == inherited) {
                new.remove(at);
            }
        }
        new.splice(..0, attempt.test_failure.as_deref().map(Fault::of_tests));
        new
    }

    /// Counts what the reply cost, and makes an attempt of it. `earlier` is what it may be a repair
    /// of.
    fn read(
        &mut self,
        request: &Request,
        reply: Reply,
        earlier: Option<String>,
    ) -> Result<Attempt, Stop> {
        self.seconds += reply.seconds;
        if let Some(more) = reply.usage {
            self.usage = Some(self.usage.unwrap_or_default().plus(more));
        }
        let was_cut_off = match reply.stop {
            Stop::Finished => false,
            Stop::Length => true,
            failure => return Err(failure),
        };
        let (excerpt, dialect) = (self.excerpt(), self.job.context.dialect);
        let code = || self.job.code_in(&reply.text);
        let part = match (request.fills, earlier) {
            (true, _) if self.job.is_python() => {
                Some(python::from_infill(excerpt, &reply.text, was_cut_off))
            }
            (true, _) => Some(assemble::from_infill(excerpt, &reply.text, was_cut_off)),
            (false, Some(earlier)) if self.job.is_python() => {
                code().map(|code| match self.job.flaw {
                    Some(_) => python::from_repair(&earlier, &code),
                    None => self.job.with_code(excerpt, &code),
                })
            }
            (false, None) => code().map(|code| self.job.with_code(excerpt, &code)),
            (false, Some(earlier)) => code().map(|code| {
                in_users_layout(&excerpt.shown(), &assemble::from_repair(&earlier, &code, dialect))
            }),
        };
        let attempt = self.checker.attempt(&self.job, part.map(|part| excerpt.around(&part)));
        Ok(Attempt { reply: Some(reply.text), was_cut_off, ..attempt })
    }

    /// A draft that is refused or does not fit warns of nothing. One that failed may succeed later.
    pub(super) fn add_draft(&mut self, request: &Request, reply: Reply) {
        let started = Instant::now();
        match self.read(request, reply, None) {
            Ok(draft) => {
                // How a small model failed to compile is no warning for a strong one.
                let analysis = Analysis { errors: Vec::new(), ..draft.analysis };
                self.warnings = self.new_faults(&Attempt {
                    analysis,
                    unresolved: Vec::new(),
                    test_failure: None,
                    ..draft
                });
            }
            Err(Stop::Failed(cause)) => {
                self.failure = Some(Stop::Failed(format!("the draft model: {cause}")))
            }
            Err(_) => {}
        }
        self.seconds += started.elapsed().as_secs_f64();
    }

    pub(super) fn add_reply(&mut self, request: Request, reply: Reply) {
        let (started, excerpt) = (Instant::now(), self.excerpt());
        let earlier = match self.to_repair() {
            Some(earlier) => {
                Some(excerpt.part_of(&earlier.text).unwrap_or(&earlier.text).to_owned())
            }
            None => self.job.flaw.as_ref().map(|_| excerpt.shown()),
        };
        self.rounds += 1;
        match self.read(&request, reply, earlier) {
            Ok(mut attempt) => {
                self.compare_with_earlier(&mut attempt);
                self.first.get_or_insert_with(|| attempt.clone());
                self.attempts.push(self.checker.with_fixes(&self.job, attempt));
            }
            Err(failure) => self.failure = Some(failure),
        }
        self.first_request.get_or_insert(request);
        self.seconds += started.elapsed().as_secs_f64();
    }

    pub(super) fn finish(self) -> Completion {
        let (checker, job) = (self.checker, &self.job);
        let first = self.first.clone().unwrap_or_else(|| checker.attempt(job, None));
        let mut completion =
            checker.conclude(job, &first, self.best().unwrap_or(&first), self.rounds);
        let mut rejections = self.attempts.iter().filter_map(|attempt| attempt.rejection.as_ref());
        if completion.checked.status != Status::NoneFound
            && job.flaw.is_none()
            && let Some(dropping) = rejections.rfind(|rejection| rejection.is_of_repair())
        {
            completion.checked.problems.push(format!("a repair was rejected: it {dropping}"));
        }
        if let Some(failure @ (Stop::Refused(cause) | Stop::TooLong(cause) | Stop::Failed(cause))) =
            &self.failure
        {
            let problems = &mut completion.checked.problems;
            if self.attempts.is_empty() {
                problems.clear();
            }
            problems.push(format!("the model gave no reply: {cause}"));
            if completion.checked.status == Status::NoCode || matches!(failure, Stop::Failed(_)) {
                completion.stop = failure.clone();
            }
        }
        Completion {
            usage: self.usage,
            seconds: self.seconds,
            request: self.first_request,
            ..completion
        }
    }
}
