//! A model's scores on each slice of the data, beside those of its control.

use crate::bootstrap::{Bootstrap, Resamples, SumsId};
use crate::collections::OrderedMap;
use crate::report::Slice;
use crate::series::MarkedSeries;

/// Holds a slice whose sums wait for the bootstrap.
pub struct PlannedSlice {
    name: String,
    n: usize,
    sums: SumsId,
    control_name: &'static str,
    control_sums: SumsId,
}

impl PlannedSlice {
    pub fn finish(&self, resamples: &Resamples) -> Slice {
        let control = resamples.baseline_metrics(self.control_name, self.control_sums);
        Slice {
            name: self.name.clone(),
            n: self.n,
            metrics: resamples.metrics(self.sums),
            baselines: OrderedMap::from_iter([(self.control_name, control)]),
        }
    }
}

/// Plans the slices of each of the task's breakdowns, and leaves out those that have none.
pub fn plan(model: &MarkedSeries<'_>, bootstrap: &mut Bootstrap) -> OrderedMap<Vec<PlannedSlice>> {
    let (descriptor, view) = (model.scoring.descriptor(), model.view());
    let mut plan_slice = |(name, members): (&str, Vec<usize>)| {
        let slice = view.filter(|slot| members.binary_search(&model.cases.position(slot)).is_ok());
        let control_sums = model.scoring.control_sums(&slice).only(descriptor.compared);
        PlannedSlice {
            name: name.to_owned(),
            n: slice.count(),
            sums: bootstrap.add(model.compared_sums(&slice)),
            control_name: descriptor.control.name,
            control_sums: bootstrap.add(control_sums),
        }
    };
    let mut planned = OrderedMap::default();
    for breakdown in descriptor.breakdowns {
        let slices = breakdown.slices(model.cases);
        if !slices.is_empty() {
            planned.push(breakdown.key, slices.into_iter().map(&mut plan_slice).collect());
        }
    }
    planned
}
