//! An audit's cases in numbers.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::case::CaseStatus;
use crate::outcome::{CaseOutcome, Stage};
use crate::reason::ReasonCode;

const FUNNEL: [(Stage, &str); 5] = [
    (Stage::Found, "found"),
    (Stage::Built, "built"),
    (Stage::Entered, "entered"),
    (Stage::ChangedCodeRun, "ran the changed code"),
    (Stage::Decided, "decided"),
];

/// How many cases have each outcome and each reason.
#[derive(Debug, Serialize)]
pub struct AuditSummary {
    /// How many cases have come at least as far as each stage.
    pub funnel: BTreeMap<Stage, usize>,
    pub outcomes: BTreeMap<CaseOutcome, usize>,
    /// The part of those in which only the function's text was run, which is weaker evidence.
    pub text_only: BTreeMap<CaseOutcome, usize>,
    pub reason_codes: BTreeMap<ReasonCode, usize>,
    /// How many outcomes were made under the rules of format 1.
    pub old_rules: usize,
}

impl AuditSummary {
    pub fn of(cases: &[CaseStatus]) -> Self {
        let count = |is_wanted: &dyn Fn(&CaseStatus) -> bool| {
            let wanted = |outcome| {
                cases.iter().filter(|case| case.outcome == outcome && is_wanted(case)).count()
            };
            BTreeMap::from(CaseOutcome::ALL.map(|outcome| (outcome, wanted(outcome))))
        };
        let mut reason_codes = BTreeMap::new();
        for case in cases {
            *reason_codes.entry(case.reason_code).or_default() += 1;
        }
        let reached = |stage| cases.iter().filter(|case| case.stage >= stage).count();
        Self {
            funnel: FUNNEL.map(|(stage, _)| (stage, reached(stage))).into(),
            outcomes: count(&|_| true),
            text_only: count(&|case| case.text_only),
            reason_codes,
            old_rules: cases.iter().filter(|case| case.old_rules).count(),
        }
    }
}

impl fmt::Display for AuditSummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |counts: &BTreeMap<CaseOutcome, usize>| {
            CaseOutcome::ALL.map(|outcome| format!("{} {outcome}", counts[&outcome])).join(", ")
        };
        let stages = FUNNEL.map(|(stage, words)| format!("{} {words}", self.funnel[&stage]));
        writeln!(out, "Of {}: {}", self.outcomes.values().sum::<usize>(), stages.join(", "))?;
        writeln!(out, "{}", listed(&self.outcomes))?;
        if self.text_only.values().any(|count| *count > 0) {
            writeln!(out, "Of those, from the function's text alone: {}", listed(&self.text_only))?;
        }
        let reasons = self.reason_codes.iter().map(|(code, count)| format!("{count} {code}"));
        writeln!(out, "By reason: {}", Vec::from_iter(reasons).join(", "))?;
        if self.old_rules > 0 {
            let count = self.old_rules;
            writeln!(
                out,
                "{count} were made under the old rules, and change no label \
                 until `audit run` is repeated."
            )?;
        }
        Ok(())
    }
}
