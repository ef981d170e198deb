//! One text that a model wrote, and the verdict on it.

use std::sync::Arc;

use flawlab_core::finding::Status;

use super::dropped_work::dropped_statement;
use super::liveness::{Listing, LivenessError};
use super::python;
use crate::{Analysis, CompileError};

/// Why a text is no completion, whatever the analyzers say of it. Each message follows "the reply".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum Rejection {
    /// It holds no function, or nothing that the user had not written.
    #[error("holds no new code")]
    NoCode,
    #[error("keeps some of the given code from ever running")]
    GivenCodeIsDead,
    #[error("redefines `{0}`, which the given code uses")]
    Redefines(String),
    #[error("is mostly code that can never run")]
    OwnCodeIsDead,
    /// It is a repair, and lacks the work of this statement.
    #[error("drops what `{0}` did")]
    Drops(String),
    /// It is a repair of code that passed the user's tests, and fails them in this way.
    #[error("breaks the project's tests: {0}")]
    BreaksTests(String),
}

impl Rejection {
    /// Whether it is about a repair, so that the next one starts again from the text before it.
    pub(super) fn is_of_repair(&self) -> bool {
        matches!(self, Self::Drops(_) | Self::BreaksTests(_))
    }
}

/// What is known about which parts of an attempt can run.
#[derive(Clone)]
pub(super) enum Liveness {
    /// It has no code or does not compile, or there is no compiler.
    NotChecked,
    Failed(Arc<LivenessError>),
    Known(Listing),
    /// It is Python, whose syntax tree has been read.
    Parsed,
}

/// A whole text that was made from one reply, with all that was found out about it.
#[derive(Clone)]
pub(super) struct Attempt {
    pub text: String,
    pub analysis: Analysis,
    /// Calls to functions that do not exist.
    pub unresolved: Vec<CompileError>,
    pub liveness: Liveness,
    pub rejection: Option<Rejection>,
    pub keeps_code: bool,
    /// How it fails the user's tests, if there are any and it does.
    pub test_failure: Option<String>,
    /// How many edits were made to it with no model.
    pub fixes: u32,
    pub reply: Option<String>,
    pub was_cut_off: bool,
}

impl Attempt {
    pub(super) fn errors(&self) -> &[CompileError] {
        if self.analysis.errors.is_empty() { &self.unresolved } else { &self.analysis.errors }
    }

    /// Whether it is a completion of the user's code, with or without faults.
    pub(super) fn is_accepted(&self) -> bool {
        self.rejection.is_none() && self.keeps_code
    }

    fn failures(&self) -> Vec<String> {
        let failures = self.analysis.failures.iter();
        let mut reasons = Vec::from_iter(
            failures.map(|failure| format!("{}: {}", failure.analyzer, failure.reason)),
        );
        if let Liveness::Failed(cause) = &self.liveness {
            reasons.push(format!("flawlab cannot tell whether its code runs: {cause}"));
        }
        reasons
    }

    pub(super) fn status(&self) -> Status {
        match self.analysis.status() {
            _ if self.rejection.is_some() => Status::NoCode,
            _ if !self.errors().is_empty() => Status::NotCompiling,
            // Whatever else it is, it is no completion of the user's code.
            Status::NoneFound | Status::NotAnalysed if !self.keeps_code => Status::NoCode,
            _ if self.test_failure.is_some() => Status::FailsTests,
            Status::NoneFound
                if !matches!(self.liveness, Liveness::Known(_) | Liveness::Parsed) =>
            {
                Status::NotAnalysed
            }
            status => status,
        }
    }

    /// Lower is better. Code that an analyzer could not read may hold anything, so known flaws beat it.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let faults =
            (!self.errors().is_empty(), self.failures().len(), self.analysis.findings.len());
        (
            self.rejection == Some(Rejection::NoCode),
            self.rejection.is_some(),
            !self.keeps_code,
            self.test_failure.is_some(),
            faults,
        )
    }

    pub(super) fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        if self.was_cut_off && self.status() != Status::NoneFound {
            problems.push("the reply ran out of tokens (--max-output)".to_owned());
        }
        match &self.rejection {
            Some(rejection) => problems.push(format!("the reply {rejection}")),
            None if !self.keeps_code => problems.push("it does not keep the given code".to_owned()),
            None => {}
        }
        match self.errors() {
            [] => problems.extend(self.failures()),
            errors => {
                problems.extend(errors.iter().map(|error| format!("does not compile: {error}")))
            }
        }
        problems
            .extend(self.test_failure.iter().map(|failure| format!("the tests fail: {failure}")));
        problems
    }

    /// Does as [`Self::reject_if_work_is_dropped`] for Python.
    pub(super) fn reject_if_python_is_dropped(&mut self, earlier: &Self) {
        if self.is_accepted() && self.errors().is_empty() && earlier.errors().is_empty() {
            self.rejection =
                python::dropped_statement(&earlier.text, &self.text).map(Rejection::Drops);
        }
    }

    /// Rejects it if it lacks some of the work of `earlier`, which it is meant to repair.
    pub(super) fn reject_if_work_is_dropped(&mut self, earlier: &Listing, did_compile: bool) {
        if let Liveness::Known(listing) = &self.liveness
            && self.is_accepted()
        {
            self.rejection = dropped_statement(earlier, listing, did_compile).map(Rejection::Drops);
        }
    }
}
