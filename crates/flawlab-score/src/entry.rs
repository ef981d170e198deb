//! The rows of a short table, in which results that differ only by seed stand as one.

use std::collections::BTreeSet;

use flawlab_tasks::scoring::Metric;

use crate::collections::grouped;
use crate::estimate::Estimate;
use crate::report::{Report, Scored, Standing};
use crate::spread::Spread;

const SIGNIFICANT: f64 = 0.05;

/// Holds a summary, or a result that is in none.
#[derive(Debug, Clone)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub variant: Option<&'a str>,
    pub data: &'a str,
    /// It has one for each seed.
    pub results: Vec<&'a Scored>,
    /// The position of each of those in the report.
    pub indices: Vec<usize>,
}

/// Holds an entry's figure on one metric.
#[derive(Debug, Clone, Copy)]
pub enum Score {
    Single(Estimate),
    OverSeeds(Spread),
}

impl Score {
    pub fn value(self) -> Option<f64> {
        match self {
            Self::Single(estimate) => estimate.value,
            Self::OverSeeds(spread) => spread.mean,
        }
    }

    fn within(self, metric: &Metric) -> Self {
        match self {
            Self::Single(_) => self,
            Self::OverSeeds(spread) => Self::OverSeeds(spread.within(metric)),
        }
    }

    /// The ends of its 95% interval.
    pub fn interval(self) -> Option<(f64, f64)> {
        match self {
            Self::Single(estimate) => estimate.low.zip(estimate.high),
            Self::OverSeeds(spread) => spread.low.zip(spread.high),
        }
    }
}

impl<'a> Entry<'a> {
    pub fn first(&self) -> &'a Scored {
        self.results[0]
    }

    pub fn has_seeds(&self) -> bool {
        self.results.len() > 1
    }

    pub fn score(&self, metric: &Metric) -> Option<Score> {
        Some(self.combined(|result| result.metrics.get(metric))?.within(metric))
    }

    /// The score of one of its baselines.
    pub fn baseline(&self, name: &str, metric: &Metric) -> Option<Score> {
        Some(self.combined(|result| result.baselines.get(name)?.get(metric))?.within(metric))
    }

    /// The first sentence of its verdict in one word.
    pub fn standing(&self) -> Standing {
        let (first, metric) = (self.first(), self.first().ranking_metric());
        if !self.has_seeds() {
            return first.standing;
        }
        if first.detection.is_none() {
            let merit = |name| Some((name, metric.merit(self.baseline(name, metric)?.value()?)));
            let baselines =
                first.baselines.iter().map(|(name, _)| name).filter(|&name| name != first.model);
            let strongest = baselines.filter_map(merit).max_by(|(_, a), (_, b)| a.total_cmp(b));
            return strongest
                .map_or(Standing::Unknown, |(name, _)| self.standing_beside(name, metric));
        }
        self.standing_by(self.score(metric))
    }

    /// How it compares with one of its baselines on `metric`.
    pub fn standing_beside(&self, baseline: &str, metric: &Metric) -> Standing {
        self.standing_by(self.combined(|result| result.gaps.get(baseline)?.get(metric))).on(metric)
    }

    fn standing_by(&self, advantage: Option<Score>) -> Standing {
        let (low, high) = advantage.and_then(Score::interval).unzip();
        self.first().standing_by(Some(&Estimate { value: None, low, high, n: 0, of: "" }))
    }

    pub(crate) fn effective_groups(&self) -> f64 {
        self.results.iter().map(|result| result.effective_groups).fold(f64::INFINITY, f64::min)
    }

    fn combined(&self, part: impl Fn(&'a Scored) -> Option<&'a Estimate>) -> Option<Score> {
        let estimates: Vec<_> =
            self.results.iter().map(|result| part(result).copied()).collect::<Option<_>>()?;
        Some(match estimates[..] {
            [only] => Score::Single(only),
            _ => Score::OverSeeds(Spread::of(&estimates, self.effective_groups())),
        })
    }
}

impl Report {
    /// The entries of each task and data, in the order of the results. Splits that differ only by seed
    /// count as one data set for the entries that average over them.
    pub fn sections(&self) -> Vec<Vec<Entry<'_>>> {
        let entry = |(index, result): (usize, _)| self.entry_at(index, result);
        let entries = Vec::from_iter(self.results.iter().enumerate().filter_map(entry));
        let sections = grouped(&entries, |entry| {
            (entry.first().task, BTreeSet::from_iter(entry.results.iter().map(|it| &it.data_hash)))
        });
        sections.into_iter().map(|section| section.into_iter().cloned().collect()).collect()
    }

    /// It is `None` for the later members of a summary.
    fn entry_at<'a>(&'a self, index: usize, result: &'a Scored) -> Option<Entry<'a>> {
        let summary = self.summaries.iter().find(|summary| summary.members.contains(&index));
        let (name, variant, data, indices) = match summary {
            Some(summary) if summary.members[0] != index => return None,
            Some(summary) => {
                (&summary.name, &summary.variant, &summary.data, summary.members.clone())
            }
            None => (&result.name, &result.variant, &result.data, vec![index]),
        };
        let results = indices.iter().map(|&index| &self.results[index]).collect();
        Some(Entry { name, variant: variant.as_deref(), data, results, indices })
    }

    /// Whether two entries of one section differ on `metric`, after Holm's correction.
    pub fn differ_clearly(&self, one: &Entry<'_>, other: &Entry<'_>, metric: &Metric) -> bool {
        let has_seeds = one.has_seeds() || other.has_seeds();
        let (one, other) = (one.indices[0], other.indices[0]);
        let wanted = (one.min(other), one.max(other), metric);
        let over_seeds = self
            .summary_comparisons
            .iter()
            .map(|it| ((it.a_index, it.b_index, it.metric), it.holm_p));
        let plain = if has_seeds { &[][..] } else { &self.comparisons[..] };
        let plain = plain.iter().map(|it| ((it.a_index, it.b_index, it.metric), it.holm_p));
        let found = over_seeds.chain(plain).find(|&(sides, _)| sides == wanted);
        found.and_then(|(_, p)| p).is_some_and(|p| p < SIGNIFICANT)
    }
}
