//! One text that a model wrote, and the verdict on it.

use std::fmt;

use flawlab_core::finding::Status;

use super::liveness::Listing;
use super::logic;
use crate::{Analysis, CompileError};

/// Why a text is no completion, whatever the analyzers say of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Rejection {
    /// It holds no function, or nothing that the user had not written.
    NoCode,
    GivenCodeIsDead,
    Redefines(String),
    OwnCodeIsDead,
    /// It is a repair, and lacks the work of this statement.
    Drops(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCode => write!(out, "holds no new code"),
            Self::GivenCodeIsDead => write!(out, "keeps some of the given code from ever running"),
            Self::Redefines(name) => write!(out, "redefines `{name}`, which the given code uses"),
            Self::OwnCodeIsDead => write!(out, "is mostly code that can never run"),
            Self::Drops(statement) => write!(out, "drops what `{statement}` did"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Attempt {
    pub text: String,
    pub analysis: Analysis,
    /// Calls to functions that do not exist.
    pub unresolved: Vec<CompileError>,
    /// Which of it is live. The error says why that cannot be told.
    pub listing: Result<Listing, Option<String>>,
    pub rejection: Option<Rejection>,
    pub keeps_code: bool,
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
        let analyzers = self.analysis.failures.iter();
        let unknown = self.listing.as_ref().err().into_iter().flatten();
        analyzers
            .map(|failure| format!("{}: {}", failure.analyzer, failure.reason))
            .chain(
                unknown.map(|cause| format!("flawlab cannot tell whether its code runs: {cause}")),
            )
            .collect()
    }

    pub(super) fn status(&self) -> Status {
        match self.analysis.status() {
            _ if self.rejection.is_some() => Status::NoCode,
            _ if !self.errors().is_empty() => Status::NotCompiling,
            // Whatever else it is, it is no completion of the user's code.
            Status::NoneFound | Status::NotAnalysed if !self.keeps_code => Status::NoCode,
            Status::NoneFound if self.listing.is_err() => Status::NotAnalysed,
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
    }

    /// Rejects it if it lacks some of the work of `earlier`, which it is meant to repair.
    pub(super) fn hold_against(&mut self, earlier: &Listing, did_compile: bool) {
        if let (Ok(listing), true) = (&self.listing, self.is_accepted()) {
            self.rejection = logic::dropped(earlier, listing, did_compile).map(Rejection::Drops);
        }
    }
}
