//! Scores location by the lines that were flagged and by the lines that were ranked.

use flawlab_core::Answer;
use flawlab_lang::Aligned;
use flawlab_run::{Case, Missing};

use crate::scoring::confusion::{Confusion, Nouns};
use crate::scoring::metric::{ACCURACY, F1, FLAG_RATE, FPR, PRECISION, RECALL};
use crate::scoring::{
    Control, Count, Descriptor, Grade, GroupSums, MarkView, Metric, MetricTable, MetricValue,
    Scoring, ShownAnswer, Totals, ratio,
};

const TOP_K: &[&Metric] = &[
    &Metric::new("top_1", "Top-1"),
    &Metric::new("top_2", "Top-2"),
    &Metric::new("top_3", "Top-3"),
    &Metric::new("top_4", "Top-4"),
    &Metric::new("top_5", "Top-5"),
    &Metric::new("top_6", "Top-6"),
    &Metric::new("top_7", "Top-7"),
    &Metric::new("top_8", "Top-8"),
    &Metric::new("top_9", "Top-9"),
    &Metric::new("top_10", "Top-10")
        .means("The share of functions with a flawed line among the first ten named."),
    &Metric::new("top_11", "Top-11"),
    &Metric::new("top_12", "Top-12"),
    &Metric::new("top_13", "Top-13"),
    &Metric::new("top_14", "Top-14"),
    &Metric::new("top_15", "Top-15"),
    &Metric::new("top_16", "Top-16"),
    &Metric::new("top_17", "Top-17"),
    &Metric::new("top_18", "Top-18"),
    &Metric::new("top_19", "Top-19"),
    &Metric::new("top_20", "Top-20"),
];
const IFA: &Metric = &Metric::new("ifa", "IFA")
    .unbounded()
    .means("The clean lines that come before the first flawed one. Fewer is better.")
    .lower_is_better();
const EFFORT_AT_20_RECALL: &Metric = &Metric::new("effort_at_20_recall", "Effort@20%Recall")
    .means("The share of lines to read to find a fifth of the flawed ones.")
    .lower_is_better();
const RECALL_AT_1_LOC: &Metric = &Metric::new("recall_at_1_loc", "Recall@1%LOC")
    .means("The share of flawed lines found by reading 1% of all lines.");

const fn top(k: usize) -> &'static Metric {
    TOP_K[k - 1]
}

const LINES: Nouns = Nouns {
    all: "lines",
    flagged: "flagged lines",
    positives: "flawed lines",
    negatives: "clean lines",
};

/// In the pooled reading order, lines ranked below this count as not ranked.
const DEPTH: usize = 200;

// The columns of the sums, after those of the confusion matrix.
const FUNCTIONS: usize = Confusion::COLUMNS;
/// For each k, a column counts the functions whose first flawed line has rank k.
const FIRST_FLAW_AT: usize = FUNCTIONS + 1;
/// This column counts the clean lines that come before the first flawed one.
const INITIAL_FALSE_ALARMS: usize = FIRST_FLAW_AT + TOP_K.len();
/// For each rank, a column counts the functions whose ranking ends there.
const ENDS_AT: usize = INITIAL_FALSE_ALARMS + 1;
/// For each rank, a column counts the flawed lines that have it.
const FLAWED_AT: usize = ENDS_AT + DEPTH;

pub static SCORING: LocateScoring = LocateScoring;

/// Scores the task `locate`.
pub struct LocateScoring;

/// Counts one function's lines, among those that normalising left.
pub struct LinesMark {
    all: usize,
    flawed: usize,
    flagged: usize,
    true_positives: usize,
    ranked: usize,
    /// The zero-based ranks of the flawed lines that were ranked.
    flawed_ranks: Vec<usize>,
}

impl LinesMark {
    fn new(case: &Case, flagged: &[u32], ranking: &[u32]) -> Self {
        let named = flaws_among(case, flagged);
        // Added lines cannot be told from each other, so those that are ranked are not counted again.
        let is_added = |line: &&u32| **line == Aligned::ADDED;
        let ranks_added = ranking.contains(&Aligned::ADDED);
        let unranked = flagged.iter().filter(|line| !(ranks_added && is_added(line)));
        let ranked = flaws_among(case, ranking.iter().chain(unranked));
        let added = |lines: &[u32]| lines.iter().filter(is_added).count();
        Self {
            all: case.line_map.len() + added(flagged).max(added(ranking)),
            flawed: flaws_among(case, &case.sample.lines).len(),
            flagged: named.len(),
            true_positives: named.iter().filter(|&&is_flawed| is_flawed).count(),
            ranked: ranked.len(),
            flawed_ranks: (0..ranked.len()).filter(|&rank| ranked[rank]).collect(),
        }
    }

    fn matrix(&self, true_positives: f64) -> Confusion {
        let (flawed, flagged) = (self.flawed as f64, self.flagged as f64);
        Confusion::from_margins(true_positives, flawed, flagged, self.all as f64)
    }

    /// How many clean lines to expect before the first flawed one, for a reader who goes on at
    /// random after `read` clean ones.
    fn false_alarms_after(&self, read: usize) -> f64 {
        read as f64 + (self.all - self.flawed - read) as f64 / (self.flawed + 1) as f64
    }

    fn starts_with_a_flaw(&self) -> bool {
        self.flawed_ranks.first() == Some(&0)
    }
}

/// Says whether each of `lines` is flawed, leaving out repeated lines and those that are not scored.
/// A line that a transformation added is a clean one.
fn flaws_among<'a>(case: &Case, lines: impl IntoIterator<Item = &'a u32>) -> Vec<bool> {
    let mut is_seen = vec![false; case.line_map.len()];
    let mut flaws = Vec::new();
    for line in lines {
        if *line == Aligned::ADDED {
            flaws.push(false);
        } else if let Ok(position) = case.line_map.binary_search(line)
            && !is_seen[position]
        {
            is_seen[position] = true;
            flaws.push(case.sample.lines.binary_search(line).is_ok());
        }
    }
    flaws
}

impl Scoring for LocateScoring {
    const DESCRIPTOR: Descriptor = Descriptor {
        compared: &[F1, top(1), top(10)],
        share_right: Some(top(1)),
        published: &[F1, ACCURACY, top(10)],
        also_in_verdict: &[top(10)],
        tables: &[
            MetricTable::new("Lines flagged", &[F1, PRECISION, RECALL, ACCURACY, FPR]),
            MetricTable::new("Lines ranked", &[top(1), top(3), top(5), top(10), top(20), IFA]),
            MetricTable::new("Effort", &[EFFORT_AT_20_RECALL, RECALL_AT_1_LOC]),
        ],
        counted_by: &[top(1)],
        also_charted: Some(top(10)),
        radar: &[F1, top(10), top(1), PRECISION, RECALL],
        top_k: TOP_K,
        legend: "✓ if the first line named is flawed",
        credit_label: "F1 over lines",
        ..Descriptor::new(
            "Location",
            "Which lines hold the flaw?",
            &[F1, top(1), top(10), IFA, FLAG_RATE],
            Control::at_same_rate(
                "as many lines at random",
                "names as many lines as the model does, at random",
            ),
        )
    };

    type Mark = LinesMark;

    fn mark(case: &Case, answer: &Answer) -> Option<LinesMark> {
        let ranking = answer.ranking.as_deref().unwrap_or_default();
        Some(LinesMark::new(case, answer.lines.as_deref()?, ranking))
    }

    fn mark_missing(case: &Case, _: Missing) -> LinesMark {
        LinesMark::new(case, &[], &[])
    }

    fn sums(view: &MarkView<'_, LinesMark>) -> GroupSums {
        let mut sums = GroupSums::new(FLAWED_AT + DEPTH, metrics);
        for (group, lines) in view.by_group() {
            lines.matrix(lines.true_positives as f64).add_to(&mut sums, group);
            sums.add(FUNCTIONS, group, 1.0);
            let first_flaw = lines.flawed_ranks.first().copied();
            if let Some(rank) = first_flaw.filter(|&rank| rank < TOP_K.len()) {
                sums.add(FIRST_FLAW_AT + rank, group, 1.0);
            }
            let false_alarms = match first_flaw {
                Some(rank) => rank as f64,
                None => lines.false_alarms_after(lines.ranked),
            };
            sums.add(INITIAL_FALSE_ALARMS, group, false_alarms);
            if let Some(last) = lines.ranked.min(DEPTH).checked_sub(1) {
                sums.add(ENDS_AT + last, group, 1.0);
            }
            for rank in lines.flawed_ranks.iter().filter(|&&rank| rank < DEPTH) {
                sums.add(FLAWED_AT + rank, group, 1.0);
            }
        }
        sums
    }

    fn control_sums(view: &MarkView<'_, LinesMark>) -> GroupSums {
        let mut sums = GroupSums::new(ENDS_AT, metrics_by_function);
        for (group, lines) in view.by_group() {
            let true_positives = ratio((lines.flagged * lines.flawed) as f64, lines.all as f64);
            lines.matrix(true_positives.unwrap_or(0.0)).add_to(&mut sums, group);
            sums.add(FUNCTIONS, group, 1.0);
            sums.add(INITIAL_FALSE_ALARMS, group, lines.false_alarms_after(0));
            let mut all_clean_so_far = 1.0;
            for rank in 0..lines.ranked.min(TOP_K.len()) {
                let flawed_share = (lines.flawed as f64 / (lines.all - rank) as f64).min(1.0);
                let first_flaw_here = all_clean_so_far * flawed_share;
                sums.add(FIRST_FLAW_AT + rank, group, first_flaw_here);
                all_clean_so_far -= first_flaw_here;
            }
        }
        sums
    }

    fn grade(mark: &LinesMark) -> Grade<'_> {
        let credit = mark.matrix(mark.true_positives as f64).f1();
        Grade { is_right: Some(mark.starts_with_a_flaw()), credit, class: None }
    }

    fn show_answer(mark: &LinesMark) -> ShownAnswer {
        if mark.starts_with_a_flaw() {
            ShownAnswer::new("✓", "hits a flaw with its first line")
        } else {
            ShownAnswer::new("✗", "misses with its first line")
        }
    }
}

/// Computes the metrics that need no reading order across functions.
fn metrics_by_function(Totals { sums, .. }: &Totals<'_>) -> Vec<MetricValue> {
    let functions = Count::new(sums[FUNCTIONS], "functions");
    let matrix = Confusion::from_sums(sums);
    let mut values = matrix.metrics(&LINES);
    values.push(MetricValue::share(FLAG_RATE, matrix.flagged(), Count::new(matrix.all(), "lines")));
    let mut found = 0.0;
    for (metric, first_flaws) in TOP_K.iter().zip(&sums[FIRST_FLAW_AT..]) {
        found += first_flaws;
        values.push(MetricValue::share(metric, found, functions));
    }
    let bounds = ratio(matrix.negatives(), functions.n).map(|clean_lines| (0.0, clean_lines));
    values.push(MetricValue::share(IFA, sums[INITIAL_FALSE_ALARMS], functions).within(bounds));
    values
}

fn metrics(totals: &Totals<'_>) -> Vec<MetricValue> {
    let matrix = Confusion::from_sums(totals.sums);
    let all = Count::new(matrix.all(), LINES.all);
    let flawed = Count::new(matrix.positives(), LINES.positives);

    // Every function's first line is read, then every function's second, and last all that is not
    // ranked.
    let ends = &totals.sums[ENDS_AT..FLAWED_AT];
    let mut still_ranked: f64 = ends.iter().sum();
    let (mut read, mut found) = (0.0, 0.0);
    let mut steps = Vec::new();
    for (ending, flawed_here) in ends.iter().zip(&totals.sums[FLAWED_AT..]) {
        if still_ranked <= 0.0 {
            break;
        }
        read += still_ranked;
        found += flawed_here;
        steps.push((read, found));
        still_ranked -= ending;
    }
    steps.push((all.n, flawed.n));

    let effort = interpolate(steps.iter().map(|&(read, found)| (found, read)), 0.2 * flawed.n);
    let recall = interpolate(steps.iter().copied(), 0.01 * all.n);
    let mut values = metrics_by_function(totals);
    values.push(MetricValue::share(EFFORT_AT_20_RECALL, effort, all));
    values.push(MetricValue::share(RECALL_AT_1_LOC, recall, flawed));
    values
}

/// The height at which a rising line from the origin through `points` first reaches `x`.
fn interpolate(points: impl Iterator<Item = (f64, f64)>, x: f64) -> f64 {
    let (mut from_x, mut from_y) = (0.0, 0.0);
    for (to_x, to_y) in points {
        if to_x >= x {
            return from_y + (to_y - from_y) * ratio(x - from_x, to_x - from_x).unwrap_or(0.0);
        }
        (from_x, from_y) = (to_x, to_y);
    }
    from_y
}
