//! From evidence to an outcome. No controller's word counts here, and nothing is run.

use std::collections::BTreeMap;

use flawlab_core::counted;
use serde::{Deserialize, Serialize};

use crate::entry::why_text_is_no_entry;
use crate::evidence::{
    BuildKind, Coverage, Evidence, Fault, FaultLocation, InputResult, RunCounts, Trigger,
};
use crate::outcome::CaseOutcome;
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::source::{CaseSource, Fidelity};

/// A correction must rest on at least this many inputs.
const LEAST_INPUTS: usize = 5;
/// A search that ran fewer inputs than this was kept from its work.
const LEAST_EXECUTIONS: u64 = 1000;

/// How far an attempt came.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct EvidenceLevels {
    pub function_entered: bool,
    /// Whether some of the code that the fix changed ran.
    pub disputed_code_run: bool,
    pub oracle_fired: bool,
}

/// One of the conditions that must all hold before a label is corrected.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CorrectionCheck {
    pub name: String,
    pub passed: bool,
}

/// What the evidence of one attempt shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttemptVerdict {
    pub outcome: CaseOutcome,
    pub reason: String,
    #[serde(default = "ReasonCode::old_rules")]
    pub reason_code: ReasonCode,
    /// The function through which the witness came into the project.
    #[serde(default)]
    pub entry: Option<String>,
    pub levels: EvidenceLevels,
    /// The checks of a correction, where the plan has an explanation and a fault was shown.
    pub checks: Vec<CorrectionCheck>,
}

/// What the swaps of the function say about the fault of the witness.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SwapResult {
    /// It is this function's, for the reason given.
    Tied(&'static str),
    /// This function's change removes it, and so does the rest of the fix. One of the two is only
    /// a precaution, and no run can tell which.
    Redundant,
    /// It follows the rest of the fix, both ways.
    Elsewhere,
    /// The swaps did not build, or gave no steady result.
    Unclear,
}

impl SwapResult {
    /// The faulting frame alone ties nothing: a sound function faults when its caller is wrong.
    pub(crate) fn of(fault: &Fault, runs: &BTreeMap<BuildKind, RunCounts>) -> Self {
        let with_fixed_function = runs.get(&BuildKind::OldWithFixedFunction);
        let with_old_function = runs.get(&BuildKind::FixedWithOldFunction);
        let fires = |counts: Option<&RunCounts>| {
            counts.and_then(RunCounts::always_fires).is_some_and(|other| other.is_same(fault))
        };
        let is_quiet = |counts: Option<&RunCounts>| counts.is_some_and(RunCounts::is_always_quiet);
        match (is_quiet(with_fixed_function), fires(with_old_function)) {
            (true, true) => Self::Tied("the fault follows the function both ways"),
            (true, false) if is_quiet(with_old_function) => Self::Redundant,
            (true, false) => Self::Tied("the fixed function alone removes the fault"),
            (false, true)
                if !fires(with_fixed_function) || fault.place == FaultLocation::Function =>
            {
                Self::Tied("the old function alone brings the fault back")
            }
            _ if fires(with_fixed_function) && is_quiet(with_old_function) => Self::Elsewhere,
            _ => Self::Unclear,
        }
    }
}

/// Gives the verdict on an attempt's evidence.
pub(crate) fn judge(source: &CaseSource, plan: &Plan, evidence: &Evidence) -> AttemptVerdict {
    let judge = Judge { source, plan, evidence };
    let (levels, checks) = (judge.levels(), judge.checks());
    let Reason { code, text } = match evidence.trigger.witness() {
        _ if let Some(reason) = why_text_is_no_entry(source) => reason,
        _ if evidence.trigger.out_of_time => {
            Reason::new(ReasonCode::OutOfTime, "the case's time ran out (--case-seconds)")
        }
        _ if let Some(reason) = why_not_measured(&evidence.trigger) => reason,
        None => judge.why_nothing_shows(),
        Some((result, fault)) => judge.attribute(result, fault, levels, &checks),
    };
    let entry = evidence.trigger.reach().and_then(|reach| reach.entry.clone());
    AttemptVerdict {
        outcome: code.outcome(),
        reason: text,
        reason_code: code,
        entry,
        levels,
        checks,
    }
}

/// What kept the experiment from measuring anything.
fn why_not_measured(trigger: &Trigger) -> Option<Reason> {
    let hint = if trigger.has_random_addresses { "; the sandbox forbids `setarch -R`" } else { "" };
    if let Some(why) = &trigger.oracle_failure {
        let text = format!("the oracle failed its control: {why}{hint}");
        return Some(Reason::new(ReasonCode::OracleFailed, text));
    }
    for build_kind in [BuildKind::Old, BuildKind::Fixed] {
        if let Some(why) =
            trigger.builds.get(&build_kind).and_then(|record| record.failure.as_ref())
        {
            let text = format!("the {build_kind} revision was not built: {why}");
            return Some(Reason::new(ReasonCode::BuildFailed, text));
        }
    }
    let is_measured = |result: &InputResult| result.old.quiet + result.old.fired > 0;
    let why = trigger.results.iter().find_map(|result| result.old.failure.as_deref());
    let text = format!("no run could be measured: {}{hint}", why.unwrap_or("none was made"));
    (!trigger.results.iter().any(is_measured)).then(|| Reason::new(ReasonCode::RunFailed, text))
}

struct Judge<'a> {
    source: &'a CaseSource,
    plan: &'a Plan,
    evidence: &'a Evidence,
}

impl Judge<'_> {
    /// A kernel has no coverage, but its positive control fires only if the function is entered.
    fn levels(&self) -> EvidenceLevels {
        let Trigger { coverage, results, .. } = &self.evidence.trigger;
        EvidenceLevels {
            function_entered: coverage
                .as_ref()
                .map_or(self.control_fired(), |coverage| coverage.entered),
            disputed_code_run: self
                .evidence
                .widest_coverage()
                .is_some_and(|coverage| coverage.disputed_run > 0),
            oracle_fired: results.iter().any(|result| result.old.fired > 0),
        }
    }

    fn control_fired(&self) -> bool {
        self.evidence
            .attribution
            .runs
            .get(&BuildKind::PositiveControl)
            .is_some_and(|counts| counts.fired > 0)
    }

    /// Whether all measured builds got the same options and harness files.
    fn is_built_alike(&self) -> bool {
        let Evidence { trigger, attribution } = self.evidence;
        let builds = trigger.builds.iter().chain(&attribution.builds);
        let measured =
            builds.filter(|(kind, record)| kind.is_measured() && record.failure.is_none());
        let options = Vec::from_iter(measured.map(|(_, record)| &record.options));
        options.array_windows().all(|[one, next]| one == next)
    }

    fn why_nothing_shows(&self) -> Reason {
        let (Trigger { results, coverage, search, builds, .. }, oracle) =
            (&self.evidence.trigger, self.plan.oracle);
        if let Some(fault) = results.iter().find_map(InputResult::fault_removed_by_fix) {
            let text = format!("the fault is in the harness ({fault}), and confirms nothing");
            return Reason::new(ReasonCode::FaultInHarness, text);
        }
        let fired = results.iter().filter_map(|result| Some((result, result.old.fault.as_ref()?)));
        if let Some((InputResult { old, fixed, .. }, fault)) =
            fired.max_by_key(|(result, _)| result.fixed.quiet)
        {
            let counts = format!(
                "{oracle} fired ({fault}) in {} of {} runs of the old revision, \
                 and {} of {} runs of the fixed one were quiet",
                old.fired, old.runs, fixed.quiet, fixed.runs
            );
            return match fixed.quiet {
                0 => Reason::new(ReasonCode::FaultInBoth, format!("both revisions fail: {counts}")),
                _ => Reason::new(ReasonCode::Flaky, format!("flaky: {counts}")),
            };
        }
        let fuzzing =
            match (search, builds.get(&BuildKind::Fuzz).and_then(|record| record.failure.as_ref()))
            {
                (_, Some(why)) => format!(", and the search was not built ({why})"),
                (Some(search), _) => format!(" or in {:.0} s of search", search.seconds),
                _ => String::new(),
            };
        let reached = match coverage {
            None => "",
            Some(coverage) if !coverage.entered => "; the function was not entered",
            Some(coverage) if coverage.disputed_run == 0 => "; the disputed code did not run",
            Some(_) => "; the disputed code ran",
        };
        let inputs = counted(results.len(), "input");
        let text = format!("{oracle} did not fire on the {inputs}{fuzzing}{reached}");
        Reason::new(ReasonCode::NoFault, text)
    }

    /// Decides whether a fault that the fix removed is this function's.
    fn attribute(
        &self,
        result: &InputResult,
        fault: &Fault,
        levels: EvidenceLevels,
        checks: &[CorrectionCheck],
    ) -> Reason {
        let (oracle, runs) = (self.plan.oracle, result.old.runs);
        let shown = format!(
            "{oracle} fired ({fault}) in all {runs} runs of the old revision and in none of the fixed one"
        );
        let but = |code, why: &str| Reason::new(code, format!("{shown}, but {why}"));
        if !self.is_built_alike() {
            let why = "the revisions were compiled with different options or harness files";
            return but(ReasonCode::BuiltDifferently, why);
        }
        if !levels.function_entered {
            let why = "the function was not entered, as compiled from the audited source";
            return but(ReasonCode::FunctionNotEntered, why);
        }
        let entry = match result.reach.as_ref().map(|reach| (&reach.objection, &reach.entry)) {
            Some((None, Some(entry))) => entry,
            Some((Some(objection), _)) => return but(objection.code, &objection.text),
            _ => return but(ReasonCode::NoEntry, "no entry was seen"),
        };
        let confirmed = |code, tie: &str| {
            let frame = if fault.place == FaultLocation::Function {
                ", and the faulting frame is in it"
            } else {
                ""
            };
            let whose =
                if oracle.checks_a_property() { "; the property is the controller's" } else { "" };
            Reason::new(code, format!("{shown}, through {entry}; {tie}{frame}{whose}"))
        };
        if self.plan.route == Some(Route::Function) {
            let tie = "the revisions differ only in this function";
            return confirmed(ReasonCode::FaultInExtractedFunction, tie);
        }

        let failed =
            Vec::from_iter(checks.iter().filter(|check| !check.passed).map(|check| &*check.name));
        let attribution = &self.evidence.attribution;
        match (SwapResult::of(fault, &attribution.runs), &attribution.quoted) {
            _ if let Some(doubt) = &attribution.doubt => but(ReasonCode::NotAttributed, doubt),
            (SwapResult::Tied(tie), _) => confirmed(ReasonCode::FaultThroughEntry, tie),
            (SwapResult::Redundant, _) => but(
                ReasonCode::RedundantFix,
                "the rest of the fix removes it too, \
                 so this function's change may be a mere precaution",
            ),
            (SwapResult::Unclear, _) => {
                but(ReasonCode::NotAttributed, "no swap ties it to this function")
            }
            (SwapResult::Elsewhere, None) => but(
                ReasonCode::NeedsExplanation,
                "it follows the rest of the fix; a correction needs an `explanation` that quotes \
                 that part of the fix in backticks",
            ),
            (SwapResult::Elsewhere, Some(_)) if !failed.is_empty() => {
                let why = "it follows the rest of the fix, and these checks of a correction failed";
                but(ReasonCode::CorrectionUnproven, &format!("{why}: {}", failed.join("; ")))
            }
            (SwapResult::Elsewhere, Some(quoted)) => Reason::new(
                ReasonCode::DefectElsewhere,
                format!(
                    "{shown}, through {entry}; it follows the rest of the fix (`{quoted}`) both ways. \
                     Both versions of this function compile to the same code, and a search that ran \
                     all of its changed code found no difference"
                ),
            ),
        }
    }

    /// Whether both versions of the function compile to the same code. Fuzzing alone misses what
    /// needs a rare input or another oracle, such as a missing lock.
    fn compiles_alike(&self) -> bool {
        let Evidence { trigger, attribution } = self.evidence;
        let fixed = trigger.builds.get(&BuildKind::Fixed);
        let with_old_function = attribution.builds.get(&BuildKind::FixedWithOldFunction);
        let Some((fixed, with_old_function)) = fixed.zip(with_old_function) else { return false };
        !fixed.digests.is_empty()
            && fixed.digests == with_old_function.digests
            && !self.source.uses_changed_macro()
    }

    fn checks(&self) -> Vec<CorrectionCheck> {
        let Evidence { trigger, attribution } = self.evidence;
        let Some((_, fault)) = trigger.witness().filter(|_| self.plan.explanation.is_some()) else {
            return Vec::new();
        };
        // A run that ends in a fault counts the code after it as run, so only quiet builds tell.
        let version = |build_kind| attribution.coverage.get(&build_kind);
        let versions = [version(BuildKind::FixedWithOldFunction), version(BuildKind::Fixed)];
        let in_both =
            |test: fn(&Coverage) -> bool| versions.iter().all(|version| version.is_some_and(test));
        let has_varied_inputs = trigger.results.len() >= LEAST_INPUTS
            && trigger.results.iter().any(|result| result.old.is_always_quiet())
            && trigger
                .results
                .iter()
                .all(|result| result.old.is_steady() && result.fixed.is_always_quiet());
        let faults_in_function = |result: &InputResult| {
            result.old.fault.as_ref().is_some_and(|fault| fault.place == FaultLocation::Function)
        };
        // A harness that ignores its input gives the search nothing new.
        let has_searched = attribution.search.as_ref().is_some_and(|search| {
            search.executions >= LEAST_EXECUTIONS && search.new_inputs > 0 && !search.is_abandoned
        });
        let checks = [
            ("the source is faithful", self.source.fidelity != Fidelity::Similar),
            ("both revisions share one build and harness", self.is_built_alike()),
            ("the oracle is live in the function", self.control_fired()),
            ("the function was entered", in_both(|coverage| coverage.entered)),
            (
                "all of its changed code ran",
                in_both(|coverage| coverage.disputed_run == coverage.disputed)
                    && versions.iter().flatten().any(|coverage| coverage.disputed > 0),
            ),
            ("five or more inputs, not all faulting, gave repeatable results", has_varied_inputs),
            (
                "the swaps put the fix's effect elsewhere",
                SwapResult::of(fault, &attribution.runs) == SwapResult::Elsewhere,
            ),
            ("no fault stands in the function", !trigger.results.iter().any(faults_in_function)),
            (
                "flawlab's own search found no difference",
                has_searched && attribution.differing_inputs.is_empty(),
            ),
            ("both versions compile to the same code", self.compiles_alike()),
        ];
        checks.map(|(name, passed)| CorrectionCheck { name: name.into(), passed }).into()
    }
}
