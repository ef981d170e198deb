//! Whether something that prompts show beside the code gives the answer away.

use flawlab_run::Warning;
use flawlab_tasks::scoring::detection::MCC;

use crate::bootstrap::{Bootstrap, Resamples, SumsId};
use crate::estimate::number;
use crate::series::MarkedSeries;

/// A control that is so far ahead of chance, on so many samples, is reported whatever its interval.
const OBVIOUS_LEAD: f64 = 0.7;
const LEAST_SAMPLES: u64 = 12;

/// Holds a leak control and its own answers at random, whose sums wait for the bootstrap.
pub struct PlannedLeakCheck<'a> {
    control: &'a MarkedSeries<'a>,
    sees: &'a str,
    sums: SumsId,
    by_chance: SumsId,
}

impl<'a> PlannedLeakCheck<'a> {
    /// Returns `None` for any other series.
    pub fn plan(control: &'a MarkedSeries<'a>, bootstrap: &mut Bootstrap) -> Option<Self> {
        let (sees, view) = (&control.series.leak_control.as_ref()?.sees, control.view());
        let sums = bootstrap.add(control.scoring.sums(&view));
        Some(Self {
            control,
            sees,
            sums,
            by_chance: bootstrap.add(control.scoring.control_sums(&view)),
        })
    }

    /// Warns if the control clearly does better than chance.
    pub fn warning(&self, resamples: &Resamples) -> Option<Warning> {
        let (key, descriptor) = (&self.control.series.key, self.control.scoring.descriptor());
        let metric = if descriptor.has_verdicts { MCC } else { descriptor.headline };
        let lead = resamples.difference(self.sums, self.by_chance, metric)?.estimate();
        let score = *resamples.metrics(self.sums).get(metric)?;
        let chance = resamples.metrics(self.by_chance).value(metric);
        // Where one class is rare, even a control that is always right has a wide interval.
        let is_clear = lead.low > Some(0.0)
            || score.low.zip(chance).is_some_and(|(low, chance)| low > chance)
            || lead.value >= Some(OBVIOUS_LEAD) && score.n >= LEAST_SAMPLES;
        let text = format!(
            "The prompts leak: a baseline that sees only {} ({}) predicts the answer to {} on {}, with \
             {} {} where chance gets {}. Only what a model gains over it can come from the code.",
            self.sees,
            key.model,
            key.task,
            self.control.cases.run.manifest.data,
            metric.label,
            score,
            number(chance),
        );
        is_clear.then(|| Warning::on(key.task, text))
    }
}
