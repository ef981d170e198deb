//! From evidence to an outcome. No controller's word counts here, and nothing is run.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::evidence::{Built, Evidence, Fault, Place, Probe, Tally, Trigger, Variant};
use crate::plan::{Plan, Route};
use crate::source::{Binding, Fidelity};

const VARIED: usize = 5;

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

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Levels {
    pub function_entered: bool,
    pub disputed_code_run: bool,
    pub oracle_fired: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub passed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub reason: String,
    pub levels: Levels,
    /// Those of a correction, where the plan has an explanation and a fault was shown.
    pub checks: Vec<Check>,
}

/// What the swaps of the function say about the fault of the witness.
pub(crate) struct Swaps {
    /// The fixed function alone removes it.
    pub removes: bool,
    /// The old function alone brings it back.
    pub restores: bool,
    /// It follows the rest of the fix, both ways.
    pub elsewhere: bool,
}

impl Swaps {
    pub(crate) fn of(fault: &Fault, evidence: &Evidence) -> Self {
        let runs = |variant| evidence.attribution.runs.get(&variant);
        let fires = |variant| {
            runs(variant).and_then(Tally::always_fires).is_some_and(|own| own.is_same(fault))
        };
        let is_quiet = |variant| runs(variant).is_some_and(Tally::is_always_quiet);
        let (mended, unmended) = (Variant::OldWithFixedFunction, Variant::FixedWithOldFunction);
        Self {
            removes: is_quiet(mended),
            restores: fires(unmended),
            elsewhere: fires(mended) && is_quiet(unmended),
        }
    }
}

pub(crate) fn judge(binding: &Binding, plan: &Plan, evidence: &Evidence) -> Verdict {
    let judge = Judge { binding, plan, evidence };
    let (levels, checks) = (judge.levels(), judge.checks());
    let (outcome, reason) = match evidence.trigger.witness() {
        _ if evidence.trigger.out_of_time => {
            (Outcome::Undecided, "the case's time ran out (--case-seconds)".into())
        }
        _ if let Some(why) = obstacle(&evidence.trigger) => (Outcome::NotMeasured, why),
        None => (Outcome::Undecided, judge.why_nothing_shows()),
        Some((probe, fault)) => judge.attribute(probe, fault, levels, &checks),
    };
    Verdict { outcome, reason, levels, checks }
}

/// What kept the trial from measuring anything.
fn obstacle(trigger: &Trigger) -> Option<String> {
    if let Some(why) = &trigger.dead_oracle {
        return Some(format!("the oracle failed its control: {why}"));
    }
    for variant in [Variant::Old, Variant::Fixed] {
        if let Some(why) = trigger.builds.get(&variant).and_then(|built| built.failure.as_ref()) {
            return Some(format!("the {variant} revision was not built: {why}"));
        }
    }
    let is_measured = |probe: &Probe| probe.old.quiet + probe.old.fired > 0;
    let why = trigger.probes.iter().find_map(|probe| probe.old.trouble.as_deref());
    (!trigger.probes.iter().any(is_measured))
        .then(|| format!("no run could be measured: {}", why.unwrap_or("none was made")))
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
            **variant != Variant::Search && built.failure.is_none()
        };
        Vec::from_iter(builds.filter(used))
            .windows(2)
            .all(|two| two[0].1.options == two[1].1.options)
    }

    fn why_nothing_shows(&self) -> String {
        let (Trigger { probes, coverage, search, builds, .. }, oracle) =
            (&self.evidence.trigger, self.plan.oracle);
        if let Some(fault) = probes.iter().find_map(Probe::shows) {
            return format!("the fault is in the harness ({fault}), and confirms nothing");
        }
        let fired = probes.iter().filter_map(|probe| Some((probe, probe.old.fault.as_ref()?)));
        if let Some((Probe { old, fixed, .. }, fault)) =
            fired.max_by_key(|(probe, _)| probe.fixed.quiet)
        {
            let counts = format!(
                "{oracle} fired ({fault}) in {} of {} runs of the old revision, and {} of {} runs of the fixed one were quiet",
                old.fired, old.runs, fixed.quiet, fixed.runs
            );
            return format!(
                "{}: {counts}",
                if fixed.quiet == 0 { "both revisions fail" } else { "flaky" }
            );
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
        format!("{oracle} did not fire on the {} inputs{searched}{reached}", probes.len())
    }

    fn attribute(
        &self,
        probe: &Probe,
        fault: &Fault,
        levels: Levels,
        checks: &[Check],
    ) -> (Outcome, String) {
        let (oracle, runs) = (self.plan.oracle, probe.old.runs);
        let shown = format!(
            "{oracle} fired ({fault}) in all {runs} runs of the old revision and in none of the fixed one"
        );
        let undecided = |why: &str| (Outcome::Undecided, format!("{shown}, but {why}"));
        if !self.is_built_alike() {
            return undecided(
                "the revisions were compiled with different options or harness files",
            );
        }
        if !levels.function_entered {
            return undecided("the function was not entered, as compiled from the audited source");
        }
        let swaps = Swaps::of(fault, self.evidence);
        let by_swap = match (swaps.removes, swaps.restores) {
            _ if self.plan.route == Some(Route::Function) => {
                Some("the revisions differ only in this function")
            }
            (true, true) => Some("the fault follows the function both ways"),
            (true, _) => Some("the fixed function alone removes the fault"),
            (_, true) => Some("the old function alone brings the fault back"),
            _ => None,
        };
        let by_frame = (fault.place == Place::Function).then_some(match swaps.elsewhere {
            true => "the faulting frame is in it, though the swaps put the fix elsewhere",
            false => "the faulting frame is in it",
        });
        let ties: Vec<_> = by_swap.into_iter().chain(by_frame).collect();
        if !ties.is_empty() {
            let whose =
                if oracle.checks_a_property() { "; the property is the controller's" } else { "" };
            return (Outcome::Confirmed, format!("{shown}; {}{whose}", ties.join(", and ")));
        }

        let failed: Vec<_> = checks.iter().filter(|own| !own.passed).map(|own| own.name).collect();
        match &self.evidence.attribution.quoted {
            _ if !swaps.elsewhere => {
                undecided("neither a swap nor the faulting frame ties it to this function")
            }
            None => undecided(
                "it follows the rest of the fix; a correction needs an `explanation` that quotes \
                 that part of the fix in backticks",
            ),
            Some(_) if !failed.is_empty() => undecided(&format!(
                "it follows the rest of the fix, and these checks of a correction failed: {}",
                failed.join("; ")
            )),
            Some(quoted) => (
                Outcome::Corrected,
                format!(
                    "{shown}; it follows the rest of the fix (`{quoted}`) both ways, and all of this function's changed code ran without a fault"
                ),
            ),
        }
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
                Swaps::of(fault, self.evidence).elsewhere && attribution.disturbing.is_empty(),
            ),
        ];
        checks.map(|(name, passed)| Check { name, passed }).into()
    }
}
