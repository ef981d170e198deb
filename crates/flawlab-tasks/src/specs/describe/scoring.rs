//! Scores descriptions by their mean ROUGE, in both of its variants, trimmed and untrimmed.

use flawlab_core::Answer;
use flawlab_run::{Case, Missing};
use rayon::prelude::*;

use crate::read;
use crate::scoring::{
    Control, Count, Descriptor, Grade, GroupSums, MarkView, Metric, MetricTable, MetricValue,
    Scoring, ShownAnswer, Totals, rouge,
};

/// Holds the metrics for ROUGE-1, -2 and -L.
type Orders = [&'static Metric; 3];

const ROUGE_1: &Metric = &Metric::new("rouge_1", "ROUGE-1")
    .means("The overlap in words with the published description, as an F-measure.");
const ROUGE_2: &Metric =
    &Metric::new("rouge_2", "ROUGE-2").means("The overlap in pairs of neighbouring words.");
const ROUGE_L: &Metric = &Metric::new("rouge_l", "ROUGE-L")
    .means("The overlap in the longest common sequence of words.");
const SETS: Orders = [
    &Metric::new("rouge_1_sets", "ROUGE-1 sets"),
    &Metric::new("rouge_2_sets", "ROUGE-2 sets"),
    &Metric::new("rouge_l_sets", "ROUGE-L sets"),
];
const SETS_PRECISION: Orders = [
    &Metric::new("rouge_1_sets_precision", "ROUGE-1 sets precision"),
    &Metric::new("rouge_2_sets_precision", "ROUGE-2 sets precision"),
    &Metric::new("rouge_l_sets_precision", "ROUGE-L sets precision"),
];
const UNTRIMMED: Orders = [
    &Metric::new("rouge_1_untrimmed", "ROUGE-1 untrimmed"),
    &Metric::new("rouge_2_untrimmed", "ROUGE-2 untrimmed"),
    &Metric::new("rouge_l_untrimmed", "ROUGE-L untrimmed"),
];
const SETS_UNTRIMMED: Orders = [
    &Metric::new("rouge_1_sets_untrimmed", "ROUGE-1 sets untrimmed"),
    &Metric::new("rouge_2_sets_untrimmed", "ROUGE-2 sets untrimmed"),
    &Metric::new("rouge_l_sets_untrimmed", "ROUGE-L sets untrimmed"),
];
const SETS_PRECISION_UNTRIMMED: Orders = [
    &Metric::new("rouge_1_sets_precision_untrimmed", "ROUGE-1 sets precision untrimmed"),
    &Metric::new("rouge_2_sets_precision_untrimmed", "ROUGE-2 sets precision untrimmed"),
    &Metric::new("rouge_l_sets_precision_untrimmed", "ROUGE-L sets precision untrimmed"),
];
/// Lists every metric, in the order of a mark's scores.
const METRICS: &[&Metric] = [
    [ROUGE_1, ROUGE_2, ROUGE_L],
    SETS,
    SETS_PRECISION,
    UNTRIMMED,
    SETS_UNTRIMMED,
    SETS_PRECISION_UNTRIMMED,
]
.as_flattened();
const MAIN: &[&Metric] = &[ROUGE_1, ROUGE_2, ROUGE_L, UNTRIMMED[0]];

/// The control holds each description against the references of this many other samples.
const OTHERS: usize = 4;

pub static SCORING: DescribeScoring = DescribeScoring;

/// Scores the task `describe`.
pub struct DescribeScoring;

/// Holds one description with its scores.
pub struct DescriptionMark {
    text: String,
    /// The score on each of [`METRICS`].
    scores: Vec<f64>,
}

impl Scoring for DescribeScoring {
    const DESCRIPTOR: Descriptor = Descriptor {
        compared: &[ROUGE_1, ROUGE_L],
        published: &[ROUGE_1, UNTRIMMED[0], SETS[0], SETS_PRECISION[0]],
        tables: &[
            MetricTable::new("ROUGE F-measure, as rouge-score computes it", MAIN),
            MetricTable::new("The same, untrimmed", &UNTRIMMED),
            MetricTable::new(
                "ROUGE as the rouge package computes it",
                &[SETS[0], SETS[1], SETS[2], SETS_UNTRIMMED[0]],
            ),
            MetricTable::new("Its precision, which some papers report", &SETS_PRECISION),
        ],
        radar: &[ROUGE_1, ROUGE_L, ROUGE_2],
        legend: "its ROUGE-1, rounded down",
        credit_label: "ROUGE-1",
        ..Descriptor::new(
            "Description",
            "What would its CVE entry say?",
            MAIN,
            Control::new(
                "null:shuffled",
                "its descriptions of other functions",
                "scores the model's descriptions against those of unrelated functions",
            ),
        )
    };

    type Mark = DescriptionMark;

    fn mark(case: &Case, answer: &Answer) -> Option<DescriptionMark> {
        let reference = case.sample.description.as_deref()?;
        let trimmed = answer.description.as_deref()?;
        let mut scores = rouge_scores(reference, trimmed);
        match answer.text.as_deref().and_then(read::without_reasoning).map(str::trim) {
            Some(untrimmed) if untrimmed != trimmed => {
                scores.extend(rouge_scores(reference, untrimmed));
            }
            _ => scores.extend_from_within(..),
        }
        Some(DescriptionMark { text: trimmed.to_owned(), scores })
    }

    fn mark_missing(_: &Case, _: Missing) -> DescriptionMark {
        DescriptionMark { text: String::new(), scores: vec![0.0; METRICS.len()] }
    }

    fn sums(view: &MarkView<'_, DescriptionMark>) -> GroupSums {
        add_scores(METRICS.len(), view.by_group().map(|(group, mark)| (group, &mark.scores[..])))
    }

    /// CVE entries share so many stock phrases that a description of another flaw scores well too.
    fn control_sums(view: &MarkView<'_, DescriptionMark>) -> GroupSums {
        let cases = view.cases;
        let marked: Vec<_> = view.by_slot().collect();
        let against_others = |(position, &(slot, mark)): (usize, &(usize, &DescriptionMark))| {
            let overlaps: Vec<_> = (1..=OTHERS)
                .map(|step| marked[(position + step * marked.len() / (OTHERS + 1)) % marked.len()])
                .filter(|&(other, _)| cases.group(other) != cases.group(slot))
                .filter_map(|(other, _)| cases.case(other).sample.description.as_deref())
                .map(|reference| rouge::by_counts(reference, &mark.text))
                .collect();
            if overlaps.is_empty() {
                return None;
            }
            let means: [f64; 3] = std::array::from_fn(|order| {
                overlaps.iter().map(|overlap| overlap[order].f).sum::<f64>() / overlaps.len() as f64
            });
            Some((cases.group(slot), means))
        };
        let scores: Vec<_> = marked.par_iter().enumerate().filter_map(against_others).collect();
        add_scores(3, scores.iter().map(|(group, scores)| (*group, &scores[..])))
    }

    fn grade(mark: &DescriptionMark) -> Grade<'_> {
        Grade { credit: mark.scores.first().copied(), ..Grade::default() }
    }

    fn show_answer(mark: &DescriptionMark) -> ShownAnswer {
        ShownAnswer { words: "describes it".to_owned(), ..ShownAnswer::of(Self::grade(mark)) }
    }
}

/// Scores one output on the first half of [`METRICS`].
fn rouge_scores(reference: &str, output: &str) -> Vec<f64> {
    let (counts, sets) = (rouge::by_counts(reference, output), rouge::by_sets(reference, output));
    let f_measures = counts.iter().chain(&sets).map(|overlap| overlap.f);
    f_measures.chain(sets.iter().map(|overlap| overlap.precision)).collect()
}

/// The first column counts the samples. The others sum their scores on the first `count` metrics.
fn add_scores<'a>(count: usize, samples: impl Iterator<Item = (u32, &'a [f64])>) -> GroupSums {
    let mut sums = GroupSums::new(1 + count, metrics);
    for (group, scores) in samples {
        sums.add(0, group, 1.0);
        for (column, &score) in (1..).zip(scores) {
            sums.add(column, group, score);
        }
    }
    sums
}

fn metrics(totals: &Totals<'_>) -> Vec<MetricValue> {
    let samples = Count::new(totals.sums[0], "samples");
    let sums = METRICS.iter().zip(&totals.sums[1..]);
    sums.map(|(metric, &sum)| MetricValue::share(metric, sum, samples)).collect()
}
