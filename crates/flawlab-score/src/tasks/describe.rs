//! Description: the mean ROUGE, in both variants, trimmed and untrimmed.

use flawlab_core::run::{Case, Missing};
use flawlab_core::{Answer, Task, read};
use rayon::prelude::*;

use super::Scoring;
use crate::frame::View;
use crate::rouge;
use crate::sheet::{Figure, Sheet, Totals};

#[rustfmt::skip]
const NAMES: [&str; 18] = [
    "rouge_1", "rouge_2", "rouge_l",
    "rouge_1_sets", "rouge_2_sets", "rouge_l_sets",
    "rouge_1_sets_precision", "rouge_2_sets_precision", "rouge_l_sets_precision",
    "rouge_1_untrimmed", "rouge_2_untrimmed", "rouge_l_untrimmed",
    "rouge_1_sets_untrimmed", "rouge_2_sets_untrimmed", "rouge_l_sets_untrimmed",
    "rouge_1_sets_precision_untrimmed", "rouge_2_sets_precision_untrimmed", "rouge_l_sets_precision_untrimmed",
];
/// The control holds each description against the references of this many other samples.
const OTHERS: usize = 4;

pub struct Describe;

#[derive(Debug, Clone)]
pub struct Described {
    text: String,
    /// In the order of their names.
    scores: Vec<f64>,
}

impl Scoring for Describe {
    const TASK: Task = Task::Describe;
    const COMPARED: &'static [&'static str] = &["rouge_1", "rouge_l"];
    const SHARE_RIGHT: Option<&'static str> = None;
    const RIVALS: &'static [&'static str] =
        &["rouge_1", "rouge_1_untrimmed", "rouge_1_sets", "rouge_1_sets_precision"];

    type Mark = Described;

    fn mark(case: &Case, answer: &Answer) -> Option<Described> {
        let (reference, trimmed) =
            (case.sample.description.as_deref()?, answer.description.as_deref()?);
        let scores_of = |output: &str| {
            let (counts, sets) =
                (rouge::by_counts(reference, output), rouge::by_sets(reference, output));
            [
                counts.map(|overlap| overlap.f),
                sets.map(|overlap| overlap.f),
                sets.map(|overlap| overlap.precision),
            ]
            .concat()
        };
        let mut scores = scores_of(trimmed);
        match answer.text.as_deref().and_then(read::without_reasoning).map(str::trim) {
            Some(untrimmed) if untrimmed != trimmed => scores.extend(scores_of(untrimmed)),
            _ => scores.extend_from_within(..),
        }
        Some(Described { text: trimmed.to_owned(), scores })
    }

    fn blank(_: &Case, _: Missing) -> Described {
        Described { text: String::new(), scores: vec![0.0; NAMES.len()] }
    }

    fn sheet(view: &View<'_, Described>) -> Sheet {
        means(NAMES.len(), view.grouped().map(|(group, mark)| (group, &mark.scores[..])))
    }

    /// CVE entries share so many stock phrases that a description of another flaw scores well too.
    fn control(view: &View<'_, Described>) -> Sheet {
        let frame = view.frame;
        let marked: Vec<_> = view.marked().collect();
        let elsewhere = |(position, &(slot, mark)): (usize, &(usize, &Described))| {
            let others = (1..=OTHERS).map(|step| {
                marked[(position + step * marked.len() / (OTHERS + 1)) % marked.len()].0
            });
            let unrelated = others.filter(|&other| view.group(other) != view.group(slot));
            let references = unrelated.filter_map(|other| {
                frame.cases[frame.case_of(other)].sample.description.as_deref()
            });
            let overlaps: Vec<_> =
                references.map(|reference| rouge::by_counts(reference, &mark.text)).collect();
            let mean = |order: usize| {
                overlaps.iter().map(|overlap| overlap[order].f).sum::<f64>() / overlaps.len() as f64
            };
            (!overlaps.is_empty()).then(|| (view.group(slot), [0, 1, 2].map(mean)))
        };
        let scores: Vec<_> = marked.par_iter().enumerate().filter_map(elsewhere).collect();
        means(3, scores.iter().map(|(group, scores)| (*group, &scores[..])))
    }

    fn credit(mark: &Described) -> Option<f64> {
        mark.scores.first().copied()
    }
}

/// The first column counts the samples, and the others sum the first `metrics` of [`NAMES`].
fn means<'a>(metrics: usize, samples: impl Iterator<Item = (u32, &'a [f64])>) -> Sheet {
    let mut sheet = Sheet::new(1 + metrics, figures);
    for (group, scores) in samples {
        [1.0]
            .iter()
            .chain(scores)
            .enumerate()
            .for_each(|(column, &amount)| sheet.add(column, group, amount));
    }
    sheet
}

fn figures(totals: &Totals<'_>) -> Vec<Figure> {
    let samples = (totals.sums[0], "samples");
    NAMES
        .into_iter()
        .zip(&totals.sums[1..])
        .map(|(name, &sum)| Figure::share(name, sum, samples))
        .collect()
}
