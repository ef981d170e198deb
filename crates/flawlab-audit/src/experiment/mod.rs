//! Trying one plan: triggering the oracle, and finding whose fault it was.

mod fuzz;
mod swap;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use self::swap::Swaps;
use crate::entry::Interface;
use crate::entry::reach::{TraceChecker, reachability_in_kernel};
use crate::error::{AuditError, Result};
use crate::evidence::{
    BuildKind, Evidence, Fault, FaultLocation, InputResult, Reachability, RunCounts,
};
use crate::exec::{Build, Executor, PlanRunner};
use crate::oracle::Oracle;
use crate::plan::Plan;
use crate::reason::ReasonCode;
use crate::source::CaseSource;
use crate::source::project::Project;
use crate::verdict::SwapResult;

/// A run has hung once it has spent this long, and also [`TIMES_AS_LONG`] as the fixed revision.
const LEAST_HANG_TIMEOUT: Duration = Duration::from_secs(3);
const TIMES_AS_LONG: u32 = 20;
/// The names of the numbered inputs, without a search's candidates, as a pattern for the shell.
const LISTED_INPUTS: &str = "[0-9]";

/// The bytes of each input, by its name.
pub(crate) type Inputs = BTreeMap<String, Vec<u8>>;

/// One plan, and all that is needed to try it on a case.
pub(crate) struct Experiment<'a> {
    pub executor: &'a Executor,
    pub source: &'a CaseSource,
    pub plan: &'a Plan,
    pub repeats: u32,
    pub seed: u64,
    /// A replay has its witness among its inputs, and fuzzes only where a correction needs that.
    pub is_replay: bool,
    /// How long it may take in all.
    pub time: Duration,
}

/// What an experiment found, with the inputs that it ran and their logs.
pub(crate) struct ExperimentResult {
    pub evidence: Evidence,
    pub inputs: Inputs,
    pub logs: BTreeMap<String, String>,
}

impl Experiment<'_> {
    pub fn run(&self, inputs: Inputs) -> Result<ExperimentResult> {
        let oracle_failure = self.executor.control_failure(self.plan.oracle)?;
        let started = Instant::now();
        let runner = PlanRunner::new(self.executor, self.source, self.plan, started + self.time)?;
        let project = OnceCell::new();
        let mut state = ExperimentState {
            experiment: self,
            runner,
            inputs,
            evidence: Evidence::default(),
            hang_timeout: LEAST_HANG_TIMEOUT,
            builds: BTreeMap::new(),
            strength: WitnessStrength::Nothing,
            project: &project,
            checker: None,
        };
        let mut out_of_time = false;
        if oracle_failure.is_none() {
            match state.trigger() {
                Ok(()) => {}
                Err(AuditError::OutOfTime) => out_of_time = true,
                Err(other) => return Err(other),
            }
        }
        let ExperimentState { runner, inputs, mut evidence, .. } = state;
        let trigger = &mut evidence.trigger;
        trigger.isolation = self.executor.sandbox.isolation.name().into();
        trigger.has_random_addresses = self.executor.has_random_addresses;
        trigger.compiler = self.executor.compiler.clone();
        trigger.oracle_failure = oracle_failure;
        trigger.out_of_time = out_of_time;
        trigger.seconds = started.elapsed().as_secs_f64();
        Ok(ExperimentResult { evidence, inputs, logs: runner.into_logs() })
    }
}

/// Adds an input that is new, and gives its name.
pub(crate) fn add_input(inputs: &mut Inputs, bytes: Vec<u8>) -> Option<String> {
    let name = format!("{:03}", inputs.len() + 1);
    if inputs.values().any(|known| *known == bytes) {
        return None;
    }
    inputs.insert(name.clone(), bytes);
    Some(name)
}

/// How much the best input so far shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WitnessStrength {
    Nothing,
    /// A fault that the fix removed.
    Shown,
    /// An entry leads to that fault, and its conditions were kept.
    Reached,
    /// The fault is also this function's.
    Tied,
}

/// An experiment that is under way.
struct ExperimentState<'a> {
    experiment: &'a Experiment<'a>,
    runner: PlanRunner<'a>,
    inputs: Inputs,
    evidence: Evidence,
    hang_timeout: Duration,
    /// The builds that are run on more than one occasion.
    builds: BTreeMap<BuildKind, Build>,
    strength: WitnessStrength,
    /// The project and its checker are needed only once a fault is shown.
    project: &'a OnceCell<Project>,
    checker: Option<TraceChecker<'a>>,
}

impl ExperimentState<'_> {
    fn build(&mut self, build_kind: BuildKind) -> Result<Option<Build>> {
        let checks = self.checker.as_ref().filter(|_| build_kind == BuildKind::Traced);
        let insertions = checks.map(TraceChecker::insertions).unwrap_or_default();
        let (record, build) = self.runner.build(build_kind, &insertions)?;
        let Evidence { trigger, attribution } = &mut self.evidence;
        let is_for_trigger =
            matches!(build_kind, BuildKind::Old | BuildKind::Fixed | BuildKind::Fuzz);
        let records = if is_for_trigger { &mut trigger.builds } else { &mut attribution.builds };
        records.insert(build_kind, record);
        Ok(build)
    }

    /// Makes the build unless that was tried before, and says whether it is there.
    fn prepare(&mut self, build_kind: BuildKind) -> Result<bool> {
        if !self.evidence.attribution.builds.contains_key(&build_kind) {
            let build = self.build(build_kind)?;
            self.builds.extend(build.map(|build| (build_kind, build)));
        }
        Ok(self.builds.contains_key(&build_kind))
    }

    fn run_repeatedly(&self, build_kind: BuildKind, input: &str) -> Result<RunCounts> {
        self.run_times(build_kind, input, self.experiment.repeats)
    }

    fn run_times(&self, build_kind: BuildKind, input: &str, times: u32) -> Result<RunCounts> {
        let (mut counts, build) = (RunCounts::default(), &self.builds[&build_kind]);
        for _ in 0..times {
            counts.add(self.runner.run(build, input, &self.inputs[input], self.hang_timeout)?);
            // One that met a limit would spend the whole budget on meeting it again.
            if counts.failure.is_some() {
                break;
            }
        }
        Ok(counts)
    }

    /// Looks for a witness, and then gathers the rest of the evidence about it.
    fn trigger(&mut self) -> Result<()> {
        let Experiment { plan, source, seed, is_replay, .. } = *self.experiment;
        if !self.prepare(BuildKind::Old)? || !self.prepare(BuildKind::Fixed)? {
            return Ok(());
        }
        for input in Vec::from_iter(self.inputs.keys().cloned()) {
            // One witness confirms. A correction rests on them all.
            if self.strength < WitnessStrength::Tied {
                self.try_input(input)?;
            }
        }
        let fuzzes = plan.search && !is_replay;
        if fuzzes && self.strength < WitnessStrength::Reached && !self.is_harness_unusable() {
            self.fuzz_for_witness(seed)?;
        }
        if self.strength == WitnessStrength::Reached
            && (fuzzes || plan.explanation.is_some())
            && plan.oracle.can_search()
            && self.builds.contains_key(&BuildKind::FixedWithOldFunction)
        {
            self.fuzz_for_difference(seed)?;
        }

        let (old, other) =
            (&self.builds[&BuildKind::Old], source.fixed.as_deref().unwrap_or_default());
        let trigger = &mut self.evidence.trigger;
        trigger.listed_coverage = self.runner.coverage(old, LISTED_INPUTS, other)?;
        trigger.coverage = match &trigger.witness {
            Some(witness) if trigger.results.len() > 1 => {
                self.runner.coverage(old, witness, other)?
            }
            _ => trigger.listed_coverage.clone(),
        };
        let Some(witness) = trigger.witness.clone() else { return Ok(()) };
        if plan.oracle.is_for_kernels() {
            self.run_positive_control(&witness)?;
        }
        self.gather_for_correction(&witness)
    }

    /// Runs both revisions on the input, and makes it the witness if it is the strongest yet.
    fn try_input(&mut self, input: String) -> Result<()> {
        // A witness must fire in every run, so in a search one quiet run is enough to rule an input out.
        let plan = self.experiment.plan;
        if plan.search && plan.explanation.is_none() {
            let old = self.run_times(BuildKind::Old, &input, 1)?;
            if old.is_always_quiet() {
                let fixed = self.run_times(BuildKind::Fixed, &input, 1)?;
                self.evidence.trigger.results.push(InputResult { input, old, fixed, reach: None });
                return Ok(());
            }
        }
        let fixed = self.run_repeatedly(BuildKind::Fixed, &input)?;
        if plan.oracle == Oracle::Progress && fixed.is_always_quiet() {
            let spent = self.runner.time_spent(&self.builds[&BuildKind::Fixed]).unwrap_or_default();
            self.hang_timeout = self.hang_timeout.max(spent * TIMES_AS_LONG);
        }
        let old = self.run_repeatedly(BuildKind::Old, &input)?;
        let mut result = InputResult { input, old, fixed, reach: None };
        let fault = result
            .fault_removed_by_fix()
            .filter(|fault| fault.place != FaultLocation::Harness)
            .cloned();
        if let Some(fault) = fault {
            let reach = result.reach.insert(self.reach(&result.input, &fault)?);
            let (strength, Swaps { runs, doubt }) = match reach.objection {
                Some(_) => (WitnessStrength::Shown, Swaps::default()),
                None => self.swap(&result.input, &fault)?,
            };
            if strength > self.strength {
                self.strength = strength;
                self.evidence.attribution.runs = runs;
                self.evidence.attribution.doubt = doubt;
                self.evidence.trigger.witness = Some(result.input.clone());
            }
        }
        self.evidence.trigger.results.push(result);
        Ok(())
    }

    /// Whether the harness is wrong in a way that no other input can put right.
    fn is_harness_unusable(&self) -> bool {
        let objection = self.evidence.trigger.reach().and_then(|reach| reach.objection.as_ref());
        objection.is_some_and(|objection| objection.code != ReasonCode::ConditionBroken)
    }

    /// Traces the old revision on the input, with checks at the start of each entry.
    fn reach(&mut self, input: &str, fault: &Fault) -> Result<Reachability> {
        let Experiment { plan, source, executor, .. } = *self.experiment;
        let unchecked =
            |why: String| Ok(Reachability::refused(ReasonCode::ConditionUnchecked, why));
        if plan.oracle.is_for_kernels() {
            return Ok(reachability_in_kernel(source, plan));
        }
        if self.checker.is_none() {
            let project = match Project::load(source, &executor.cancel) {
                Err(AuditError::Source(why)) => {
                    return unchecked(format!("the project cannot be read: {why}"));
                }
                project => project?,
            };
            let interface = Interface::of(self.project.get_or_init(|| project));
            self.checker = Some(TraceChecker::new(interface, source, plan));
        }
        if let Some(objection) =
            self.checker.as_ref().and_then(TraceChecker::objection_before_tracing)
        {
            return Ok(Reachability::refused(objection.code, objection.text));
        }
        while self.prepare(BuildKind::Traced)? {
            let build = &self.builds[&BuildKind::Traced];
            let trace = self.runner.trace(build, input, &self.inputs[input], self.hang_timeout)?;
            let (Some(trace), Some(checker)) = (trace, &mut self.checker) else {
                return unchecked(
                    "the run that shows the harness's calls left no whole trace".into(),
                );
            };
            if !checker.add_hidden_entries(&trace) {
                return Ok(checker.reachability(&trace, fault));
            }
            self.builds.remove(&BuildKind::Traced);
            self.evidence.attribution.builds.remove(&BuildKind::Traced);
        }
        let record = self.evidence.attribution.builds.get(&BuildKind::Traced);
        let why = record.and_then(|record| record.failure.as_deref()).unwrap_or_default();
        unchecked(format!("the build that checks the entry's conditions failed: {why}"))
    }

    /// Shows that the oracle is live in the function.
    fn run_positive_control(&mut self, witness: &str) -> Result<()> {
        if !self.builds.contains_key(&BuildKind::PositiveControl)
            && self.prepare(BuildKind::PositiveControl)?
        {
            let counts = self.run_repeatedly(BuildKind::PositiveControl, witness)?;
            self.evidence.attribution.runs.insert(BuildKind::PositiveControl, counts);
        }
        Ok(())
    }

    /// Gathers the further evidence that is needed to correct a label, if the plan asks for that.
    fn gather_for_correction(&mut self, witness: &str) -> Result<()> {
        let Experiment { plan, source, .. } = *self.experiment;
        let swaps = self
            .evidence
            .trigger
            .witness()
            .map(|(_, fault)| SwapResult::of(fault, &self.evidence.attribution.runs));
        let (Some(explanation), Some(SwapResult::Elsewhere)) = (&plan.explanation, swaps) else {
            return Ok(());
        };
        self.evidence.attribution.quoted = source.quoted_from_fix(explanation);
        self.run_positive_control(witness)?;
        let with_old_function = BuildKind::FixedWithOldFunction;
        for InputResult { input, fixed, .. } in &self.evidence.trigger.results {
            if fixed.is_always_quiet()
                && !self.run_repeatedly(with_old_function, input)?.is_always_quiet()
            {
                self.evidence.attribution.differing_inputs.push(input.clone());
            }
        }
        let fixed_text = source.fixed.as_deref().unwrap_or_default();
        for (build_kind, other) in
            [(with_old_function, fixed_text), (BuildKind::Fixed, &source.old)]
        {
            let coverage = self.runner.coverage(&self.builds[&build_kind], LISTED_INPUTS, other)?;
            self.evidence.attribution.coverage.extend(coverage.map(|found| (build_kind, found)));
        }
        Ok(())
    }
}
