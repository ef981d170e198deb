//! What the numbers in a column of scores mean.

use std::f64::consts::LN_2;
use std::ops::RangeInclusive;

use flawlab_core::Task;
use serde_json::Value;

use super::cell_answer::CellAnswer;
use super::column::{Column, MatchedRow};
use super::error::AnswerFileError;
use crate::models::external::{ExternalAnswer, Field, InvalidCell, value};

/// How scores stand to the verdicts in the same rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScoreRelation {
    /// The verdicts are the scores, flagged from 0.5.
    Agrees,
    /// They are the scores, flagged from some other threshold.
    OtherThreshold,
    /// No score is below 0.5, though some verdicts are "safe".
    Confidence,
    /// Every "safe" has a higher score than every "vulnerable".
    Reversed,
    /// No threshold gives the verdicts.
    Disagrees,
}

impl ScoreRelation {
    pub fn of(verdicts: &Column<'_>, scores: &Column<'_>) -> Self {
        let safe = scores_beside(false, verdicts, scores);
        let flagged = scores_beside(true, verdicts, scores);
        let range = |scores: &[f64]| {
            let widen = |(low, high): (f64, f64), &score: &f64| (low.min(score), high.max(score));
            scores.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
        };
        let ((safe_low, safe_high), (flagged_low, flagged_high)) = (range(&safe), range(&flagged));
        let is_sure = safe_low.min(flagged_low) >= 0.5 && safe_high.max(flagged_high) <= 1.0;
        let has_threshold = safe_high < flagged_low;
        let names_classes = verdicts.cells().all(value::is_class_name);
        let holds_single_numbers = scores.cells().all(|cell| value::class_scores(cell).is_none());
        let may_be_confidence = is_sure && holds_single_numbers;
        if safe_high <= 0.5 && flagged_low >= 0.5 {
            Self::Agrees
        } else if may_be_confidence && (!has_threshold || flagged.is_empty() || names_classes) {
            Self::Confidence
        } else if has_threshold {
            Self::OtherThreshold
        } else if flagged_high < safe_low && safe.len().min(flagged.len()) > 1 {
            Self::Reversed
        } else {
            Self::Disagrees
        }
    }
}

/// The scores of the rows that have this verdict.
fn scores_beside(verdict: bool, verdicts: &Column<'_>, scores: &Column<'_>) -> Vec<f64> {
    let rows = verdicts.answers().iter().zip(scores.scores());
    let rows = rows.filter(|(answer, _)| **answer == CellAnswer::Verdict(verdict));
    rows.filter_map(|(_, score)| score).collect()
}

/// Whether a column that is named as a score is not the model's: the CVSS score or the label of the
/// data, or a mark for whether `verdicts` were right.
pub fn is_not_the_models(scores: &Column<'_>, verdicts: Option<&Column<'_>>) -> bool {
    if copies_cvss(scores) {
        return true;
    }
    let Some(verdicts) = verdicts else { return false };
    let relation = ScoreRelation::of(verdicts, scores);
    if matches!(relation, ScoreRelation::Agrees | ScoreRelation::OtherThreshold) {
        return false;
    }
    if scores.scores().flatten().all(|score| score == 0.0 || score == 1.0) {
        return scores.against_truth().is_exact() || marks_right_verdicts(scores, verdicts);
    }
    // Big-Vul's `Score` stays in a copy that was made for the predictions.
    scores.name == "score"
        && !scores.holds_probabilities()
        && scores.rows.iter().any(|matched| matched.row.cells.contains_key("cve_id"))
}

fn copies_cvss(scores: &Column<'_>) -> bool {
    let rows = scores.rows.iter().zip(scores.scores());
    let mut both = rows.filter_map(|(matched, score)| matched.sample?.cvss.zip(score)).peekable();
    both.peek().is_some() && both.all(|(cvss, score)| cvss == score)
}

/// Whether the score is 1 in just those rows whose verdict is right.
fn marks_right_verdicts(scores: &Column<'_>, verdicts: &Column<'_>) -> bool {
    let rows = scores.scores().zip(verdicts.answers()).zip(scores.rows);
    let mut marks = rows.filter_map(|((score, verdict), matched)| {
        let is_right = *verdict == CellAnswer::Verdict(matched.sample?.label?);
        Some((score?, is_right))
    });
    marks.all(|(score, is_right)| (score == 1.0) == is_right)
}

/// The field that `scores` hold, beside the verdicts that will be scored.
pub fn field_of(
    scores: &Column<'_>,
    verdicts: Option<&Column<'_>>,
) -> Result<Field, AnswerFileError> {
    let (column, named) = (scores.name.to_owned(), scores.field());
    let Some(verdicts) = verdicts else {
        return match named {
            Field::Confidence => Err(AnswerFileError::ConfidenceWithoutVerdict { column }),
            field => Ok(field),
        };
    };
    let has_low_score = scores.scores().flatten().any(|score| score < 0.5);
    match (named, ScoreRelation::of(verdicts, scores)) {
        (Field::Confidence, ScoreRelation::Agrees) if has_low_score => Ok(Field::Score),
        (Field::Score, ScoreRelation::Confidence) => {
            let has_flag = verdicts.answers().contains(&CellAnswer::Verdict(true));
            if has_flag || verdicts.cells().all(value::is_class_name) {
                Ok(Field::Confidence)
            } else {
                Err(AnswerFileError::HighScoresWithoutFlags { column })
            }
        }
        (Field::Score, ScoreRelation::Reversed) => {
            Err(AnswerFileError::ReversedScores { column, verdicts: verdicts.name.to_owned() })
        }
        (Field::Score, ScoreRelation::Disagrees) if is_unrelated(verdicts, scores) => {
            if has_range_of_confidence(scores) {
                Ok(Field::Confidence)
            } else {
                Err(AnswerFileError::UnrelatedScores { column, verdicts: verdicts.name.to_owned() })
            }
        }
        (field, _) => Ok(field),
    }
}

/// A confidence is at least one half: as it stands, in percent, or as its logarithm.
fn has_range_of_confidence(scores: &Column<'_>) -> bool {
    let all = Vec::from_iter(scores.scores().flatten());
    let is_mostly_in = |range: RangeInclusive<f64>| {
        all.iter().filter(|score| range.contains(score)).count() * 10 >= all.len() * 9
    };
    is_mostly_in(0.5..=1.0) || is_mostly_in(50.0..=100.0) || is_mostly_in(-LN_2..=0.0)
}

/// Whether the scores fail to rank a model's own flags above its other verdicts.
fn is_unrelated(verdicts: &Column<'_>, scores: &Column<'_>) -> bool {
    const FEWEST_OF_A_CLASS: usize = 4;
    const LEAST_AUC: f64 = 0.75;
    let mut safe = scores_beside(false, verdicts, scores);
    let flagged = scores_beside(true, verdicts, scores);
    safe.sort_by(f64::total_cmp);
    // A win counts twice, so that a tie can count once.
    let wins: usize = flagged
        .iter()
        .map(|high| {
            safe.partition_point(|low| low < high) + safe.partition_point(|low| low <= high)
        })
        .sum();
    safe.len().min(flagged.len()) >= FEWEST_OF_A_CLASS
        && (wins as f64) < LEAST_AUC * (2 * safe.len() * flagged.len()) as f64
}

/// Gives each answer the score that the logit in `column` of its row stands for.
pub fn add_logits(
    answers: &mut [ExternalAnswer],
    rows: &[MatchedRow<'_>],
    column: &str,
) -> Result<(), AnswerFileError> {
    let scores = parse_numbers(rows, column, Field::Logit, value::from_logits)?;
    for (answer, score) in answers.iter_mut().zip(scores) {
        answer.given.score = score;
    }
    Ok(())
}

/// Gives each answer a score, from its verdict and the confidence in `column` of its row.
pub fn add_confidences(
    answers: &mut [ExternalAnswer],
    rows: &[MatchedRow<'_>],
    column: &str,
) -> Result<(), AnswerFileError> {
    let mut confidences = parse_numbers(rows, column, Field::Confidence, value::number)?;
    let are_logarithms = confidences.iter().flatten().all(|number| *number <= 0.0);
    if are_logarithms {
        confidences.iter_mut().flatten().for_each(|number| *number = number.exp());
    }
    let are_probabilities = confidences.iter().flatten().all(|number| (0.5..=1.0).contains(number));
    let highest = confidences.iter().flatten().copied().fold(1.0, f64::max);
    // On any other scale, no confidence becomes 0.5 and the highest becomes certainty.
    let as_probability = |confidence: f64| {
        if are_probabilities { confidence } else { 0.5 + confidence.max(0.0) / highest / 2.0 }
    };
    for (answer, confidence) in answers.iter_mut().zip(confidences) {
        let both = answer.answer(Task::Detect, "").label.zip(confidence);
        answer.given.score =
            both.map(|(label, confidence)| value::toward(label, as_probability(confidence)));
    }
    Ok(())
}

/// The number in `column` of each row that has one.
fn parse_numbers(
    rows: &[MatchedRow<'_>],
    column: &str,
    field: Field,
    parse: fn(&Value) -> Option<f64>,
) -> Result<Vec<Option<f64>>, AnswerFileError> {
    let number = |MatchedRow { row, .. }: &MatchedRow<'_>| {
        let Some(cell) = row.get(column).filter(|cell| !value::is_missing(cell)) else {
            return Ok(None);
        };
        let invalid = || AnswerFileError::InvalidNumber {
            place: row.place,
            source: InvalidCell { column: column.to_owned(), content: cell.to_string(), field },
        };
        parse(cell).map(Some).ok_or_else(invalid)
    };
    rows.iter().map(number).collect()
}

/// A score with no verdict beside it is flagged from 0.5, which suits only a probability.
pub fn check_probabilities(
    answers: &[ExternalAnswer],
    flags_by_score: bool,
    column: &str,
) -> Result<(), AnswerFileError> {
    let is_flagged_by_score = |answer: &&ExternalAnswer| {
        answer.is_for(Task::Detect)
            && (flags_by_score || (answer.given.label.is_none() && answer.given.text.is_none()))
    };
    let mut scores =
        answers.iter().filter(is_flagged_by_score).filter_map(|answer| answer.given.score);
    match scores.find(|score| !(0.0..=1.0).contains(score)) {
        Some(score) => Err(AnswerFileError::NotAProbability { column: column.to_owned(), score }),
        None => Ok(()),
    }
}
