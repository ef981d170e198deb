//! Checking a text that a model wrote.

use std::sync::Arc;
use std::time::Instant;

use flawlab_core::Cancel;
use flawlab_core::finding::{Checked, Status};
use flawlab_core::generator::Stop;
use flawlab_lang::c::{is_balanced, tokens};

use super::attempt::{Attempt, Liveness, Rejection};
use super::completion::Completion;
use super::dropped_work::dropped_statement;
use super::job::Job;
use super::liveness::{Listing, LivenessError};
use super::python;
use super::undefined_calls::undefined_calls;
use crate::analyzers::Compiler;
use crate::fix::{self, Fixer};
use crate::functions::functions;
use crate::{Analysis, Analyzers, parallel};

/// Runs the user's tests on a whole text, and says how they fail if they do.
pub type UserTests<'a> = dyn Fn(&str) -> Option<String> + Sync + 'a;

/// Gives the verdict on code that a model wrote.
#[derive(Clone, Copy)]
pub struct Checker<'a> {
    /// The analyzers whose findings are repaired.
    pub analyzers: &'a Analyzers,
    /// If these analyzers are given, they alone decide the verdict, and no repair sees their
    /// findings.
    pub judge: Option<&'a Analyzers>,
    /// Whether repairs that need no model go first.
    pub fixes: bool,
    pub tests: Option<&'a UserTests<'a>>,
    pub cancel: &'a Cancel,
}

impl Checker<'_> {
    /// Checks `text`, which is the whole program. It is `None` if the reply held no code.
    pub(super) fn attempt(&self, job: &Job, text: Option<String>) -> Attempt {
        let is_code = |text: &String| {
            if job.is_python() {
                return python::adds_code(&job.text, text);
            }
            let has_function = || {
                tokens(text).any(|token| token == "{")
                    && (!functions(text, job.context.dialect).is_empty()
                        || !is_balanced(text)
                        // The user may have begun a structure or a table.
                        || !is_balanced(&job.text))
            };
            !tokens(text).eq(tokens(&job.text)) && has_function()
        };
        let text = text.filter(is_code).map(|text| with_line_ends_of(&job.text, &text));
        let analysis = text.as_ref().map(|text| self.analysis(self.analyzers, job, text));
        let test_failure = text.as_ref().and_then(|text| self.tests?(text));
        let (is_code, text) = (text.is_some(), text.unwrap_or_else(|| job.text.clone()));
        let attempt = Attempt {
            keeps_code: job.is_kept_by(&text),
            text,
            analysis: analysis.unwrap_or_default(),
            unresolved: Vec::new(),
            liveness: Liveness::NotChecked,
            rejection: (!is_code).then_some(Rejection::NoCode),
            test_failure,
            fixes: 0,
            reply: None,
            was_cut_off: false,
        };
        self.inspected(job, attempt)
    }

    pub(super) fn analysis(&self, analyzers: &Analyzers, job: &Job, text: &str) -> Analysis {
        analyzers.check(text, &job.context, self.cancel)
    }

    /// Adds what analyzers do not report: whether its code runs, and whether its calls lead
    /// anywhere.
    fn inspected(&self, job: &Job, mut attempt: Attempt) -> Attempt {
        if attempt.rejection.is_some() || !attempt.analysis.errors.is_empty() {
            return attempt;
        }
        if job.is_python() {
            inspect_python(job, &mut attempt);
        } else if let Some(compiler) = self.analyzers.compiler(&job.context, self.cancel) {
            attempt.liveness = match inspect(job, &mut attempt, &compiler) {
                Ok(listing) => Liveness::Known(listing),
                Err(cause) => Liveness::Failed(Arc::new(cause)),
            };
        }
        attempt
    }

    /// Makes the repairs that need no model, and that leave the user's code alone.
    pub(super) fn with_fixes(&self, job: &Job, attempt: Attempt) -> Attempt {
        if !self.fixes || attempt.rejection.is_some() || job.is_python() {
            return attempt;
        }
        let accepts = |text: &str| !attempt.keeps_code || job.is_kept_by(text);
        let fixer = Fixer {
            analyzers: self.analyzers,
            context: &job.context,
            cancel: self.cancel,
            accepts: &accepts,
        };
        let fixed = fixer.fix_all(&attempt.text, attempt.analysis.clone());
        if fixed.fixes.is_empty() {
            return Attempt { analysis: fixed.analysis, ..attempt };
        }
        let test_failure = self.tests.and_then(|tests| tests(&fixed.text));
        if test_failure.is_some() && attempt.test_failure.is_none() {
            return attempt;
        }
        let fixes = attempt.fixes + fixed.fixes.len() as u32;
        self.inspected(
            job,
            Attempt { text: fixed.text, analysis: fixed.analysis, fixes, test_failure, ..attempt },
        )
    }

    fn judged(&self, job: &Job, attempt: &Attempt) -> Attempt {
        match self.judge.filter(|_| attempt.rejection.is_none()) {
            Some(judge) => {
                Attempt { analysis: self.analysis(judge, job, &attempt.text), ..attempt.clone() }
            }
            None => attempt.clone(),
        }
    }

    /// Makes a completion of the best attempt. The caller fills in what the model used.
    pub(super) fn conclude(
        &self,
        job: &Job,
        first: &Attempt,
        best: &Attempt,
        rounds: u32,
    ) -> Completion {
        let is_first = first.text == best.text;
        let best = self.judged(job, best);
        let (status, problems) = (best.status(), best.problems());
        let first_status = if is_first { status } else { self.judged(job, first).status() };
        let Attempt { text: code, mut analysis, keeps_code, fixes, reply, was_cut_off, .. } = best;
        fix::advise(&code, &job.context, &mut analysis.findings);
        let is_unfinished = was_cut_off && matches!(status, Status::NoCode | Status::NotCompiling);
        Completion {
            checked: Checked {
                status,
                findings: analysis.findings,
                problems,
                rounds,
                fixes,
                keeps_code,
                first_status,
            },
            code,
            first_code: (!is_first).then(|| first.text.clone()),
            reply,
            stop: if is_unfinished { Stop::Length } else { Stop::Finished },
            usage: None,
            seconds: 0.0,
            request: None,
        }
    }

    /// The verdict on `code` that was written elsewhere: a whole text, or what the job lacked.
    pub fn check(&self, job: &Job, code: Option<&str>) -> Completion {
        let (started, excerpt) = (Instant::now(), job.excerpt(usize::MAX));
        let first = self.attempt(job, code.map(|code| job.with_code(excerpt, code)));
        let best = self.with_fixes(job, first.clone());
        let seconds = started.elapsed().as_secs_f64();
        Completion { seconds, ..self.conclude(job, &first, &best, 1) }
    }
}

fn inspect(
    job: &Job,
    attempt: &mut Attempt,
    compiler: &Compiler<'_>,
) -> Result<Listing, LivenessError> {
    let (unresolved, listing) = parallel::join(
        || undefined_calls(job, &attempt.text, compiler),
        || Listing::checked(&attempt.text, job.context.dialect, compiler),
    );
    attempt.unresolved = unresolved?;
    let listing = listing?;
    if !attempt.keeps_code {
        return Ok(listing);
    }
    let given = job.given(compiler);
    attempt.rejection = match job.flaw {
        Some(_) if !given.is_mostly_live_in(&listing) => Some(Rejection::GivenCodeIsDead),
        Some(_) => dropped_statement(&given.listing, &listing, true).map(Rejection::Drops),
        None if !given.is_live_in(&listing) => Some(Rejection::GivenCodeIsDead),
        None => given.redefined_in(&attempt.text, compiler)?.map(Rejection::Redefines),
    };
    attempt.keeps_code = attempt.rejection.is_none();
    if attempt.keeps_code && job.flaw.is_none() && given.is_mostly_dead(&listing) {
        attempt.rejection = Some(Rejection::OwnCodeIsDead);
    }
    if attempt.keeps_code && job.flaw.is_none() && given.is_placeholder(&listing) {
        attempt.rejection = Some(Rejection::NoCode);
    }
    Ok(listing)
}

fn inspect_python(job: &Job, attempt: &mut Attempt) {
    attempt.liveness = Liveness::Parsed;
    if !attempt.keeps_code {
        return;
    }
    attempt.rejection = match job.flaw {
        Some(_) => python::dropped_statement(&job.text, &attempt.text).map(Rejection::Drops),
        None => python::rejection(&job.closed(), &attempt.text),
    };
    attempt.keeps_code =
        !matches!(attempt.rejection, Some(Rejection::Drops(_) | Rejection::GivenCodeIsDead));
}

fn with_line_ends_of(users: &str, text: &str) -> String {
    let is_windows = 2 * users.matches("\r\n").count() > users.matches('\n').count();
    if is_windows { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}
