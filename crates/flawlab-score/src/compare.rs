//! Two models on the samples they share.

use std::collections::BTreeMap;

use flawlab_core::run::Case;

use crate::bootstrap::{Bootstrap, Draws, SheetId};
use crate::entry::Entry;
use crate::frame::{Frame, View};
use crate::tasks::Scoring;
use crate::{Comparison, Estimate, Scored, stats};

pub struct Contest {
    sides: (usize, usize),
    sheets: (SheetId, SheetId),
    metrics: &'static [&'static str],
    n: usize,
    effective_groups: f64,
    mcnemar: Option<(&'static str, f64)>,
}

/// A contest's differences, whose sides have yet to be named.
pub struct Settled {
    contest: Contest,
    differences: Vec<(&'static str, Estimate, Option<stats::TTest>)>,
}

impl Contest {
    /// Takes each model with its position in the results. `None` if they share no answer.
    pub fn plan<T: Scoring>(
        (a_position, a): (usize, &Entry<'_, T>),
        (b_position, b): (usize, &Entry<'_, T>),
        bootstrap: &mut Bootstrap,
    ) -> Option<Self> {
        let b_view = in_frame_of(a, b)?;
        let a_view = a.view().shared_with(&b_view);
        let b_view = b_view.shared_with(&a_view);
        let n = Some(a_view.len()).filter(|&n| n > 0)?;

        // Repeats of one sample are not separate evidence: it counts for whoever was right more often.
        let mut only_right = [0, 0];
        for (a_marks, b_marks) in
            a_view.marks.chunks(a.frame.repeats).zip(b_view.marks.chunks(a.frame.repeats))
        {
            let right = |marks: &[Option<&T::Mark>]| {
                marks.iter().filter(|mark| mark.and_then(T::is_right) == Some(true)).count()
            };
            only_right[0] += u64::from(right(a_marks) > right(b_marks));
            only_right[1] += u64::from(right(a_marks) < right(b_marks));
        }
        let mut add = |view| bootstrap.add(T::sheet(view).only(T::COMPARED));
        Some(Self {
            sides: (a_position, b_position),
            sheets: (add(&a_view), add(&b_view)),
            metrics: T::COMPARED,
            n,
            effective_groups: a_view.effective_groups(),
            mcnemar: T::SHARE_RIGHT
                .map(|metric| (metric, stats::mcnemar(only_right[0], only_right[1]))),
        })
    }

    pub fn finish(self, draws: &Draws) -> Settled {
        let difference = |&metric| {
            let drawn = draws.difference(self.sheets.0, self.sheets.1, metric)?;
            let estimate = drawn.estimate();
            let spread = estimate.value.zip(drawn.standard_error());
            let test = spread
                .and_then(|(value, error)| stats::t_test(value, error, self.effective_groups));
            Some((metric, estimate, test))
        };
        Settled { differences: self.metrics.iter().filter_map(difference).collect(), contest: self }
    }
}

/// The marks of `b` in the slots of `a`, joined by id. `None` if the ids mean different things.
fn in_frame_of<'a, T: Scoring>(
    a: &'a Entry<'a, T>,
    b: &'a Entry<'a, T>,
) -> Option<View<'a, T::Mark>> {
    let b_view = b.view();
    if a.frame.run_index == b.frame.run_index {
        return Some(b_view);
    }
    let mark = |slot: usize| {
        let (case, repeat) = (a.case(slot), a.frame.repeat_of(slot));
        let there = *b.frame.position.get(&*case.sample.id)?;
        (repeat < b.frame.repeats).then(|| b_view.marks[b.frame.slot(there, repeat)]).flatten()
    };
    ids_name_the_same_samples(a.frame, b.frame)
        .then(|| View { frame: a.frame, marks: (0..a.frame.slots()).map(mark).collect() })
}

/// Two data sets can give one id, such as a row number, to different functions, or be versions of
/// one another with renamed or relabelled samples. It is all of the shared ids or none: the samples
/// that a change left alone would show no difference, whatever it did to the others.
fn ids_name_the_same_samples(a: &Frame<'_>, b: &Frame<'_>) -> bool {
    let (mut shared, mut recognised) = (0, 0);
    for case in &a.cases {
        let Some(&there) = b.position.get(&*case.sample.id) else { continue };
        let other = b.cases[there];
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

pub fn name_sides(
    Settled { contest, differences }: Settled,
    results: &[Scored],
) -> Vec<Comparison> {
    let (a, b) = (&results[contest.sides.0], &results[contest.sides.1]);
    let comparison =
        |(metric, difference, test): (&'static str, Estimate, Option<stats::TTest>)| Comparison {
            task: a.task,
            data: a.data.clone(),
            a: a.model.clone(),
            b: b.model.clone(),
            a_variant: a.variant.clone(),
            b_variant: b.variant.clone(),
            b_data: (b.data_hash != a.data_hash).then(|| b.data.clone()),
            metric,
            n: contest.n,
            difference,
            p: test.map(|test| test.p),
            holm_p: None,
            mcnemar_p: contest.mcnemar.filter(|(counted, _)| *counted == metric).map(|(_, p)| p),
            mcnemar_holm_p: None,
            detectable: test.and_then(|test| test.detectable),
            sides: contest.sides,
        };
    differences.into_iter().map(comparison).collect()
}

/// A family of tests is all pairs of models on one task, data set and metric.
pub fn correct_for_multiple_tests(comparisons: &mut [Comparison], results: &[Scored]) {
    let mut families: BTreeMap<_, Vec<&mut Comparison>> = BTreeMap::new();
    for comparison in comparisons {
        let family = (comparison.task, &results[comparison.sides.0].data_hash, comparison.metric);
        families.entry(family).or_default().push(comparison);
    }
    for family in families.values_mut() {
        adjust(family.iter_mut().filter_map(|c| Some((c.p?, &mut c.holm_p))));
        adjust(family.iter_mut().filter_map(|c| Some((c.mcnemar_p?, &mut c.mcnemar_holm_p))));
    }
}

fn adjust<'a>(tests: impl Iterator<Item = (f64, &'a mut Option<f64>)>) {
    let (raw, places): (Vec<_>, Vec<_>) = tests.unzip();
    places.into_iter().zip(stats::holm(&raw)).for_each(|(place, p)| *place = Some(p));
}
