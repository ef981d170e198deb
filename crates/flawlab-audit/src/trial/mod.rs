//! The third and fourth stages: triggering the oracle, and finding whose fault it was.

mod search;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::bench::{Bench, Build, Workshop};
use crate::entry::Interface;
use crate::entry::reach::{self, Examiner};
use crate::error::{AuditError, Result};
use crate::evidence::{Evidence, Fault, Place, Probe, Reach, Tally, Variant};
use crate::oracle::Oracle;
use crate::plan::{Plan, Route};
use crate::reason::ReasonCode;
use crate::source::Binding;
use crate::source::project::Project;
use crate::verdict::Swaps;

/// A run has made no progress after this long, and after so many times as long as the fixed one.
const LEAST_PATIENCE: Duration = Duration::from_secs(3);
const TIMES_AS_LONG: u32 = 20;
/// The names of the numbered inputs, without a search's candidates, as a pattern for the shell.
const LISTED_INPUTS: &str = "[0-9]";

pub(crate) type Inputs = BTreeMap<String, Vec<u8>>;

pub(crate) struct Trial<'a> {
    pub workshop: &'a Workshop,
    pub binding: &'a Binding,
    pub plan: &'a Plan,
    pub repeats: u32,
    pub seed: u64,
    /// A replay has its witness among its inputs, and searches only where a correction needs that.
    pub is_replay: bool,
    pub time: Duration,
}

pub(crate) struct Findings {
    pub evidence: Evidence,
    pub inputs: Inputs,
    pub logs: BTreeMap<String, String>,
}

impl Trial<'_> {
    pub fn run(&self, inputs: Inputs) -> Result<Findings> {
        let dead_oracle = self.workshop.flaw_of(self.plan.oracle)?;
        let started = Instant::now();
        let bench = Bench::new(self.workshop, self.binding, self.plan, started + self.time)?;
        let project = OnceCell::new();
        let mut work = Work {
            trial: self,
            bench,
            inputs,
            evidence: Evidence::default(),
            patience: LEAST_PATIENCE,
            builds: BTreeMap::new(),
            strength: Strength::Nothing,
            project: &project,
            examiner: None,
        };
        let out_of_time = match dead_oracle.is_none().then(|| work.trigger()) {
            Some(Err(AuditError::OutOfTime)) => true,
            Some(Err(other)) => return Err(other),
            _ => false,
        };
        let Work { bench, inputs, mut evidence, .. } = work;
        let trigger = &mut evidence.trigger;
        trigger.isolation = self.workshop.sandbox.isolation.name().into();
        trigger.has_random_addresses = self.workshop.has_random_addresses;
        trigger.compiler = self.workshop.compiler.clone();
        (trigger.dead_oracle, trigger.out_of_time) = (dead_oracle, out_of_time);
        trigger.seconds = started.elapsed().as_secs_f64();
        Ok(Findings { evidence, inputs, logs: bench.into_logs() })
    }
}

/// Adds an input that is new, and gives its name.
pub(crate) fn add_input(inputs: &mut Inputs, bytes: Vec<u8>) -> Option<String> {
    let name = format!("{:03}", inputs.len() + 1);
    inputs.values().all(|own| *own != bytes).then(|| {
        inputs.insert(name.clone(), bytes);
        name
    })
}

/// How much the best input so far shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Nothing,
    /// A fault that the fix removed.
    Shown,
    /// An entry leads to that fault, and its conditions were kept.
    Reached,
    /// The fault is also this function's.
    Tied,
}

struct Work<'a> {
    trial: &'a Trial<'a>,
    bench: Bench<'a>,
    inputs: Inputs,
    evidence: Evidence,
    patience: Duration,
    /// Those that are run on more than one occasion.
    builds: BTreeMap<Variant, Build>,
    strength: Strength,
    /// These two are needed only once a fault is shown.
    project: &'a OnceCell<Project>,
    examiner: Option<Examiner<'a>>,
}

impl Work<'_> {
    fn build(&mut self, variant: Variant) -> Result<Option<Build>> {
        let checks = self.examiner.as_ref().filter(|_| variant == Variant::Traced);
        let insertions = checks.map(Examiner::insertions).unwrap_or_default();
        let (built, build) = self.bench.build(variant, &insertions)?;
        let Evidence { trigger, attribution } = &mut self.evidence;
        let is_for_trigger = matches!(variant, Variant::Old | Variant::Fixed | Variant::Search);
        if is_for_trigger { &mut trigger.builds } else { &mut attribution.builds }
            .insert(variant, built);
        Ok(build)
    }

    /// Builds the variant unless that was tried before, and says whether it is there.
    fn prepare(&mut self, variant: Variant) -> Result<bool> {
        if !self.evidence.attribution.builds.contains_key(&variant) {
            let build = self.build(variant)?;
            self.builds.extend(build.map(|build| (variant, build)));
        }
        Ok(self.builds.contains_key(&variant))
    }

    fn tally(&self, variant: Variant, input: &str) -> Result<Tally> {
        let (mut tally, build) = (Tally::default(), &self.builds[&variant]);
        for _ in 0..self.trial.repeats {
            tally.add(self.bench.run(build, input, &self.inputs[input], self.patience)?);
            // One that met a limit would spend the whole budget on meeting it again.
            if tally.trouble.is_some() {
                break;
            }
        }
        Ok(tally)
    }

    fn trigger(&mut self) -> Result<()> {
        let Trial { plan, binding, seed, is_replay, .. } = *self.trial;
        if !self.prepare(Variant::Old)? || !self.prepare(Variant::Fixed)? {
            return Ok(());
        }
        for input in Vec::from_iter(self.inputs.keys().cloned()) {
            // One witness confirms. A correction rests on them all.
            if self.strength < Strength::Tied {
                self.probe(input)?;
            }
        }
        let searches = plan.search && !is_replay;
        if searches && self.strength < Strength::Reached && !self.is_hopeless() {
            self.search_for_witness(seed)?;
        }
        if self.strength == Strength::Reached
            && (searches || plan.explanation.is_some())
            && plan.oracle.can_search()
            && self.builds.contains_key(&Variant::FixedWithOldFunction)
        {
            self.search_for_difference(seed)?;
        }

        let (old, other) =
            (&self.builds[&Variant::Old], binding.fixed.as_deref().unwrap_or_default());
        let trigger = &mut self.evidence.trigger;
        trigger.listed_coverage = self.bench.coverage(old, LISTED_INPUTS, other)?;
        trigger.coverage = match &trigger.witness {
            Some(witness) if trigger.probes.len() > 1 => {
                self.bench.coverage(old, witness, other)?
            }
            _ => trigger.listed_coverage.clone(),
        };
        let Some(witness) = trigger.witness.clone() else { return Ok(()) };
        if plan.oracle.is_for_kernels() {
            self.plant(&witness)?;
        }
        self.gather_for_correction(&witness)
    }

    /// Runs both revisions on the input, and makes it the witness if it is the strongest yet.
    fn probe(&mut self, input: String) -> Result<()> {
        let started = Instant::now();
        let fixed = self.tally(Variant::Fixed, &input)?;
        if self.trial.plan.oracle == Oracle::Progress && fixed.is_always_quiet() {
            self.patience = self.patience.max(started.elapsed() / fixed.runs * TIMES_AS_LONG);
        }
        let old = self.tally(Variant::Old, &input)?;
        let mut probe = Probe { input, old, fixed, reach: None };
        let fault = probe.shows().filter(|fault| fault.place != Place::Harness).cloned();
        if let Some(fault) = fault {
            let reach = probe.reach.insert(self.reach(&probe.input, &fault)?);
            let (strength, runs) = match reach.objection {
                Some(_) => (Strength::Shown, BTreeMap::new()),
                None => self.swap(&probe.input, &fault)?,
            };
            if strength > self.strength {
                (self.strength, self.evidence.attribution.runs) = (strength, runs);
                self.evidence.trigger.witness = Some(probe.input.clone());
            }
        }
        self.evidence.trigger.probes.push(probe);
        Ok(())
    }

    /// Whether the harness is wrong in a way that no other input can mend.
    fn is_hopeless(&self) -> bool {
        let objection = self.evidence.trigger.reach().and_then(|reach| reach.objection.as_ref());
        objection.is_some_and(|objection| objection.code != ReasonCode::ConditionBroken)
    }

    /// Traces the old revision on the input, with checks at the start of each entry.
    fn reach(&mut self, input: &str, fault: &Fault) -> Result<Reach> {
        let Trial { plan, binding, workshop, .. } = *self.trial;
        let unchecked = |why: String| Ok(Reach::refused(ReasonCode::ConditionUnchecked, why));
        if plan.oracle.is_for_kernels() {
            return Ok(reach::in_kernel(binding, plan));
        }
        if self.examiner.is_none() {
            let project = match Project::load(binding, &workshop.cancel) {
                Err(AuditError::Refused(why)) => {
                    return unchecked(format!("the project cannot be read: {why}"));
                }
                project => project?,
            };
            let interface = Interface::of(self.project.get_or_init(|| project));
            self.examiner = Some(Examiner::new(interface, binding, plan));
        }
        if let Some(objection) = self.examiner.as_ref().and_then(Examiner::obstacle) {
            return Ok(Reach::refused(objection.code, objection.text));
        }
        while self.prepare(Variant::Traced)? {
            let trace =
                self.bench.trace(&self.builds[&Variant::Traced], input, &self.inputs[input])?;
            let (Some(trace), Some(examiner)) = (trace, &mut self.examiner) else {
                return unchecked(
                    "the run that shows the harness's calls left no whole trace".into(),
                );
            };
            if !examiner.learn(&trace) {
                return Ok(examiner.examine(&trace, fault));
            }
            self.builds.remove(&Variant::Traced);
            self.evidence.attribution.builds.remove(&Variant::Traced);
        }
        let built = self.evidence.attribution.builds.get(&Variant::Traced);
        let why = built.and_then(|built| built.failure.as_deref()).unwrap_or_default();
        unchecked(format!("the build that checks the entry's conditions failed: {why}"))
    }

    /// Runs the input with only this function swapped between the revisions, both ways.
    fn swap(&mut self, input: &str, fault: &Fault) -> Result<(Strength, BTreeMap<Variant, Tally>)> {
        let mut runs = BTreeMap::new();
        // An extracted function's revisions are its swaps.
        if self.trial.plan.route == Some(Route::Function) {
            return Ok((Strength::Tied, runs));
        }
        for variant in [Variant::OldWithFixedFunction, Variant::FixedWithOldFunction] {
            if self.prepare(variant)? {
                runs.insert(variant, self.tally(variant, input)?);
            }
        }
        let is_tied = matches!(Swaps::of(fault, &runs), Swaps::Tied(_));
        Ok((if is_tied { Strength::Tied } else { Strength::Reached }, runs))
    }

    /// Shows that the oracle is live in the function.
    fn plant(&mut self, witness: &str) -> Result<()> {
        if !self.builds.contains_key(&Variant::Planted) && self.prepare(Variant::Planted)? {
            let tally = self.tally(Variant::Planted, witness)?;
            self.evidence.attribution.runs.insert(Variant::Planted, tally);
        }
        Ok(())
    }

    fn gather_for_correction(&mut self, witness: &str) -> Result<()> {
        let Trial { plan, binding, .. } = *self.trial;
        let swaps = self
            .evidence
            .trigger
            .witness()
            .map(|(_, it)| Swaps::of(it, &self.evidence.attribution.runs));
        let (Some(explanation), Some(Swaps::Elsewhere)) = (&plan.explanation, swaps) else {
            return Ok(());
        };
        self.evidence.attribution.quoted = binding.quoted_from_fix(explanation);
        self.plant(witness)?;
        let unmended = Variant::FixedWithOldFunction;
        for Probe { input, fixed, .. } in &self.evidence.trigger.probes {
            if fixed.is_always_quiet() && !self.tally(unmended, input)?.is_always_quiet() {
                self.evidence.attribution.disturbing.push(input.clone());
            }
        }
        let fixed_text = binding.fixed.as_deref().unwrap_or_default();
        for (variant, other) in [(unmended, fixed_text), (Variant::Fixed, &binding.old)] {
            let coverage = self.bench.coverage(&self.builds[&variant], LISTED_INPUTS, other)?;
            self.evidence.attribution.coverage.extend(coverage.map(|found| (variant, found)));
        }
        Ok(())
    }
}
