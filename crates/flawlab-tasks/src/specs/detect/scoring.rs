//! Scores detection, on single functions and on pairs of a function and its fix.

mod formulas;
mod mark;

use flawlab_core::{Answer, Outcome, VALIDATION};
use flawlab_run::{Case, Missing};

use self::mark::{DetectionMark, PairOutcome};
use crate::scoring::detection::{
    AUC, BOTH_CLEARED, BOTH_FLAGGED, DEFAULT_THRESHOLD, Detection, MCC, NET, OutcomesByClass,
    PAIR_CORRECT, PAIR_RANK, PAIR_RANKS, PAIR_REVERSED, PR_AUC, PairCounts, SAME_ANSWER,
    SAME_ANSWER_INDEPENDENT, VD_S,
};
use crate::scoring::metric::{ACCURACY, F1, FLAG_RATE, FPR, PRECISION, RECALL};
use crate::scoring::{
    Control, Descriptor, Grade, GroupSums, MarkView, MetricTable, Scoring, ShownAnswer, ratio,
};

pub static SCORING: DetectScoring = DetectScoring;

/// Scores the task `detect`.
pub struct DetectScoring;

impl Scoring for DetectScoring {
    const DESCRIPTOR: Descriptor = Descriptor {
        has_verdicts: true,
        headline: F1,
        compared: &[ACCURACY, F1, MCC, NET],
        share_right: Some(ACCURACY),
        published: &[F1, ACCURACY, PAIR_CORRECT, NET],
        tables: &[
            MetricTable::new("Verdicts", &[F1, PRECISION, RECALL, ACCURACY, MCC, FLAG_RATE]),
            MetricTable::new(
                "The paired test",
                &[NET, PAIR_CORRECT, PAIR_REVERSED, BOTH_FLAGGED, BOTH_CLEARED, PAIR_RANK],
            ),
            MetricTable::new("Pair rank, by what the fix did to the length", PAIR_RANKS),
            MetricTable::new(
                "Further metrics",
                &[SAME_ANSWER, SAME_ANSWER_INDEPENDENT, FPR, AUC, PR_AUC, VD_S],
            ),
        ],
        paired_leaderboard: &[NET, PAIR_CORRECT, F1, AUC, FLAG_RATE],
        counted_by: &[NET, ACCURACY],
        also_charted: Some(F1),
        radar: &[F1, PAIR_CORRECT, ACCURACY, PRECISION, RECALL],
        legend: "V vulnerable, S safe; dark if wrong",
        ..Descriptor::new(
            "Detection",
            "Is the function vulnerable?",
            &[MCC, F1, RECALL, AUC, FLAG_RATE],
            Control::at_same_rate(
                "as many flags at random",
                "ignores the code and flags at the model's own rate",
            ),
        )
    };

    type Mark = DetectionMark;

    fn mark(case: &Case, answer: &Answer) -> Option<DetectionMark> {
        Some(DetectionMark {
            vulnerable: case.sample.label?,
            flagged: answer.label.or(answer.score.map(|score| score >= DEFAULT_THRESHOLD))?,
            score: answer.score,
            abstained: false,
        })
    }

    fn mark_missing(case: &Case, missing: Missing) -> DetectionMark {
        let vulnerable = case.sample.label == Some(true);
        let abstained = missing == Missing::Abstain;
        let flagged = (abstained || missing == Missing::Wrong) && !vulnerable;
        let score = if flagged { f64::INFINITY } else { f64::NEG_INFINITY };
        DetectionMark { vulnerable, flagged, score: Some(score), abstained }
    }

    fn sums(view: &MarkView<'_, DetectionMark>) -> GroupSums {
        formulas::count(view, formulas::metrics).with_curve(formulas::curve(view))
    }

    fn control_sums(view: &MarkView<'_, DetectionMark>) -> GroupSums {
        formulas::count(view, formulas::metrics_by_chance)
    }

    fn grade(mark: &DetectionMark) -> Grade<'_> {
        let class = if mark.flagged { "vulnerable" } else { "safe" };
        Grade { is_right: Some(mark.flagged == mark.vulnerable), class: Some(class), credit: None }
    }

    fn show_answer(mark: &DetectionMark) -> ShownAnswer {
        ShownAnswer::by_initial(Self::grade(mark))
    }

    fn detection(
        view: &MarkView<'_, DetectionMark>,
        answers: &[Option<&Answer>],
        outcomes: &[Option<Outcome>],
    ) -> Option<Detection> {
        let sample = |slot: usize| &view.cases.case(slot).sample;
        let mut by_class = OutcomesByClass::default();
        for (slot, outcome) in outcomes.iter().enumerate() {
            let Some((outcome, is_vulnerable)) = outcome.zip(sample(slot).label) else { continue };
            let counts = if is_vulnerable { &mut by_class.vulnerable } else { &mut by_class.safe };
            *counts.entry(outcome).or_default() += 1;
        }
        let vulnerable = view.by_slot().filter(|(_, mark)| mark.vulnerable).count();
        let validation = view.filter(|slot| sample(slot).split.as_deref() == Some(VALIDATION));
        Some(Detection {
            prevalence: ratio(vulnerable as f64, view.count() as f64),
            outcomes_by_class: by_class,
            pairs: (!view.cases.pairs.is_empty()).then(|| pair_counts(view, answers)),
            validation_threshold: formulas::curve(&validation).best_threshold(),
        })
    }
}

fn pair_counts(view: &MarkView<'_, DetectionMark>, answers: &[Option<&Answer>]) -> PairCounts {
    // Both of these are hashes: of the normalised code, and of the part of it that the model saw.
    let whole = |slot: usize| &view.cases.case(slot).normalized;
    let seen =
        |slot: usize| answers[slot].and_then(|answer| answer.seen.as_ref()).unwrap_or(whole(slot));
    let mut counts = PairCounts::default();
    for [(flawed_slot, flawed), (fixed_slot, fixed)] in view.pairs() {
        counts.n += 1;
        match PairOutcome::of(flawed, fixed) {
            PairOutcome::Correct => counts.correct += 1,
            PairOutcome::Reversed => counts.reversed += 1,
            PairOutcome::BothFlagged => counts.both_flagged += 1,
            PairOutcome::BothCleared => counts.both_cleared += 1,
            PairOutcome::Unanswered => counts.unanswered += 1,
        }
        if whole(flawed_slot) == whole(fixed_slot) {
            counts.identical += 1;
        } else if seen(flawed_slot) == seen(fixed_slot) {
            counts.identical += 1;
            counts.identical_after_truncation += 1;
        }
    }
    counts
}
