//! How a model's answers change when the code is transformed.

use std::collections::BTreeMap;

use flawlab_core::Outcome;
use flawlab_lang::Transform;
use flawlab_run::{Missing, SeriesKey};
use flawlab_tasks::scoring::metric::{FLIP_RATE, REPEAT_FLIP_RATE};
use flawlab_tasks::scoring::{Count, GroupSums, MetricValue};

use crate::bootstrap::{Bootstrap, Resamples, SumsId};
use crate::report::{Robustness, Scored};
use crate::series::MarkedSeries;

/// The columns count answers and those that differ: first under the transformation, then between
/// repeats.
const TRANSFORMED: usize = 0;
const REPEATED: usize = 2;

/// Holds the comparison of a transformed series with its original, whose sums wait for the bootstrap.
pub struct PlannedRobustness {
    transform: Transform,
    left_out: BTreeMap<String, usize>,
    flips: SumsId,
    transformed: SumsId,
    original: SumsId,
}

impl PlannedRobustness {
    /// Returns `None` unless `model` is transformed and its original is among the series `of_run`.
    pub fn plan(
        model: &MarkedSeries<'_>,
        of_run: &[&MarkedSeries<'_>],
        bootstrap: &mut Bootstrap,
    ) -> Option<Self> {
        let transformed = model.series.transformed.as_ref()?;
        let key = SeriesKey { variant: transformed.original.clone(), ..model.series.key.clone() };
        let original = of_run.iter().find(|other| other.series.key == key)?;
        let view = model.view().shared_with(&original.view());
        let mut left_out = BTreeMap::new();
        for reason in model.cases.list.iter().filter_map(|case| model.series.why_left_out(case)) {
            *left_out.entry(reason.to_owned()).or_default() += 1;
        }
        let slots = Vec::from_iter(view.by_slot().map(|(slot, _)| slot));
        Some(Self {
            transform: transformed.by,
            left_out,
            flips: bootstrap.add(flips(model, original, &slots)),
            transformed: bootstrap.add(model.compared_sums(&view)),
            original: bootstrap.add(model.compared_sums(&original.view().shared_with(&view))),
        })
    }

    pub fn add_to(self, result: &mut Scored, resamples: &Resamples) {
        let change =
            resamples.differences(self.transformed, self.original, result.descriptor().compared);
        result.metrics.append(resamples.metrics(self.flips));
        result.robustness =
            Some(Robustness { transform: self.transform, left_out: self.left_out, change });
    }
}

fn flips(model: &MarkedSeries<'_>, original: &MarkedSeries<'_>, slots: &[usize]) -> GroupSums {
    let mut sums = GroupSums::new(4, |totals| {
        let rate = |metric, column: usize| {
            MetricValue::share(
                metric,
                totals.sums[column + 1],
                Count::new(totals.sums[column], "answers"),
            )
        };
        vec![rate(FLIP_RATE, TRANSFORMED), rate(REPEAT_FLIP_RATE, REPEATED).optional()]
    });
    let cases = model.cases;
    for &slot in slots {
        let before = gist(original, slot);
        let next_repeat = slot - cases.repeat(slot) + (cases.repeat(slot) + 1) % cases.repeats;
        let repeated = (next_repeat != slot).then(|| gist(original, next_repeat)).flatten();
        for (column, after) in [(TRANSFORMED, gist(model, slot)), (REPEATED, repeated)] {
            if let Some((before, after)) = before.as_ref().zip(after) {
                sums.add(column, cases.group(slot), 1.0);
                sums.add(column + 1, cases.group(slot), (*before != after).into());
            }
        }
    }
    sums
}

/// What must stay the same for an answer not to have flipped.
#[derive(PartialEq)]
enum Gist {
    Class(String),
    /// The flagged lines in any order, or the first ranked one of a model that flags none.
    Lines(Vec<u32>),
    Words(Option<String>),
    Unanswered,
}

/// It is `None` for a question that is still open, or that `--missing` leaves out.
fn gist(model: &MarkedSeries<'_>, slot: usize) -> Option<Gist> {
    let response = &model.responses[slot];
    let Some(mark) = response.mark() else {
        let counts =
            response.outcome()? != Outcome::Error && model.protocol.missing != Missing::Drop;
        return counts.then_some(Gist::Unanswered);
    };
    let answer = model.answers[slot]?;
    Some(match (model.scoring.grade(mark).class, answer.lines.clone()) {
        (Some(class), _) => Gist::Class(class.to_owned()),
        (None, Some(mut lines)) => {
            if lines.is_empty() {
                lines.extend(answer.ranking.iter().flatten().take(1));
            }
            lines.sort_unstable();
            Gist::Lines(lines)
        }
        (None, None) => Gist::Words(answer.description.clone()),
    })
}
