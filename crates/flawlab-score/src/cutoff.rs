//! A model's scores on the samples from before and after its training cutoff.

use flawlab_run::{Cutoff, Side};

use crate::bootstrap::{Bootstrap, Resamples, SumsId};
use crate::report::{AroundCutoff, Scored};
use crate::series::MarkedSeries;

/// Holds the two sides of a result, whose sums wait for the bootstrap.
pub struct PlannedCutoff {
    date: Cutoff,
    before: SumsId,
    after: SumsId,
    undated: usize,
}

impl PlannedCutoff {
    /// Returns `None` if the protocol has no cutoff.
    pub fn plan(model: &MarkedSeries<'_>, bootstrap: &mut Bootstrap) -> Option<Self> {
        let (date, cases) = (model.protocol.cutoff?, model.cases);
        let mut sides = Vec::from_iter(cases.list.iter().map(|case| date.side_of(&case.sample)));
        // A fix goes where its vulnerable function goes.
        for &(flawed, fixed) in &cases.pairs {
            sides[fixed] = sides[flawed];
        }
        let [before, after] = [Side::Before, Side::After].map(|side| {
            let view = model.view().filter(|slot| sides[cases.position(slot)] == Some(side));
            bootstrap.add(model.scoring.sums(&view))
        });
        let undated = sides.iter().filter(|side| side.is_none()).count();
        Some(Self { date, before, after, undated })
    }

    pub fn finish(
        self,
        result: &Scored,
        result_index: usize,
        resamples: &Resamples,
    ) -> AroundCutoff {
        let before = resamples.metrics(self.before);
        let metrics = Vec::from_iter(before.keys());
        AroundCutoff {
            task: result.task,
            model: result.model.clone(),
            name: result.name.clone(),
            variant: result.variant.clone(),
            data: result.data.clone(),
            date: self.date,
            before,
            after: resamples.metrics(self.after),
            difference: resamples.differences(self.after, self.before, &metrics),
            undated: self.undated,
            result_index,
        }
    }
}
