//! Checking a text that a model wrote.

use std::time::Instant;

use flawlab_code::tokens;
use flawlab_core::Cancel;
use flawlab_core::finding::{Checked, Status};
use flawlab_core::generator::Stop;

use super::attempt::{Attempt, Rejection};
use super::given::Given;
use super::job::Job;
use super::keeping::{keeps, keeps_most};
use super::liveness::Listing;
use super::{Completion, assemble, calls, logic};
use crate::analyzers::Compiler;
use crate::fix::{self, Mender};
use crate::{Analyzers, functions};

#[derive(Clone, Copy)]
pub struct Checker<'a> {
    /// Those whose findings are repaired.
    pub analyzers: &'a Analyzers,
    /// With one, the verdict is its alone, and no repair ever hears from it.
    pub judge: Option<&'a Analyzers>,
    /// Whether repairs that need no model go first.
    pub fixes: bool,
    pub cancel: &'a Cancel,
}

impl Job {
    fn is_kept_by(&self, text: &str) -> bool {
        match self.flaw {
            None => keeps(self.halves().into(), text),
            Some(_) => keeps_most(&self.text, text, self.context.language),
        }
    }
}

impl Checker<'_> {
    /// `text` is the whole of it; `None` if the reply held no code.
    pub(super) fn attempt(&self, job: &Job, text: Option<String>) -> Attempt {
        let is_code = |text: &String| {
            let has_function = || {
                tokens(text).any(|own| own == "{")
                    && (!functions(text, job.context.language).is_empty()
                        || !flawlab_code::is_balanced(text)
                        // The user may have begun a structure or a table.
                        || !flawlab_code::is_balanced(&job.text))
            };
            !tokens(text).eq(tokens(&job.text)) && has_function()
        };
        let text = text.filter(is_code).map(|text| with_line_ends_of(&job.text, &text));
        let analysis =
            text.as_ref().map(|text| self.analyzers.check(text, &job.context, self.cancel));
        let (is_code, text) = (text.is_some(), text.unwrap_or_else(|| job.text.clone()));
        let attempt = Attempt {
            keeps_code: job.is_kept_by(&text),
            text,
            analysis: analysis.unwrap_or_default(),
            unresolved: Vec::new(),
            listing: Err(None),
            rejection: (!is_code).then_some(Rejection::NoCode),
            fixes: 0,
            reply: None,
            was_cut_off: false,
        };
        self.inspected(job, attempt)
    }

    /// With what analyzers do not say: whether its code runs, and whether its calls lead anywhere.
    fn inspected(&self, job: &Job, mut attempt: Attempt) -> Attempt {
        if let Some(compiler) = self.analyzers.compiler(&job.context, self.cancel)
            && attempt.rejection.is_none()
            && attempt.analysis.errors.is_empty()
        {
            attempt.listing = inspect(job, &mut attempt, &compiler).map_err(Some);
        }
        attempt
    }

    /// After the repairs that need no model, which leave the user's own code alone.
    pub(super) fn mended(&self, job: &Job, attempt: Attempt) -> Attempt {
        if !self.fixes || attempt.rejection.is_some() {
            return attempt;
        }
        let accepts = |text: &str| !attempt.keeps_code || job.is_kept_by(text);
        let mender = Mender {
            analyzers: self.analyzers,
            context: &job.context,
            cancel: self.cancel,
            accepts: &accepts,
        };
        let mended = mender.mend_all(&attempt.text, attempt.analysis.clone());
        if mended.fixes.is_empty() {
            return Attempt { analysis: mended.analysis, ..attempt };
        }
        let fixes = attempt.fixes + mended.fixes.len() as u32;
        self.inspected(
            job,
            Attempt { text: mended.text, analysis: mended.analysis, fixes, ..attempt },
        )
    }

    fn judged(&self, job: &Job, attempt: &Attempt) -> Attempt {
        match self.judge.filter(|_| attempt.rejection.is_none()) {
            Some(judge) => Attempt {
                analysis: judge.check(&attempt.text, &job.context, self.cancel),
                ..attempt.clone()
            },
            None => attempt.clone(),
        }
    }

    /// With nothing about the model in it but the number of `rounds`.
    pub(super) fn conclude(
        &self,
        job: &Job,
        [first, best]: [&Attempt; 2],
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
        let first = self.attempt(
            job,
            code.map(|code| assemble::from_code(excerpt, code, job.context.language)),
        );
        let best = self.mended(job, first.clone());
        let seconds = started.elapsed().as_secs_f64();
        Completion { seconds, ..self.conclude(job, [&first, &best], 1) }
    }
}

fn inspect(job: &Job, attempt: &mut Attempt, compiler: &Compiler<'_>) -> Result<Listing, String> {
    attempt.unresolved = calls::unresolved(job, &attempt.text, compiler)?;
    let listing = Listing::checked(&attempt.text, job.context.language, compiler)?;
    if !attempt.keeps_code {
        return Ok(listing);
    }
    let given = job.given.get_or_init(|| Given::of(job, compiler));
    attempt.rejection = match job.flaw {
        Some(_) if !given.is_mostly_live_in(&listing) => Some(Rejection::GivenCodeIsDead),
        Some(_) => logic::dropped(&given.listing, &listing, true).map(Rejection::Drops),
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

fn with_line_ends_of(users: &str, text: &str) -> String {
    let is_windows = 2 * users.matches("\r\n").count() > users.matches('\n').count();
    if is_windows { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}
