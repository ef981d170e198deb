//! What the numbers in a column of scores mean.

use std::f64::consts::LN_2;
use std::ops::RangeInclusive;

use flawlab_core::Task;

use super::column::{Column, Matched, Reading};
use super::map::{Pair, choose_from};
use crate::models::external::{External, Field, value};

/// How scores stand to the verdicts in the same rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// The verdicts are the scores, flagged from 0.5.
    Agrees,
    /// They are the scores, flagged from some other threshold.
    OtherThreshold,
    /// No score is below 0.5, though some verdicts are "safe".
    Confidence,
    /// Every "safe" has a higher score than every "vulnerable".
    Reversed,
    Disagrees,
}

impl Relation {
    pub fn of(verdicts: &Column<'_>, scores: &Column<'_>) -> Self {
        let (mut safe, mut flagged) = (Vec::new(), Vec::new());
        for (reading, score) in verdicts.readings().iter().zip(scores.scores()) {
            if let (Reading::Says(verdict), Some(score)) = (reading, score) {
                if verdict == "true" { &mut flagged } else { &mut safe }.push(score);
            }
        }
        let range = |scores: &[f64]| {
            let widen = |(low, high): (f64, f64), &score: &f64| (low.min(score), high.max(score));
            scores.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
        };
        let ((safe_low, safe_high), (flagged_low, flagged_high)) = (range(&safe), range(&flagged));
        let is_sure = safe_low.min(flagged_low) >= 0.5 && safe_high.max(flagged_high) <= 1.0;
        let has_threshold = safe_high < flagged_low;
        let names_classes = verdicts.cells().all(value::is_class_name);
        if safe_high <= 0.5 && flagged_low >= 0.5 {
            Self::Agrees
        } else if is_sure
            && scores.cells().all(|cell| value::class_scores(cell).is_none())
            && (!has_threshold || flagged.is_empty() || names_classes)
        {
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

/// Whether a column that is named as a score is not the model's: the CVSS score or the label of the
/// data, or a mark for whether `verdicts` were right.
pub fn is_not_the_models(scores: &Column<'_>, verdicts: Option<&Column<'_>>) -> bool {
    let rows = || {
        scores
            .rows
            .iter()
            .zip(scores.scores())
            .filter_map(|(matched, score)| matched.sample.zip(score))
    };
    let mut with_cvss = rows().filter_map(|(sample, score)| Some((sample.cvss?, score))).peekable();
    if with_cvss.peek().is_some() && with_cvss.all(|(cvss, score)| cvss == score) {
        return true;
    }
    let Some(verdicts) = verdicts else { return false };
    let marks = scores.scores().zip(verdicts.readings()).zip(scores.rows);
    let mut marks = marks.filter_map(|((score, reading), matched)| {
        Some((score?, *reading == Reading::Says(matched.sample?.label?.to_string())))
    });
    let is_binary = scores.scores().flatten().all(|score| score == 0.0 || score == 1.0);
    match Relation::of(verdicts, scores) {
        Relation::Agrees | Relation::OtherThreshold => false,
        _ if is_binary => {
            scores.against_truth().is_exact()
                || marks.all(|(score, is_right)| (score == 1.0) == is_right)
        }
        // Big-Vul's `Score` stays in a copy that was made for the predictions.
        _ => {
            scores.name == "score"
                && !scores.holds_probabilities()
                && scores.rows.iter().any(|matched| matched.row.cells.contains_key("cve_id"))
        }
    }
}

/// The field that `scores` hold, beside the verdicts that will be scored.
pub fn field_of(scores: &Column<'_>, verdicts: Option<&Column<'_>>) -> Result<Field, String> {
    let (name, named) = (scores.name, scores.field());
    let Some(verdicts) = verdicts else {
        return match named {
            Field::Confidence => Err(format!(
                "`{name}` is a confidence, and no column says in which verdict. Name that column with --answer-map label=COLUMN, or give --answer-map score={name} if higher means more vulnerable"
            )),
            field => Ok(field),
        };
    };
    let both = || choose_from([Pair(Field::Confidence, name), Pair(Field::Score, name)]);
    let is_one_class = !verdicts.readings().contains(&Reading::Says("true".into()));
    let has_low_score = scores.scores().flatten().any(|score| score < 0.5);
    match (named, Relation::of(verdicts, scores)) {
        (Field::Confidence, Relation::Agrees) if has_low_score => Ok(Field::Score),
        (Field::Score, Relation::Confidence)
            if is_one_class && !verdicts.cells().all(value::is_class_name) =>
        {
            Err(format!(
                "`{name}` is never below 0.5, though every verdict is \"safe\". {}",
                both()
            ))
        }
        (Field::Score, Relation::Confidence) => Ok(Field::Confidence),
        (Field::Score, Relation::Reversed) => Err(format!(
            "`{name}` is higher for every \"safe\" in `{}` than for any \"vulnerable\", and a score must be higher for more vulnerable. {}, or leave it out with --answer-map score=",
            verdicts.name,
            both()
        )),
        (Field::Score, Relation::Disagrees) if is_unrelated(verdicts, scores) => {
            let all = Vec::from_iter(scores.scores().flatten());
            let is_mostly = |range: RangeInclusive<f64>| {
                all.iter().filter(|score| range.contains(score)).count() * 10 >= all.len() * 9
            };
            // A confidence is at least one half: as it stands, in percent, or as its logarithm.
            match is_mostly(0.5..=1.0) || is_mostly(50.0..=100.0) || is_mostly(-LN_2..=0.0) {
                true => Ok(Field::Confidence),
                false => Err(format!(
                    "`{name}` is about as high for a \"safe\" in `{}` as for a \"vulnerable\", and a score must be higher for more vulnerable. {}, or leave it out with --answer-map score=",
                    verdicts.name,
                    both()
                )),
            }
        }
        (field, _) => Ok(field),
    }
}

/// Whether the scores fail to rank a model's own flags above its other verdicts.
fn is_unrelated(verdicts: &Column<'_>, scores: &Column<'_>) -> bool {
    const FEWEST_OF_A_CLASS: usize = 4;
    const LEAST_AUC: f64 = 0.75;
    let [mut safe, flagged] = ["false", "true"].map(|verdict| {
        let rows = verdicts.readings().iter().zip(scores.scores());
        Vec::from_iter(rows.filter_map(|(reading, score)| {
            score.filter(|_| *reading == Reading::Says(verdict.into()))
        }))
    });
    safe.sort_by(f64::total_cmp);
    let wins: usize = flagged
        .iter()
        .map(|high| {
            safe.partition_point(|low| low < high) + safe.partition_point(|low| low <= high)
        })
        .sum();
    safe.len().min(flagged.len()) >= FEWEST_OF_A_CLASS
        && (wins as f64) < LEAST_AUC * (2 * safe.len() * flagged.len()) as f64
}

/// Turns the column of a logit or of a confidence into each answer's score.
pub fn convert(
    answers: &mut [External],
    rows: &[Matched<'_>],
    Pair(field, column): Pair<'_>,
) -> Result<(), String> {
    let read = if field == Field::Logit { value::from_logits } else { value::number };
    let mut numbers = Vec::new();
    for Matched { row, .. } in rows {
        let cell = row.get(column).filter(|cell| !value::is_missing(cell));
        let invalid =
            |cell| format!("{}: `{column}` is {:.60}, not a number", row.place, format!("{cell}"));
        numbers.push(cell.map(|cell| read(cell).ok_or_else(|| invalid(cell))).transpose()?);
    }
    if field == Field::Confidence && numbers.iter().flatten().all(|number| *number <= 0.0) {
        numbers.iter_mut().flatten().for_each(|logarithm| *logarithm = logarithm.exp());
    }
    let is_probability = numbers.iter().flatten().all(|number| (0.5..=1.0).contains(number));
    let highest = numbers.iter().flatten().copied().fold(1.0, f64::max);
    for (answer, number) in answers.iter_mut().zip(numbers) {
        answer.given.score = match field {
            Field::Logit => number,
            _ => number.zip(answer.answer(Task::Detect, "").label).map(|(sure, label)| {
                // On any other scale, no confidence is 0.5 and the highest is certainty.
                value::toward(
                    label,
                    if is_probability { sure } else { 0.5 + sure.max(0.0) / highest / 2.0 },
                )
            }),
        };
    }
    Ok(())
}

/// A score with no verdict beside it is flagged from 0.5, which only a probability can bear.
pub fn check_probabilities(
    answers: &[External],
    flags_by_score: bool,
    column: &str,
) -> Result<(), String> {
    let is_flagged_by_score = |answer: &&External| {
        answer.is_for(Task::Detect)
            && (flags_by_score || (answer.given.label.is_none() && answer.given.text.is_none()))
    };
    let mut scores =
        answers.iter().filter(is_flagged_by_score).filter_map(|answer| answer.given.score);
    match scores.find(|score| !(0.0..=1.0).contains(score)) {
        Some(score) => Err(format!(
            "`{column}` holds {score}, so it is no probability and cannot be flagged from 0.5. Give the score that flags with --threshold, or --answer-map logit={column} if it is a logit"
        )),
        None => Ok(()),
    }
}
