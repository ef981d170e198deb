//! Searching for a witness, and for a difference that the function makes.

use std::time::Instant;

use super::{Strength, Work, add_input};
use crate::bench::Build;
use crate::error::Result;
use crate::evidence::{Place, Searched, Seen, Variant};

const KEPT_OF_CORPUS: usize = 8;
/// A harness that has shown this many faults that do not count will show more of the same.
const MOST_DISCARDED: usize = 6;

impl Work<'_> {
    /// Searches the old revision for a fault that an entry leads to.
    pub(super) fn search_for_witness(&mut self, seed: u64) -> Result<()> {
        let Some(build) = self.build(Variant::Search)? else { return Ok(()) };
        let (searched, left_over) = self.search(&build, Variant::Old, Strength::Reached, seed)?;
        self.evidence.trigger.search = Some(searched);
        // These show how far the search came.
        if self.strength == Strength::Nothing {
            for input in
                left_over.into_iter().take(1).chain(self.bench.corpus(&build, KEPT_OF_CORPUS)?)
            {
                self.probe_new(input)?;
            }
        }
        Ok(())
    }

    /// One commit can mend two defects. In the fixed revision with the old function, the rest of
    /// the fix is in place, so a fault that the fixed revision lacks is this function's.
    pub(super) fn search_for_difference(&mut self, seed: u64) -> Result<()> {
        let Some(build) = self.build(Variant::SearchWithOldFunction)? else { return Ok(()) };
        let (searched, _) =
            self.search(&build, Variant::FixedWithOldFunction, Strength::Tied, seed)?;
        self.evidence.attribution.search = Some(searched);
        if self.strength < Strength::Tied && self.trial.plan.explanation.is_some() {
            for input in self.bench.corpus(&build, 2 * KEPT_OF_CORPUS)? {
                self.probe_new(input)?;
            }
        }
        Ok(())
    }

    /// Goes on past the faults that the fix left, until the witness is as strong as `goal`.
    /// `measured` is the build that has the same source. Also gives the inputs of those faults.
    fn search(
        &mut self,
        build: &Build,
        measured: Variant,
        goal: Strength,
        seed: u64,
    ) -> Result<(Searched, Vec<Vec<u8>>)> {
        for probe in self.evidence.trigger.probes.iter().filter(|probe| probe.old.is_always_quiet())
        {
            self.bench.add_to_corpus(build, &self.inputs[&probe.input])?;
        }
        let (started, time) = (Instant::now(), self.trial.workshop.times.search);
        let (mut searched, mut left_over, mut discarded) = (Searched::default(), Vec::new(), 0);
        while let Some(left) = time.checked_sub(started.elapsed()) {
            let round = self.bench.search(build, seed.wrapping_add(searched.found as u64), left)?;
            searched.executions += round.executions;
            searched.new_inputs += round.new_inputs;
            let Some(input) = round.faulting_input else { break };
            searched.found += 1;
            let run = |variant| {
                self.bench.run(&self.builds[&variant], "candidate", &input, self.patience)
            };
            let tells_apart = matches!(run(Variant::Fixed)?, Seen::Quiet)
                && matches!(run(measured)?, Seen::Fired(fault) if fault.place != Place::Harness);
            if !tells_apart {
                left_over.push(input);
                continue;
            }
            self.probe_new(input)?;
            discarded += 1;
            if self.strength >= goal || self.is_hopeless() || discarded == MOST_DISCARDED {
                searched.is_abandoned = self.strength < goal;
                break;
            }
        }
        searched.seconds = started.elapsed().as_secs_f64();
        Ok((searched, left_over))
    }

    fn probe_new(&mut self, input: Vec<u8>) -> Result<()> {
        add_input(&mut self.inputs, input).map_or(Ok(()), |name| self.probe(name))
    }
}
