//! Fuzzing for a witness, and for a difference that the function makes.

use std::time::Instant;

use super::{ExperimentState, WitnessStrength, add_input};
use crate::error::Result;
use crate::evidence::{BuildKind, FaultLocation, FuzzStats, RunResult};
use crate::exec::Build;
use crate::oracle::Oracle;

const KEPT_OF_CORPUS: usize = 8;
/// A harness that has shown this many faults that do not count will show more of the same.
const MOST_DISCARDED: usize = 6;

impl ExperimentState<'_> {
    /// Searches the old revision for a fault that an entry leads to.
    pub(super) fn fuzz_for_witness(&mut self, seed: u64) -> Result<()> {
        let Some(build) = self.build(BuildKind::Fuzz)? else { return Ok(()) };
        let (stats, left_over) =
            self.fuzz(&build, BuildKind::Old, WitnessStrength::Reached, seed)?;
        self.evidence.trigger.search = Some(stats);
        // These show how far the search came.
        if self.strength == WitnessStrength::Nothing {
            for input in
                left_over.into_iter().take(1).chain(self.runner.corpus(&build, KEPT_OF_CORPUS)?)
            {
                self.try_new_input(input)?;
            }
        }
        Ok(())
    }

    /// One commit can fix two defects. In the fixed revision with the old function, the rest of
    /// the fix is in place, so a fault that the fixed revision lacks is this function's.
    pub(super) fn fuzz_for_difference(&mut self, seed: u64) -> Result<()> {
        let Some(build) = self.build(BuildKind::FuzzWithOldFunction)? else { return Ok(()) };
        let (stats, _) =
            self.fuzz(&build, BuildKind::FixedWithOldFunction, WitnessStrength::Tied, seed)?;
        self.evidence.attribution.search = Some(stats);
        if self.strength < WitnessStrength::Tied && self.experiment.plan.explanation.is_some() {
            for input in self.runner.corpus(&build, 2 * KEPT_OF_CORPUS)? {
                self.try_new_input(input)?;
            }
        }
        Ok(())
    }

    /// Goes on past the faults that the fix left, until the witness is as strong as `goal`.
    /// `measured` is the build that has the same source. Also gives the inputs of those faults.
    fn fuzz(
        &mut self,
        build: &Build,
        measured: BuildKind,
        goal: WitnessStrength,
        seed: u64,
    ) -> Result<(FuzzStats, Vec<Vec<u8>>)> {
        for result in
            self.evidence.trigger.results.iter().filter(|result| result.old.is_always_quiet())
        {
            self.runner.add_to_corpus(build, &self.inputs[&result.input])?;
        }
        let (started, time) = (Instant::now(), self.experiment.executor.timeouts.search);
        let (mut stats, mut left_over, mut discarded) = (FuzzStats::default(), Vec::new(), 0);
        while let Some(left) = time.checked_sub(started.elapsed()) {
            let fuzz_run = self.runner.fuzz(build, seed.wrapping_add(stats.found as u64), left)?;
            stats.executions += fuzz_run.executions;
            stats.new_inputs += fuzz_run.new_inputs;
            let Some(input) = fuzz_run.faulting_input else { break };
            stats.found += 1;
            let oracle = self.experiment.plan.oracle;
            if fuzz_run.met_limit && !matches!(oracle, Oracle::Progress | Oracle::Resource) {
                continue;
            }
            if fuzz_run.missed_function {
                continue;
            }
            let run = |build_kind| {
                self.runner.run(&self.builds[&build_kind], "candidate", &input, self.hang_timeout)
            };
            let is_removed_by_fix = matches!(run(BuildKind::Fixed)?, RunResult::Quiet)
                && matches!(run(measured)?, RunResult::Fired(fault) if fault.place != FaultLocation::Harness);
            if !is_removed_by_fix {
                left_over.push(input);
                continue;
            }
            self.try_new_input(input)?;
            discarded += 1;
            if self.strength >= goal || self.is_harness_unusable() || discarded == MOST_DISCARDED {
                stats.is_abandoned = self.strength < goal;
                break;
            }
        }
        stats.seconds = started.elapsed().as_secs_f64();
        Ok((stats, left_over))
    }

    fn try_new_input(&mut self, input: Vec<u8>) -> Result<()> {
        if let Some(name) = add_input(&mut self.inputs, input) {
            self.try_input(name)?;
        }
        Ok(())
    }
}
