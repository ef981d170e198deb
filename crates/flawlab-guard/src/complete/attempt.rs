//! One text that a model wrote, and the verdict on it.

use std::time::Instant;

use flawlab_code::tokens;
use flawlab_core::Cancel;
use flawlab_core::finding::{Checked, Status};
use flawlab_core::generator::Stop;

use super::job::Job;
use super::keeping::{keeps, keeps_most};
use super::{Completion, assemble};
use crate::fix::Mender;
use crate::{Analysis, Analyzers, functions};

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

#[derive(Clone)]
pub(super) struct Attempt {
    pub text: String,
    pub analysis: Analysis,
    /// It holds a function, and something that the user had not written.
    pub is_code: bool,
    pub keeps_code: bool,
    pub fixes: u32,
    pub reply: Option<String>,
    pub was_cut_off: bool,
}

impl Attempt {
    pub(super) fn status(&self) -> Status {
        match self.analysis.status() {
            _ if !self.is_code => Status::NoCode,
            _ if !self.analysis.errors.is_empty() => Status::NotCompiling,
            // Whatever else it is, it is no completion of the user's code.
            Status::NoneFound | Status::NotAnalysed if !self.keeps_code => Status::NoCode,
            status => status,
        }
    }

    /// Lower is better. Code that an analyzer could not read may hold anything, so known flaws beat it.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let Analysis { findings, failures, errors, .. } = &self.analysis;
        (!self.is_code, !self.keeps_code, !errors.is_empty(), failures.len(), findings.len())
    }

    fn problems(&self) -> Vec<String> {
        let Analysis { failures, errors, .. } = &self.analysis;
        let flaws = [
            (self.was_cut_off, "the reply ran out of tokens (--max-output)"),
            (!self.is_code, "the reply holds no new code"),
            (!self.keeps_code, "it does not keep the given code"),
        ];
        let flaws = flaws
            .into_iter()
            .filter(|own| own.0 && self.status() != Status::NoneFound)
            .map(|own| own.1.to_owned());
        let failures = failures
            .iter()
            .filter(|_| errors.is_empty())
            .map(|own| format!("{}: {}", own.analyzer, own.reason));
        flaws
            .chain(errors.iter().map(|own| format!("does not compile: {own}")))
            .chain(failures)
            .collect()
    }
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
                        || !flawlab_code::is_balanced(text))
            };
            !tokens(text).eq(tokens(&job.text)) && has_function()
        };
        let text = text.filter(is_code).map(|text| with_line_ends_of(&job.text, &text));
        let analysis =
            text.as_ref().map(|text| self.analyzers.check(text, &job.context, self.cancel));
        let (is_code, text) = (text.is_some(), text.unwrap_or_else(|| job.text.clone()));
        let keeps_code = job.is_kept_by(&text);
        Attempt {
            text,
            analysis: analysis.unwrap_or_default(),
            is_code,
            keeps_code,
            fixes: 0,
            reply: None,
            was_cut_off: false,
        }
    }

    /// After the repairs that need no model, which leave the user's own code alone.
    pub(super) fn mended(&self, job: &Job, attempt: Attempt) -> Attempt {
        if !self.fixes {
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
        Attempt {
            text: mended.text,
            analysis: mended.analysis,
            fixes: attempt.fixes + mended.fixes.len() as u32,
            ..attempt
        }
    }

    fn judged(&self, job: &Job, attempt: &Attempt) -> Attempt {
        match self.judge.filter(|_| attempt.is_code) {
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
        let Attempt { text: code, analysis, keeps_code, fixes, reply, was_cut_off, .. } = best;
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

fn with_line_ends_of(users: &str, text: &str) -> String {
    let is_windows = 2 * users.matches("\r\n").count() > users.matches('\n').count();
    if is_windows { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}
