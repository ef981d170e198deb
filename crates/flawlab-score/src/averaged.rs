//! A report in which the results that differ only by seed stand as one, for charts that know no seeds.

use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::detection::PairCounts;

use crate::collections::OrderedMap;
use crate::entry::Entry;
use crate::estimate::{Estimate, Metrics};
use crate::report::{Comparison, Report, Scored, Slice, SummaryComparison};
use crate::spread::Spread;

impl Report {
    /// Has one result for each entry, and their comparisons. Scores are means over seeds, and the
    /// counts of pairs and of confusions are sums. It has nothing else that this report has.
    pub fn averaged(&self) -> Self {
        let sections = self.sections();
        let entries = Vec::from_iter(sections.iter().flatten());
        let position = |index: usize| entries.iter().position(|entry| entry.indices[0] == index);
        let mut comparisons = Vec::new();
        for section in &sections {
            let is_here = |index: usize| section.iter().any(|entry| entry.indices[0] == index);
            if section.iter().any(Entry::has_seeds) {
                let tests = self.summary_comparisons.iter().filter(|test| is_here(test.a_index));
                comparisons.extend(tests.map(as_comparison));
            } else {
                comparisons
                    .extend(self.comparisons.iter().filter(|it| is_here(it.a_index)).cloned());
            }
        }
        let renumbered = |test: Comparison| {
            Some(Comparison {
                a_index: position(test.a_index)?,
                b_index: position(test.b_index)?,
                ..test
            })
        };
        Self {
            results: entries.iter().map(|entry| mean_result(entry)).collect(),
            comparisons: comparisons.into_iter().filter_map(renumbered).collect(),
            resamples: self.resamples,
            ..Self::default()
        }
    }
}

fn mean_result(entry: &Entry<'_>) -> Scored {
    let (mut mean, results) = (entry.first().clone(), &entry.results);
    if !entry.has_seeds() {
        return mean;
    }
    let groups = entry.effective_groups();
    mean.name = entry.name.to_owned();
    mean.variant = entry.variant.map(str::to_owned);
    mean.data = entry.data.to_owned();
    let mut hashes = Vec::from_iter(results.iter().map(|result| &*result.data_hash));
    hashes.sort_unstable();
    hashes.dedup();
    mean.data_hash = hashes.join("+");
    mean.metrics = mean_metrics(&Vec::from_iter(results.iter().map(|it| &it.metrics)), groups);
    mean.baselines =
        mean_baselines(&Vec::from_iter(results.iter().map(|it| &it.baselines)), groups);
    mean.breakdowns = mean.breakdowns.map(|by, slices| {
        slices.iter().filter_map(|slice| mean_slice(results, by, slice, groups)).collect()
    });
    for other in &results[1..] {
        let pairs = mean.detection.as_mut().and_then(|detection| detection.pairs.as_mut());
        if let Some((sum, more)) = pairs.zip(other.pairs()) {
            add_pairs(sum, more);
        }
        for (truth, answers) in other.confusion_matrix.iter().flatten() {
            let row =
                mean.confusion_matrix.get_or_insert_default().entry(truth.clone()).or_default();
            for (answer, count) in answers {
                *row.entry(answer.clone()).or_default() += count;
            }
        }
    }
    mean
}

/// Takes the metrics of each seed, and averages those that all of them have.
fn mean_metrics(seeds: &[&Metrics], groups: f64) -> Metrics {
    let mean = |metric: &'static Metric| {
        let estimates: Vec<_> =
            seeds.iter().map(|it| it.get(metric).copied()).collect::<Option<_>>()?;
        let Spread { mean, low, high, .. } = Spread::of(&estimates, groups).within(metric);
        Some((metric, Estimate { value: mean, low, high, ..estimates[0] }))
    };
    seeds[0].keys().filter_map(mean).collect()
}

fn mean_baselines(seeds: &[&OrderedMap<Metrics>], groups: f64) -> OrderedMap<Metrics> {
    let mean = |(name, _)| {
        let metrics: Vec<_> = seeds.iter().map(|it| it.get(name)).collect::<Option<_>>()?;
        Some((name, mean_metrics(&metrics, groups)))
    };
    seeds[0].iter().filter_map(mean).collect()
}

/// It is `None` if one of the seeds lacks the slice.
fn mean_slice(results: &[&Scored], by: &str, first: &Slice, groups: f64) -> Option<Slice> {
    let slices: Vec<_> = (results.iter())
        .map(|result| result.breakdowns.get(by)?.iter().find(|slice| slice.name == first.name))
        .collect::<Option<_>>()?;
    Some(Slice {
        metrics: mean_metrics(&Vec::from_iter(slices.iter().map(|it| &it.metrics)), groups),
        baselines: mean_baselines(&Vec::from_iter(slices.iter().map(|it| &it.baselines)), groups),
        ..first.clone()
    })
}

fn add_pairs(sum: &mut PairCounts, more: &PairCounts) {
    sum.n += more.n;
    sum.correct += more.correct;
    sum.reversed += more.reversed;
    sum.both_flagged += more.both_flagged;
    sum.both_cleared += more.both_cleared;
    sum.unanswered += more.unanswered;
    sum.identical += more.identical;
    sum.identical_after_truncation += more.identical_after_truncation;
}

fn as_comparison(test: &SummaryComparison) -> Comparison {
    Comparison {
        task: test.task,
        data: test.data.clone(),
        a: test.a.clone(),
        b: test.b.clone(),
        a_name: test.a.clone(),
        b_name: test.b.clone(),
        a_variant: test.a_variant.clone(),
        b_variant: test.b_variant.clone(),
        b_data: None,
        metric: test.metric,
        n: test.difference.n as usize,
        difference: test.difference,
        p: test.p,
        holm_p: test.holm_p,
        mcnemar_p: None,
        mcnemar_holm_p: None,
        detectable: None,
        standard_error: None,
        a_index: test.a_index,
        b_index: test.b_index,
    }
}
