//! Compares two models on the samples that they share.

use std::collections::BTreeMap;

use flawlab_run::{Case, Series};
use flawlab_tasks::scoring::{AnyMark, Descriptor, MarkView, Metric, TaskCases, TaskScoring};

use crate::bootstrap::{Bootstrap, Resamples, SumsId};
use crate::estimate::Estimate;
use crate::report::{Comparison, Scored};
use crate::series::MarkedSeries;
use crate::stats::{self, TTest};

/// Holds a comparison of the models `a` and `b` whose sums wait for the bootstrap.
pub struct PlannedComparison {
    descriptor: &'static Descriptor,
    /// The names of the metrics to compare besides the task's usual ones.
    also_compared: Vec<String>,
    /// The positions of the two models in the results.
    sides: (usize, usize),
    a_sums: SumsId,
    b_sums: SumsId,
    n: usize,
    effective_groups: f64,
    mcnemar_p: f64,
}

/// Holds the differences between two models, on each metric that both have.
pub struct Differences {
    plan: PlannedComparison,
    by_metric: Vec<Difference>,
}

struct Difference {
    metric: &'static Metric,
    estimate: Estimate,
    standard_error: Option<f64>,
    test: Option<TTest>,
}

impl PlannedComparison {
    /// `sides` are the positions of `a` and `b` in the results, and `wanted` names metrics that must be
    /// among those compared. Returns `None` if the two share no answer.
    pub fn plan(
        sides: (usize, usize),
        a: &MarkedSeries<'_>,
        b: &MarkedSeries<'_>,
        wanted: &[String],
        bootstrap: &mut Bootstrap,
    ) -> Option<Self> {
        if !are_comparable(a.series, b.series) {
            return None;
        }
        let b_view = in_slots_of(a, b)?;
        let a_view = a.view().shared_with(&b_view);
        let b_view = b_view.shared_with(&a_view);
        let n = a_view.count();
        if n == 0 {
            return None;
        }
        let descriptor = a.scoring.descriptor();
        let mut also_compared = wanted.to_vec();
        also_compared.retain(|name| descriptor.compared.iter().all(|usual| usual.name != name));
        let [a_sums, b_sums] = [&a_view, &b_view].map(|view| {
            let has_only_usual = also_compared.is_empty();
            bootstrap.add(if has_only_usual { a.compared_sums(view) } else { a.scoring.sums(view) })
        });
        Some(Self {
            descriptor,
            also_compared,
            sides,
            a_sums,
            b_sums,
            n,
            effective_groups: stats::effective_groups(&a_view.group_sizes()),
            mcnemar_p: mcnemar_p(a.scoring, &a_view, &b_view),
        })
    }

    pub fn finish(self, resamples: &Resamples) -> Differences {
        let difference = |metric: &'static Metric| {
            let resampled = resamples.difference(self.a_sums, self.b_sums, metric)?;
            let (estimate, standard_error) = (resampled.estimate(), resampled.standard_error());
            let test = Option::zip(estimate.value, standard_error)
                .and_then(|(value, error)| stats::t_test(value, error, self.effective_groups));
            Some(Difference { metric, estimate, standard_error, test })
        };
        let is_wanted =
            |metric: &&Metric| self.also_compared.iter().any(|name| name == metric.name);
        let wanted = resamples.metrics_of(self.a_sums).filter(is_wanted);
        let metrics = self.descriptor.compared.iter().copied().chain(wanted);
        let by_metric = metrics.filter_map(difference).collect();
        Differences { plan: self, by_metric }
    }
}

impl Differences {
    /// Takes the results in which both models stand.
    pub fn into_comparisons(self, results: &[Scored]) -> Vec<Comparison> {
        let Self { plan, by_metric } = self;
        let (a_index, b_index) = plan.sides;
        let (a, b) = (&results[a_index], &results[b_index]);
        let comparison = |Difference { metric, estimate, standard_error, test }| Comparison {
            task: a.task,
            data: a.data.clone(),
            a: a.model.clone(),
            b: b.model.clone(),
            a_name: a.name.clone(),
            b_name: b.name.clone(),
            a_variant: a.variant.clone(),
            b_variant: b.variant.clone(),
            b_data: (b.data_hash != a.data_hash).then(|| b.data.clone()),
            metric,
            n: plan.n,
            difference: estimate,
            p: test.map(|test| test.p),
            holm_p: None,
            mcnemar_p: (plan.descriptor.share_right == Some(metric)).then_some(plan.mcnemar_p),
            mcnemar_holm_p: None,
            detectable: test.and_then(|test| test.detectable),
            standard_error,
            a_index,
            b_index,
        };
        by_metric.into_iter().map(comparison).collect()
    }
}

/// Transformed code is compared with the same model's original, and with other models under the same
/// transformation. Any other pair differs in two things at once.
fn are_comparable(a: &Series, b: &Series) -> bool {
    match (&a.transformed, &b.transformed) {
        (None, None) => true,
        (Some(one), Some(other)) => one.by == other.by,
        (Some(transformed), None) => {
            a.key.model == b.key.model && transformed.original == b.key.variant
        }
        (None, Some(_)) => are_comparable(b, a),
    }
}

/// Repeats of one sample are not separate evidence, so it counts once, for whichever model was
/// right more often.
fn mcnemar_p(
    scoring: &dyn TaskScoring,
    a: &MarkView<'_, AnyMark>,
    b: &MarkView<'_, AnyMark>,
) -> f64 {
    let times_right = |marks: &[Option<&AnyMark>]| {
        marks.iter().flatten().filter(|mark| scoring.grade(mark).is_right == Some(true)).count()
    };
    let repeats = a.cases.repeats;
    let (mut only_a, mut only_b) = (0, 0);
    for (a_marks, b_marks) in a.marks.chunks(repeats).zip(b.marks.chunks(repeats)) {
        let (a_right, b_right) = (times_right(a_marks), times_right(b_marks));
        only_a += u64::from(a_right > b_right);
        only_b += u64::from(a_right < b_right);
    }
    stats::mcnemar(only_a, only_b)
}

/// Puts the marks of `b` into the slots of `a`, joined by id. Returns `None` if the ids mean
/// different things in their two runs.
fn in_slots_of<'a>(
    a: &'a MarkedSeries<'a>,
    b: &'a MarkedSeries<'a>,
) -> Option<MarkView<'a, AnyMark>> {
    let b_view = b.view();
    if a.run_index == b.run_index {
        return Some(b_view);
    }
    if !ids_name_the_same_samples(a.cases, b.cases) {
        return None;
    }
    let mark = |slot: usize| {
        b_view.marks[b.cases.find_slot(&a.cases.case(slot).sample.id, a.cases.repeat(slot))?]
    };
    Some(MarkView { cases: a.cases, marks: (0..a.cases.slots()).map(mark).collect() })
}

/// Two data sets can give one id, such as a row number, to different functions, or be versions of
/// one another with renamed or relabelled samples. It is all of the shared ids or none: the samples
/// that a change left alone would show no difference, whatever it did to the others.
fn ids_name_the_same_samples(a: &TaskCases<'_>, b: &TaskCases<'_>) -> bool {
    let (mut shared, mut recognised) = (0, 0);
    for case in &a.list {
        let Some(slot) = b.find_slot(&case.sample.id, 0) else { continue };
        let other = b.case(slot);
        let is_recognised = case.normalized == other.normalized || has_same_shape(case, other);
        if !is_recognised && case.sample.label != other.sample.label {
            return false;
        }
        shared += 1;
        recognised += usize::from(is_recognised);
    }
    2 * recognised > shared
}

/// Renaming and reformatting leave a function's punctuation as it was.
fn has_same_shape(a: &Case, b: &Case) -> bool {
    let shape = |code| str::chars(code).filter(|&c| c.is_ascii_punctuation() && c != '_');
    shape(&a.sample.code).next().is_some() && shape(&a.sample.code).eq(shape(&b.sample.code))
}

/// Applies Holm's correction. A family of tests is all pairs of models on one task, data set and
/// metric.
pub fn correct_for_multiple_tests(comparisons: &mut [Comparison], results: &[Scored]) {
    let mut families: BTreeMap<_, Vec<&mut Comparison>> = BTreeMap::new();
    for comparison in comparisons {
        let data = &results[comparison.a_index].data_hash;
        families
            .entry((comparison.task, data, comparison.metric.name))
            .or_default()
            .push(comparison);
    }
    for family in families.values_mut() {
        adjust(family.iter_mut().filter_map(|test| Some((test.p?, &mut test.holm_p))));
        adjust(
            family.iter_mut().filter_map(|test| Some((test.mcnemar_p?, &mut test.mcnemar_holm_p))),
        );
    }
}

/// Takes each raw p-value with the place for its adjusted one.
pub fn adjust<'a>(tests: impl Iterator<Item = (f64, &'a mut Option<f64>)>) {
    let (raw, places): (Vec<_>, Vec<_>) = tests.unzip();
    for (place, adjusted) in places.into_iter().zip(stats::holm(&raw)) {
        *place = Some(adjusted);
    }
}
