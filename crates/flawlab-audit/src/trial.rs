//! The third and fourth stages: triggering the oracle, and finding whose fault it was.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::bench::{Bench, Build, Workshop};
use crate::error::{AuditError, Result};
use crate::evidence::{Evidence, Place, Probe, Searched, Seen, Tally, Variant};
use crate::oracle::Oracle;
use crate::plan::{Plan, Route};
use crate::source::Binding;
use crate::verdict::Swaps;

/// A run has made no progress after this long, and after so many times as long as the fixed one.
const LEAST_PATIENCE: Duration = Duration::from_secs(3);
const TIMES_AS_LONG: u32 = 20;
const KEPT_OF_CORPUS: usize = 8;

pub(crate) type Inputs = BTreeMap<String, Vec<u8>>;

pub(crate) struct Trial<'a> {
    pub workshop: &'a Workshop,
    pub binding: &'a Binding,
    pub plan: &'a Plan,
    pub repeats: u32,
    /// `None` for a replay, whose inputs are all given.
    pub search_seed: Option<u64>,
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
        let mut work = Work {
            trial: self,
            bench,
            inputs,
            evidence: Evidence::default(),
            patience: LEAST_PATIENCE,
        };
        let out_of_time = match dead_oracle.is_none().then(|| work.trigger()) {
            Some(Err(AuditError::OutOfTime)) => true,
            Some(Err(other)) => return Err(other),
            _ => false,
        };
        let Work { bench, inputs, mut evidence, .. } = work;
        let trigger = &mut evidence.trigger;
        trigger.isolation = self.workshop.sandbox.isolation.name().into();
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

struct Work<'a> {
    trial: &'a Trial<'a>,
    bench: Bench<'a>,
    inputs: Inputs,
    evidence: Evidence,
    patience: Duration,
}

impl Work<'_> {
    fn build(&mut self, variant: Variant) -> Result<Option<Build>> {
        let (built, build) = self.bench.build(variant)?;
        let Evidence { trigger, attribution } = &mut self.evidence;
        let is_for_trigger = matches!(variant, Variant::Old | Variant::Fixed | Variant::Search);
        if is_for_trigger { &mut trigger.builds } else { &mut attribution.builds }
            .insert(variant, built);
        Ok(build)
    }

    fn tally(&self, build: &Build, input: &str) -> Result<Tally> {
        let mut tally = Tally::default();
        for _ in 0..self.trial.repeats {
            tally.add(self.bench.run(build, input, &self.inputs[input], self.patience)?);
            // One that met a limit would spend the whole budget on meeting it again.
            if tally.trouble.is_some() {
                break;
            }
        }
        Ok(tally)
    }

    fn probe(&mut self, [old, fixed]: [&Build; 2], input: String) -> Result<()> {
        let started = Instant::now();
        let fixed = self.tally(fixed, &input)?;
        if self.trial.plan.oracle == Oracle::Progress && fixed.is_always_quiet() {
            self.patience = self.patience.max(started.elapsed() / fixed.runs * TIMES_AS_LONG);
        }
        let old = self.tally(old, &input)?;
        self.evidence.trigger.probes.push(Probe { input, old, fixed });
        Ok(())
    }

    fn has_witness(&self) -> bool {
        self.evidence.trigger.witness().is_some()
    }

    fn trigger(&mut self) -> Result<()> {
        let Trial { plan, binding, search_seed, .. } = self.trial;
        let Some(old) = self.build(Variant::Old)? else { return Ok(()) };
        let Some(fixed) = self.build(Variant::Fixed)? else { return Ok(()) };
        for input in Vec::from_iter(self.inputs.keys().cloned()) {
            // One witness confirms. A correction rests on them all.
            if !self.has_witness() || plan.explanation.is_some() {
                self.probe([&old, &fixed], input)?;
            }
        }
        if let Some(seed) = search_seed.filter(|_| plan.search && !self.has_witness()) {
            self.search([&old, &fixed], seed)?;
        }
        let witness = self.evidence.trigger.witness().map(|(probe, _)| probe.input.clone());
        let other = binding.fixed.as_deref().unwrap_or_default();
        self.evidence.trigger.coverage =
            self.bench.coverage(&old, witness.as_deref().unwrap_or_default(), other)?;
        witness.map_or(Ok(()), |witness| self.attribute(&fixed, &witness))
    }

    /// The old revision may have faults that the fix left, so the search goes on past those.
    fn search(&mut self, both @ [old, fixed]: [&Build; 2], seed: u64) -> Result<()> {
        let Some(build) = self.build(Variant::Search)? else { return Ok(()) };
        for probe in self.evidence.trigger.probes.iter().filter(|probe| probe.old.is_always_quiet())
        {
            self.bench.add_to_corpus(&self.inputs[&probe.input])?;
        }
        let (started, time) = (Instant::now(), self.trial.workshop.times.search);
        let (mut found, mut first) = (0, None);
        while let Some(left) = time.checked_sub(started.elapsed()).filter(|_| !self.has_witness()) {
            let Some(input) = self.bench.search(&build, seed.wrapping_add(found as u64), left)?
            else {
                break;
            };
            found += 1;
            let run = |build| self.bench.run(build, "candidate", &input, self.patience);
            let tells_apart = matches!(run(fixed)?, Seen::Quiet)
                && matches!(run(old)?, Seen::Fired(fault) if fault.place != Place::Harness);
            if !tells_apart {
                first.get_or_insert(input);
            } else if let Some(name) = add_input(&mut self.inputs, input) {
                self.probe(both, name)?;
            }
        }
        self.evidence.trigger.search =
            Some(Searched { seconds: started.elapsed().as_secs_f64(), found });

        // These show how far the search came, and give a correction its varied inputs.
        let examples = match (self.has_witness(), &self.trial.plan.explanation) {
            (true, None) => Vec::new(),
            (true, Some(_)) => self.bench.corpus(KEPT_OF_CORPUS)?,
            (false, _) => first.into_iter().chain(self.bench.corpus(KEPT_OF_CORPUS)?).collect(),
        };
        for input in examples {
            add_input(&mut self.inputs, input).map(|name| self.probe(both, name)).transpose()?;
        }
        Ok(())
    }

    /// Builds the variant, and runs it on the witness.
    fn try_variant(&mut self, variant: Variant, witness: &str) -> Result<Option<Build>> {
        let Some(build) = self.build(variant)? else { return Ok(None) };
        let tally = self.tally(&build, witness)?;
        self.evidence.attribution.runs.insert(variant, tally);
        Ok(Some(build))
    }

    fn attribute(&mut self, fixed: &Build, witness: &str) -> Result<()> {
        let Trial { plan, binding, .. } = self.trial;
        if plan.oracle.is_for_kernels() {
            self.try_variant(Variant::Planted, witness)?;
        }
        // An extracted function's revisions are its swaps.
        if plan.route == Some(Route::Function) {
            return Ok(());
        }
        self.try_variant(Variant::OldWithFixedFunction, witness)?;
        let unmended = self.try_variant(Variant::FixedWithOldFunction, witness)?;

        let fault = self.evidence.trigger.witness().map(|(_, fault)| fault);
        let is_elsewhere = fault.is_some_and(|fault| Swaps::of(fault, &self.evidence).elsewhere);
        let (Some(explanation), Some(unmended), true) = (&plan.explanation, unmended, is_elsewhere)
        else {
            return Ok(());
        };
        self.evidence.attribution.quoted = binding.quoted_from_fix(explanation);
        if !plan.oracle.is_for_kernels() {
            self.try_variant(Variant::Planted, witness)?;
        }
        for Probe { input, fixed, .. } in &self.evidence.trigger.probes {
            if fixed.is_always_quiet() && !self.tally(&unmended, input)?.is_always_quiet() {
                self.evidence.attribution.disturbing.push(input.clone());
            }
        }
        for (build, other) in
            [(&unmended, binding.fixed.as_deref().unwrap_or_default()), (fixed, &binding.old)]
        {
            // The numbered inputs, without a search's candidates.
            let coverage = self.bench.coverage(build, "[0-9]", other)?;
            self.evidence.attribution.coverage.extend(coverage.map(|own| (build.variant, own)));
        }
        Ok(())
    }
}
