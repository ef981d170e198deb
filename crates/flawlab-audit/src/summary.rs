//! An audit's cases in numbers.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::case::Standing;
use crate::reason::ReasonCode;
use crate::verdict::Outcome;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub outcomes: BTreeMap<Outcome, usize>,
    /// The part of those in which the function was its own entry, which is weaker evidence.
    pub text_only: BTreeMap<Outcome, usize>,
    pub reason_codes: BTreeMap<ReasonCode, usize>,
    pub old_rules: usize,
}

impl Summary {
    pub fn of(cases: &[Standing]) -> Self {
        let count = |is_wanted: &dyn Fn(&Standing) -> bool| {
            let wanted =
                |outcome| cases.iter().filter(|it| it.outcome == outcome && is_wanted(it)).count();
            BTreeMap::from(Outcome::ALL.map(|outcome| (outcome, wanted(outcome))))
        };
        let mut reason_codes = BTreeMap::new();
        cases.iter().for_each(|case| *reason_codes.entry(case.reason_code).or_default() += 1);
        Self {
            outcomes: count(&|_| true),
            text_only: count(&|case| case.text_only),
            reason_codes,
            old_rules: cases.iter().filter(|case| case.old_rules).count(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |counts: &BTreeMap<Outcome, usize>| {
            Outcome::ALL.map(|outcome| format!("{} {outcome}", counts[&outcome])).join(", ")
        };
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
                "{count} were made under the old rules, and change no label until `audit run` is repeated."
            )?;
        }
        Ok(())
    }
}
