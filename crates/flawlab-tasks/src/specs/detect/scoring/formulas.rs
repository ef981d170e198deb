//! The sums of detection, and the formulas that compute its metrics from them.

use flawlab_run::Missing;

use super::mark::{DetectionMark, PairOutcome};
use crate::scoring::confusion::{Confusion, Nouns};
use crate::scoring::detection::{
    AUC, BOTH_CLEARED, BOTH_FLAGGED, MCC, NET, PAIR_CORRECT, PAIR_RANK, PAIR_RANK_ADDED,
    PAIR_RANK_BALANCED, PAIR_RANK_MATCHED, PAIR_RANK_REMOVED, PAIR_REVERSED, PR_AUC, SAME_ANSWER,
    SAME_ANSWER_INDEPENDENT, VD_S,
};
use crate::scoring::metric::FLAG_RATE;
use crate::scoring::{
    Count, Curve, Formula, GroupSums, MarkView, MetricValue, Point, Totals, ratio,
};

/// This column counts the samples that the model really flagged. The flags of the confusion matrix
/// include the safe samples that it left unanswered, since those count as wrong.
const FLAGS: usize = Confusion::COLUMNS;
/// From here, a column counts the pairs with each [`PairOutcome`].
const PAIRS: usize = FLAGS + 1;
const RANKED_RIGHT: usize = PAIRS + PairOutcome::COUNT;
/// Each stratum has two columns: its pairs, and those of them that are ranked right.
const FIX_ADDED: usize = RANKED_RIGHT + 1;
const FIX_REMOVED: usize = FIX_ADDED + 2;
const LENGTHS_MATCHED: usize = FIX_REMOVED + 2;
const COLUMNS: usize = LENGTHS_MATCHED + 2;

/// The lengths of two halves match if they differ by at most this share of the longer one.
const MATCHED_WITHIN: f64 = 0.05;
const SAMPLES: Nouns = Nouns {
    all: "samples",
    flagged: "flagged samples",
    positives: "vulnerable samples",
    negatives: "safe samples",
};

pub fn count(view: &MarkView<'_, DetectionMark>, formula: Formula) -> GroupSums {
    let mut sums = GroupSums::new(COLUMNS, formula);
    for (group, mark) in view.by_group() {
        let true_positive = f64::from(mark.vulnerable && mark.flagged);
        Confusion::from_margins(true_positive, mark.vulnerable.into(), mark.flagged.into(), 1.0)
            .add_to(&mut sums, group);
        sums.add(FLAGS, group, mark.is_real_flag().into());
    }
    let has_scores = has_scores(view);
    for [(flawed_slot, flawed), (fixed_slot, fixed)] in view.pairs() {
        let group = view.cases.group(flawed_slot);
        let credit = rank_credit(flawed, fixed, has_scores);
        sums.add(PAIRS + PairOutcome::of(flawed, fixed) as usize, group, 1.0);
        sums.add(RANKED_RIGHT, group, credit);

        let length = |slot| view.cases.case(slot).bytes;
        let Some((before, after)) = length(flawed_slot).zip(length(fixed_slot)) else { continue };
        let is_matched = before.abs_diff(after) as f64 <= MATCHED_WITHIN * before.max(after) as f64;
        for (stratum, is_member) in [
            (FIX_ADDED, after > before),
            (FIX_REMOVED, after < before),
            (LENGTHS_MATCHED, is_matched),
        ] {
            if is_member {
                sums.add(stratum, group, 1.0);
                sums.add(stratum + 1, group, credit);
            }
        }
    }
    sums
}

/// A pair earns 1 if its vulnerable half ranks above its fix, and a half for a tie.
fn rank_credit(flawed: &DetectionMark, fixed: &DetectionMark, has_scores: bool) -> f64 {
    if flawed.abstained || fixed.abstained {
        return 0.0;
    }
    let (flawed, fixed) = match flawed.score.zip(fixed.score) {
        Some(scores) if has_scores => scores,
        _ => (flawed.flagged.into(), fixed.flagged.into()),
    };
    if flawed == fixed { 0.5 } else { f64::from(flawed > fixed) }
}

/// Whether any score says more than the verdict beside it.
fn has_scores(view: &MarkView<'_, DetectionMark>) -> bool {
    view.by_slot().any(|(_, mark)| {
        mark.score.is_some_and(|score| score.is_finite() && score != f64::from(mark.flagged))
    })
}

/// The curve of the model's scores, which is empty if it gave none.
pub fn curve(view: &MarkView<'_, DetectionMark>) -> Curve {
    if !has_scores(view) {
        return Curve::default();
    }
    // An answer that lacks a score ranks as the least sure of those with its verdict. Leaving it out
    // would reward a model that scores only the easy samples.
    let scores_of = |flagged: bool| {
        let alike = view.by_slot().filter(move |(_, mark)| mark.flagged == flagged);
        alike.filter_map(|(_, mark)| mark.score).filter(|score| score.is_finite())
    };
    let least_sure_positive = scores_of(true).fold(f64::MAX, f64::min);
    let least_sure_negative = scores_of(false).fold(f64::MIN, f64::max);
    let keeps_all = view.cases.run.manifest.protocol.missing != Missing::Drop;
    let point = |(group, mark): (u32, &DetectionMark)| {
        let by_verdict = if mark.flagged { least_sure_positive } else { least_sure_negative };
        let score = mark.score.or(keeps_all.then_some(by_verdict))?;
        Some(Point { score, vulnerable: mark.vulnerable, group })
    };
    Curve::new(view.by_group().filter_map(point).collect())
}

/// Computes the metrics of a model.
pub fn metrics(&Totals { sums, areas }: &Totals<'_>) -> Vec<MetricValue> {
    let mut values = verdict_metrics(Confusion::from_sums(sums), sums[FLAGS]);
    let scored = Count::new(areas.vulnerable + areas.safe, "scores");
    let rarer_class = areas.vulnerable.min(areas.safe);
    for (metric, value) in [(AUC, areas.auc), (PR_AUC, areas.average_precision), (VD_S, areas.vd_s)]
    {
        values.push(MetricValue::new(metric, value, scored).supported_by(rarer_class).optional());
    }
    let outcomes = std::array::from_fn(|outcome| sums[PAIRS + outcome]);
    values.extend(pair_metrics(outcomes, sums[RANKED_RIGHT]));
    values.extend(stratum_metrics(sums, |stratum| sums[stratum + 1]));
    values
}

/// Computes what to expect of a detector that flags each sample with the same chance. It answers
/// every question, so a model's silence does not lower the bar.
pub fn metrics_by_chance(&Totals { sums, .. }: &Totals<'_>) -> Vec<MetricValue> {
    let (model, flags) = (Confusion::from_sums(sums), sums[FLAGS]);
    let p = ratio(flags, model.all()).unwrap_or(0.0);
    let pairs: f64 = sums[PAIRS..RANKED_RIGHT].iter().sum();
    let outcome_shares = [p * (1.0 - p), p * (1.0 - p), p * p, (1.0 - p) * (1.0 - p), 0.0];
    let vulnerable = model.positives();
    let expected = Confusion::from_margins(p * vulnerable, vulnerable, flags, model.all());
    let mut values = verdict_metrics(expected, flags);
    values.extend(pair_metrics(outcome_shares.map(|share| share * pairs), pairs / 2.0));
    values.extend(stratum_metrics(sums, |stratum| sums[stratum] / 2.0));
    values
}

fn verdict_metrics(matrix: Confusion, flags: f64) -> Vec<MetricValue> {
    let samples = Count::new(matrix.all(), SAMPLES.all);
    let rarer_class = matrix.positives().min(matrix.all() - matrix.positives());
    let mut values = matrix.metrics(&SAMPLES);
    values.push(MetricValue::share(FLAG_RATE, flags, samples));
    values.push(MetricValue::new(MCC, mcc(matrix), samples).supported_by(rarer_class));
    values
}

/// A constant prediction has no correlation with the truth, and a constant truth has none to find.
fn mcc(matrix: Confusion) -> Option<f64> {
    let (all, positives, flagged) = (matrix.all(), matrix.positives(), matrix.flagged());
    if positives <= 0.0 || positives >= all {
        return None;
    }
    let covariance = matrix.true_positives * matrix.true_negatives
        - matrix.false_positives * matrix.false_negatives;
    let spread = (positives * (all - positives) * flagged * (all - flagged)).sqrt();
    let mcc = ratio(covariance, spread).unwrap_or(0.0);
    // The expected counts of the control have no correlation but for rounding.
    Some(if mcc.abs() < 1e-12 { 0.0 } else { mcc })
}

fn pair_metrics(outcomes: [f64; PairOutcome::COUNT], ranked_right: f64) -> [MetricValue; 8] {
    let [correct, reversed, flagged, cleared, unanswered] = outcomes;
    let answered = correct + reversed + flagged + cleared;
    let by_chance =
        (correct + flagged) * (reversed + flagged) + (reversed + cleared) * (correct + cleared);
    let pairs = Count::new(answered + unanswered, "pairs");
    let share = |metric, part| MetricValue::share(metric, part, pairs).optional();
    [
        share(PAIR_CORRECT, correct),
        share(PAIR_REVERSED, reversed),
        share(BOTH_FLAGGED, flagged),
        share(BOTH_CLEARED, cleared),
        share(SAME_ANSWER, flagged + cleared),
        share(SAME_ANSWER_INDEPENDENT, ratio(by_chance, answered).unwrap_or(0.0)),
        share(NET, correct - reversed),
        share(PAIR_RANK, ranked_right),
    ]
}

/// `ranked_right` takes the first column of a stratum, and counts its pairs that are ranked right.
fn stratum_metrics(sums: &[f64], ranked_right: impl Fn(usize) -> f64) -> [MetricValue; 4] {
    let pairs = |n: f64| Count::new(n, "pairs");
    let rank = |metric, stratum: usize| {
        MetricValue::share(metric, ranked_right(stratum), pairs(sums[stratum])).optional()
    };
    let (added, removed) = (rank(PAIR_RANK_ADDED, FIX_ADDED), rank(PAIR_RANK_REMOVED, FIX_REMOVED));
    let mean = added.value.zip(removed.value).map(|(a, b)| a.midpoint(b));
    let balanced =
        MetricValue::new(PAIR_RANK_BALANCED, mean, pairs(sums[FIX_ADDED] + sums[FIX_REMOVED]))
            .supported_by(sums[FIX_ADDED].min(sums[FIX_REMOVED]));
    [balanced.optional(), added, removed, rank(PAIR_RANK_MATCHED, LENGTHS_MATCHED)]
}
