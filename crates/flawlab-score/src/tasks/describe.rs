//! Description: the mean ROUGE, in both variants, trimmed and untrimmed.

use flawlab_core::run::{Case, Missing};
use flawlab_core::{Answer, Task, read};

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
const SAMPLES: usize = NAMES.len();

pub struct Describe;

impl Scoring for Describe {
    const TASK: Task = Task::Describe;
    const COMPARED: &'static [&'static str] = &["rouge_1", "rouge_l"];
    const SHARE_RIGHT: Option<&'static str> = None;
    const RIVALS: &'static [&'static str] =
        &["rouge_1", "rouge_1_untrimmed", "rouge_1_sets", "rouge_1_sets_precision"];

    /// One sample's scores, in the order of their names.
    type Mark = Vec<f64>;

    fn mark(case: &Case, answer: &Answer) -> Option<Vec<f64>> {
        let (reference, trimmed) =
            (case.sample.description.as_deref()?, answer.description.as_deref()?);
        let scores = |output: &str| {
            let (counts, sets) =
                (rouge::by_counts(reference, output), rouge::by_sets(reference, output));
            [
                counts.map(|overlap| overlap.f),
                sets.map(|overlap| overlap.f),
                sets.map(|overlap| overlap.precision),
            ]
            .concat()
        };
        let mut mark = scores(trimmed);
        match answer.text.as_deref().and_then(read::without_reasoning).map(str::trim) {
            Some(untrimmed) if untrimmed != trimmed => mark.extend(scores(untrimmed)),
            _ => mark.extend_from_within(..),
        }
        Some(mark)
    }

    fn blank(_: &Case, _: Missing) -> Vec<f64> {
        vec![0.0; NAMES.len()]
    }

    fn sheet(view: &View<'_, Vec<f64>>) -> Sheet {
        let mut sheet = Sheet::new(SAMPLES + 1, figures);
        for (group, scores) in view.grouped() {
            scores.iter().enumerate().for_each(|(column, &score)| sheet.add(column, group, score));
            sheet.add(SAMPLES, group, 1.0);
        }
        sheet
    }

    fn credit(mark: &Vec<f64>) -> Option<f64> {
        mark.first().copied()
    }
}

fn figures(totals: &Totals<'_>) -> Vec<Figure> {
    let samples = (totals.sums[SAMPLES], "samples");
    NAMES
        .into_iter()
        .zip(totals.sums)
        .map(|(name, &sum)| Figure::share(name, sum, samples))
        .collect()
}
