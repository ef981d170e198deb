//! Building and running stored evidence again.

use std::num::NonZero;
use std::time::Duration;

use flawlab_core::Progress;
use parking_lot::Mutex;
use serde::Serialize;

use crate::case::AuditCase;
use crate::error::{AuditError, Result};
use crate::exec::Executor;
use crate::experiment::Experiment;
use crate::folder::AuditFolder;
use crate::outcome::CaseOutcome;
use crate::parallel::for_each_case;
use crate::source::CaseSource;
use crate::verdict::judge;

/// A replay gets this many times the case's budget, since its machine may be slower.
const TIME_FACTOR: u64 = 4;

/// A case's stored outcome, beside the one that running it again gave.
#[derive(Debug, Serialize)]
pub struct ReplayResult {
    pub id: String,
    pub stored: CaseOutcome,
    /// This is `None` where there was no finished attempt to repeat.
    pub outcome: Option<CaseOutcome>,
    pub reason: String,
}

impl ReplayResult {
    pub fn differs(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome != self.stored)
    }
}

/// Repeats the best attempt of each of these cases from the source on, with its stored plan and inputs
/// and under today's rules. The results are in the order of their ids. Nothing stored is changed.
pub fn replay(
    audit: &AuditFolder,
    ids: &[&str],
    jobs: NonZero<usize>,
    executor: &Executor,
    progress: &dyn Progress,
) -> Result<Vec<ReplayResult>> {
    let results = Mutex::new(Vec::new());
    for_each_case(audit, ids, jobs, &executor.cancel, progress, |case| {
        let result = replay_case(case, executor)?;
        results.lock().push(result);
        Ok(())
    })?;
    let mut results = results.into_inner();
    results.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(results)
}

fn replay_case(case: &AuditCase, executor: &Executor) -> Result<ReplayResult> {
    let status = case.status();
    let result = |outcome, reason| ReplayResult {
        id: case.id().into(),
        stored: status.outcome,
        outcome,
        reason,
    };
    let not_measured = |reason: String| Ok(result(Some(CaseOutcome::NotMeasured), reason));
    let Some(attempt) = case.best().filter(|attempt| !attempt.evidence.trigger.out_of_time) else {
        return Ok(result(None, status.reason.clone()));
    };
    let stored = case.source()?;
    let repos = Vec::from_iter(stored.history.iter().map(|fix| fix.repo.clone()));
    let source = match CaseSource::reconstruct(&case.sample, &repos, &executor.cancel) {
        Ok(source) if source.old == stored.old && source.fixed == stored.fixed => source,
        Ok(_) => return not_measured("the source is not the one that was audited".into()),
        Err(AuditError::Source(cause)) => return not_measured(cause.to_string()),
        Err(other) => return Err(other),
    };
    let plan = &attempt.proposal.plan;
    plan.check()?;
    // Reading the files checks them against their seal.
    for part in ["kit", "harness", "logs"] {
        attempt.files(part)?;
    }
    let experiment = Experiment {
        executor,
        source: &source,
        plan,
        repeats: case.settings.repeats,
        seed: case.seed_of(attempt.number),
        is_replay: true,
        time: Duration::from_secs(case.budget.seconds.min(1 << 30) * TIME_FACTOR),
    };
    let evidence = experiment.run(attempt.files("inputs")?)?.evidence;
    let verdict = judge(&source, plan, &evidence);
    Ok(result(Some(verdict.outcome), verdict.reason))
}
