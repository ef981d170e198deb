//! From evidence to an outcome. No controller's word counts here, and nothing is run.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::entry::obstacle_in_text;
use crate::evidence::{Built, Evidence, Fault, Place, Probe, Tally, Trigger, Variant};
use crate::plan::{Plan, Route};
use crate::reason::{Reason, ReasonCode};
use crate::source::{Binding, Fidelity};

const VARIED: usize = 5;
/// A search that ran fewer inputs than this was kept from its work.
const LEAST_EXECUTIONS: u64 = 1000;

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    NotMeasured,
    Undecided,
    Corrected,
    Confirmed,
}

impl Outcome {
    pub const ALL: [Self; 4] =
        [Self::Confirmed, Self::Corrected, Self::Undecided, Self::NotMeasured];

    /// The label that it establishes.
    pub fn label(self) -> Option<bool> {
        (self >= Self::Corrected).then_some(self == Self::Confirmed)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    pub function_entered: bool,
    pub disputed_code_run: bool,
    pub oracle_fired: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub passed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub reason: String,
    #[serde(default = "ReasonCode::old_rules")]
    pub reason_code: ReasonCode,
    /// The function through which the witness came into the project.
    #[serde(default)]
    pub entry: Option<String>,
    pub levels: Levels,
    /// Those of a correction, where the plan has an explanation and a fault was shown.
    pub checks: Vec<Check>,
}

/// What the swaps of the function say about the fault of the witness.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Swaps {
    /// It is this function's, for the reason given.
    Tied(&'static str),
    /// This function's change removes it, and so does the rest of the fix. One of the two is only
    /// a precaution, and no run can tell which.
    Redundant,
    /// It follows the rest of the fix, both ways.
    Elsewhere,
    Unclear,
}

impl Swaps {
    /// The faulting frame alone ties nothing: a sound function faults when its caller is wrong.
    pub(crate) fn of(fault: &Fault, runs: &BTreeMap<Variant, Tally>) -> Self {
        let [mended, unmended] = [Variant::OldWithFixedFunction, Variant::FixedWithOldFunction]
            .map(|variant| runs.get(&variant));
        let fires = |tally: Option<&Tally>| {
            tally.and_then(Tally::always_fires).is_some_and(|other| other.is_same(fault))
        };
        let is_quiet = |tally: Option<&Tally>| tally.is_some_and(Tally::is_always_quiet);
        match (is_quiet(mended), fires(unmended)) {
            (true, true) => Self::Tied("the fault follows the function both ways"),
            (true, false) if is_quiet(unmended) => Self::Redundant,
            (true, false) => Self::Tied("the fixed function alone removes the fault"),
            (false, true) if !fires(mended) || fault.place == Place::Function => {
                Self::Tied("the old function alone brings the fault back")
            }
            _ if fires(mended) && is_quiet(unmended) => Self::Elsewhere,
            _ => Self::Unclear,
        }
    }
}

pub(crate) fn judge(binding: &Binding, plan: &Plan, evidence: &Evidence) -> Verdict {
    let judge = Judge { binding, plan, evidence };
    let (levels, checks) = (judge.levels(), judge.checks());
    let Reason { code, text } = match evidence.trigger.witness() {
        _ if let Some(reason) = obstacle_in_text(binding) => reason,
        _ if evidence.trigger.out_of_time => {
            Reason::new(ReasonCode::OutOfTime, "the case's time ran out (--case-seconds)")
        }
        _ if let Some(reason) = obstacle(&evidence.trigger) => reason,
        None => judge.why_nothing_shows(),
        Some((probe, fault)) => judge.attribute(probe, fault, levels, &checks),
    };
    let entry = evidence.trigger.reach().and_then(|reach| reach.entry.clone());
    Verdict { outcome: code.outcome(), reason: text, reason_code: code, entry, levels, checks }
}

/// What kept the trial from measuring anything.
fn obstacle(trigger: &Trigger) -> Option<Reason> {
    let hint = if trigger.has_random_addresses { "; the sandbox forbids `setarch -R`" } else { "" };
    if let Some(why) = &trigger.dead_oracle {
        let text = format!("the oracle failed its control: {why}{hint}");
        return Some(Reason::new(ReasonCode::OracleFailed, text));
    }
    for variant in [Variant::Old, Variant::Fixed] {
        if let Some(why) = trigger.builds.get(&variant).and_then(|built| built.failure.as_ref()) {
            let text = format!("the {variant} revision was not built: {why}");
            return Some(Reason::new(ReasonCode::BuildFailed, text));
        }
    }
    let is_measured = |probe: &Probe| probe.old.quiet + probe.old.fired > 0;
    let why = trigger.probes.iter().find_map(|probe| probe.old.trouble.as_deref());
    let text = format!("no run could be measured: {}{hint}", why.unwrap_or("none was made"));
    (!trigger.probes.iter().any(is_measured)).then(|| Reason::new(ReasonCode::RunFailed, text))
}

struct Judge<'a> {
    binding: &'a Binding,
    plan: &'a Plan,
    evidence: &'a Evidence,
}

impl Judge<'_> {
    /// A kernel has no coverage, but its control fires only if the function is entered.
    fn levels(&self) -> Levels {
        let Trigger { coverage, probes, .. } = &self.evidence.trigger;
        Levels {
            function_entered: coverage.as_ref().map_or(self.control_fired(), |own| own.entered),
            disputed_code_run: self
                .evidence
                .widest_coverage()
                .is_some_and(|own| own.disputed_run > 0),
            oracle_fired: probes.iter().any(|probe| probe.old.fired > 0),
        }
    }

    fn control_fired(&self) -> bool {
        self.evidence.attribution.runs.get(&Variant::Planted).is_some_and(|own| own.fired > 0)
    }

    fn is_built_alike(&self) -> bool {
        let Evidence { trigger, attribution } = self.evidence;
        let builds = trigger.builds.iter().chain(&attribution.builds);
        let used = |(variant, built): &(&Variant, &Built)| {
            variant.is_measured() && built.failure.is_none()
        };
        Vec::from_iter(builds.filter(used))
            .windows(2)
            .all(|two| two[0].1.options == two[1].1.options)
    }

    fn why_nothing_shows(&self) -> Reason {
        let (Trigger { probes, coverage, search, builds, .. }, oracle) =
            (&self.evidence.trigger, self.plan.oracle);
        if let Some(fault) = probes.iter().find_map(Probe::shows) {
            let text = format!("the fault is in the harness ({fault}), and confirms nothing");
            return Reason::new(ReasonCode::FaultInHarness, text);
        }
        let fired = probes.iter().filter_map(|probe| Some((probe, probe.old.fault.as_ref()?)));
        if let Some((Probe { old, fixed, .. }, fault)) =
            fired.max_by_key(|(probe, _)| probe.fixed.quiet)
        {
            let counts = format!(
                "{oracle} fired ({fault}) in {} of {} runs of the old revision, and {} of {} runs of the fixed one were quiet",
                old.fired, old.runs, fixed.quiet, fixed.runs
            );
            return match fixed.quiet {
                0 => Reason::new(ReasonCode::FaultInBoth, format!("both revisions fail: {counts}")),
                _ => Reason::new(ReasonCode::Flaky, format!("flaky: {counts}")),
            };
        }
        let searched =
            match (search, builds.get(&Variant::Search).and_then(|own| own.failure.as_ref())) {
                (_, Some(why)) => format!(", and the search was not built ({why})"),
                (Some(search), _) => format!(" or in {:.0} s of search", search.seconds),
                _ => String::new(),
            };
        let reached = match coverage {
            None => "",
            Some(own) if !own.entered => "; the function was not entered",
            Some(own) if own.disputed_run == 0 => "; the disputed code did not run",
            Some(_) => "; the disputed code ran",
        };
        let text =
            format!("{oracle} did not fire on the {} inputs{searched}{reached}", probes.len());
        Reason::new(ReasonCode::NoFault, text)
    }

    fn attribute(&self, probe: &Probe, fault: &Fault, levels: Levels, checks: &[Check]) -> Reason {
        let (oracle, runs) = (self.plan.oracle, probe.old.runs);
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
        let entry = match probe.reach.as_ref().map(|reach| (&reach.objection, &reach.entry)) {
            Some((None, Some(entry))) => entry,
            Some((Some(objection), _)) => return but(objection.code, &objection.text),
            _ => return but(ReasonCode::NoEntry, "no entry was seen"),
        };
        let confirmed = |code, tie: &str| {
            let frame = if fault.place == Place::Function {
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

        let failed = Vec::from_iter(checks.iter().filter(|it| !it.passed).map(|it| &*it.name));
        let attribution = &self.evidence.attribution;
        match (Swaps::of(fault, &attribution.runs), &attribution.quoted) {
            (Swaps::Tied(tie), _) => confirmed(ReasonCode::FaultThroughEntry, tie),
            (Swaps::Redundant, _) => but(
                ReasonCode::RedundantFix,
                "the rest of the fix removes it too, so this function's change may be a mere precaution",
            ),
            (Swaps::Unclear, _) => {
                but(ReasonCode::NotAttributed, "no swap ties it to this function")
            }
            (Swaps::Elsewhere, None) => but(
                ReasonCode::NeedsExplanation,
                "it follows the rest of the fix; a correction needs an `explanation` that quotes \
                 that part of the fix in backticks",
            ),
            (Swaps::Elsewhere, Some(_)) if !failed.is_empty() => {
                let why = "it follows the rest of the fix, and these checks of a correction failed";
                but(ReasonCode::CorrectionUnproven, &format!("{why}: {}", failed.join("; ")))
            }
            (Swaps::Elsewhere, Some(quoted)) => Reason::new(
                ReasonCode::DefectElsewhere,
                format!(
                    "{shown}, through {entry}; it follows the rest of the fix (`{quoted}`) both ways. \
                     Both versions of this function compile to the same code, and a search that ran \
                     all of its changed code found no difference"
                ),
            ),
        }
    }

    /// A search misses what needs a rare input or another oracle, such as a missing lock.
    fn compiles_alike(&self) -> bool {
        let Evidence { trigger, attribution } = self.evidence;
        let [fixed, unmended] = [
            trigger.builds.get(&Variant::Fixed),
            attribution.builds.get(&Variant::FixedWithOldFunction),
        ]
        .map(|built| built.map_or(&[][..], |built| &built.digests));
        !fixed.is_empty() && fixed == unmended && !self.binding.uses_changed_macro()
    }

    fn checks(&self) -> Vec<Check> {
        let Evidence { trigger, attribution } = self.evidence;
        let Some((_, fault)) = trigger.witness().filter(|_| self.plan.explanation.is_some()) else {
            return Vec::new();
        };
        // A run that ends in a fault counts the code after it as run, so only quiet builds tell.
        let versions = [Variant::FixedWithOldFunction, Variant::Fixed]
            .map(|own| attribution.coverage.get(&own));
        let is_varied = trigger.probes.len() >= VARIED
            && trigger.probes.iter().any(|probe| probe.old.is_always_quiet())
            && trigger
                .probes
                .iter()
                .all(|probe| probe.old.is_steady() && probe.fixed.is_always_quiet());
        let stands_in_function =
            |probe: &Probe| probe.old.fault.as_ref().is_some_and(|it| it.place == Place::Function);
        // A harness that ignores its input gives the search nothing new.
        let has_searched = attribution.search.as_ref().is_some_and(|search| {
            search.executions >= LEAST_EXECUTIONS && search.new_inputs > 0 && !search.is_abandoned
        });
        let checks = [
            ("the source is faithful", self.binding.fidelity != Fidelity::Similar),
            ("both revisions share one build and harness", self.is_built_alike()),
            ("the oracle is live in the function", self.control_fired()),
            (
                "the function was entered",
                versions.iter().all(|own| own.is_some_and(|own| own.entered)),
            ),
            (
                "all of its changed code ran",
                versions.iter().all(|own| own.is_some_and(|own| own.disputed_run == own.disputed))
                    && versions.iter().flatten().any(|own| own.disputed > 0),
            ),
            ("five or more inputs, not all faulting, gave repeatable results", is_varied),
            (
                "the swaps put the fix's effect elsewhere",
                Swaps::of(fault, &attribution.runs) == Swaps::Elsewhere,
            ),
            ("no fault stands in the function", !trigger.probes.iter().any(stands_in_function)),
            (
                "flawlab's own search found no difference",
                has_searched && attribution.disturbing.is_empty(),
            ),
            ("both versions compile to the same code", self.compiles_alike()),
        ];
        checks.map(|(name, passed)| Check { name: name.into(), passed }).into()
    }
}
