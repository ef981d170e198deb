//! Building and running stored evidence again.

use std::time::Duration;

use serde::Serialize;

use crate::bench::Workshop;
use crate::case::Case;
use crate::error::{AuditError, Result};
use crate::source::Binding;
use crate::trial::Trial;
use crate::verdict::{Outcome, judge};

#[derive(Debug, Serialize)]
pub struct Replayed {
    pub id: String,
    pub stored: Outcome,
    /// `None` where there was no finished attempt to repeat.
    pub outcome: Option<Outcome>,
    pub reason: String,
}

impl Replayed {
    pub fn differs(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome != self.stored)
    }
}

/// From the source on, with the stored plan and inputs, under today's rules. Nothing stored is changed.
pub fn replay(case: &Case<'_>, workshop: &Workshop) -> Result<Replayed> {
    let standing = case.standing();
    let replayed = |outcome, reason| {
        Ok(Replayed { id: case.id().into(), stored: standing.outcome, outcome, reason })
    };
    let Some(attempt) = case.best().filter(|own| !own.evidence.trigger.out_of_time) else {
        return replayed(None, standing.reason.clone());
    };
    let stored = case.binding()?;
    let mut sample = case.sample.clone();
    sample.repo = stored.history.as_ref().map(|own| own.repo.clone());
    let binding = match Binding::reconstruct(&sample, &workshop.cancel) {
        Ok(binding) if (&binding.old, &binding.fixed) == (&stored.old, &stored.fixed) => binding,
        Ok(_) => {
            return replayed(
                Some(Outcome::NotMeasured),
                "the source is not the one that was audited".into(),
            );
        }
        Err(AuditError::Refused(why)) => return replayed(Some(Outcome::NotMeasured), why),
        Err(other) => return Err(other),
    };
    let plan = &attempt.proposal.plan;
    plan.check()?;
    ["kit", "harness", "logs"]
        .into_iter()
        .try_for_each(|part| attempt.files(&case.path, part).map(drop))?;
    let trial = Trial {
        workshop,
        binding: &binding,
        plan,
        repeats: case.audit.settings().repeats,
        seed: case.seed_of(attempt.number),
        is_replay: true,
        // This machine may be slower.
        time: Duration::from_secs(case.audit.budget().seconds.min(1 << 30) * 4),
    };
    let verdict = judge(&binding, plan, &trial.run(attempt.files(&case.path, "inputs")?)?.evidence);
    replayed(Some(verdict.outcome), verdict.reason)
}
