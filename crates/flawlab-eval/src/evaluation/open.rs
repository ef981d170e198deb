//! The questions that a run has yet to ask.

use std::collections::HashSet;

use flawlab_core::predictor::Input;
use flawlab_core::{Outcome, seed};
use flawlab_run::{Run, Series, Shard};

use super::Evaluation;

impl Evaluation {
    /// The questions of `shard` that `stored` has no answer to, and the number of the others.
    pub(crate) fn open_questions(
        &self,
        series: &Series,
        stored: &Run,
        shard: Shard,
    ) -> (Vec<Input<'_>>, usize) {
        let (key, selection, settings) = (&series.key, &self.selection, &self.manifest.settings);
        let done: HashSet<_> = (stored.records.iter())
            .filter(|record| record.key == *key && record.answer.outcome != Outcome::Error)
            .map(|record| (&*record.id, record.repeat))
            .collect();
        let sample = |case: usize| &selection.cases()[case].sample;
        let mut cases: Vec<_> =
            selection.asked_in(series).filter(|&case| shard.holds(sample(case))).collect();
        // Row order gives labels away. The halves of a pair stay neighbours, as they share a prefix.
        let draw = |purpose, name| seed::number(settings.seed, &[purpose, name]);
        cases.sort_by_cached_key(|&case| {
            (draw("order", sample(case).unit()), draw("half", &sample(case).id))
        });

        let all = (0..settings.repeats).flat_map(|repeat| {
            cases.iter().map(move |&case| selection.input(case, &key.variant, repeat))
        });
        let open: Vec<_> = all.filter(|input| !done.contains(&(input.id, input.repeat))).collect();
        let reused = cases.len() * settings.repeats as usize - open.len();
        (open, reused)
    }
}
