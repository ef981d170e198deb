//! Why an answer file or `--answer-map` is refused. Where a flag would help, the message gives it.

use flawlab_core::Task;
use flawlab_data::Place;

use super::mapping::Mapping;
use crate::models::external::{Field, InvalidCell};

/// Why `--answer-map` is refused, whatever the file holds.
#[derive(Debug, thiserror::Error)]
pub enum AnswerMapError {
    #[error(
        "--answer-map takes {}; not `{name}`",
        Vec::from_iter(Field::all().map(Field::name)).join(", ")
    )]
    UnknownField { name: String },
    #[error("--answer-map gives {name} twice")]
    RepeatedField { name: String },
    #[error("--answer-map takes {} or {}, not both", first.name(), second.name())]
    ExclusiveFields { first: Field, second: Field },
}

/// Why an answer file is refused. A file is refused wherever a guess could give a wrong score.
#[derive(Debug, thiserror::Error)]
pub enum AnswerFileError {
    #[error("it has more than {limit} columns; give each answer a row")]
    TooManyColumns { limit: usize },
    #[error("--answer-map names the column `{column}`, and the columns are {}", quoted(columns))]
    UnknownColumn { column: String, columns: Vec<String> },

    // These arise in matching rows with samples.
    #[error("no column holds ids")]
    NoIdColumn,
    #[error(
        "it has no `id`, and its {rows} rows are not one for each of the {samples} samples. \
         Name the column of ids with --answer-map id=COLUMN; the columns are {}",
        quoted(columns)
    )]
    WrongRowCount { rows: usize, samples: usize, columns: Vec<String> },
    #[error("`{column}` must hold whole numbers to be a position")]
    InvalidPositions { column: String },
    #[error(
        "its ids do not fit the data: {unmatched_rows} of {rows} in `{column}` name no sample{}, \
         and {unanswered} of the {samples} samples under test have no answer. \
         The data's ids are {}such as `{example_in_data}`. Check --data, --split and --paired. \
         --answer-map id=COLUMN takes a column's ids as they stand, \
         --answer-map position=COLUMN counts the samples from 0, \
         and --answer-map id= takes one row for each sample, in order",
        example_in_file.as_ref().map(|id| format!(", such as `{id:.40}`")).unwrap_or_default(),
        if *ids_are_row_numbers { "its row numbers from 1, " } else { "" }
    )]
    UnmatchedIds {
        column: String,
        rows: usize,
        unmatched_rows: usize,
        samples: usize,
        unanswered: usize,
        example_in_file: Option<String>,
        example_in_data: String,
        ids_are_row_numbers: bool,
    },
    #[error(
        "`{column}` may hold the data's ids, or only count the samples, \
         and nothing in the file tells which. {}",
        id_advice(choices)
    )]
    IdsOrPositions { column: String, choices: Vec<Mapping> },
    #[error(
        "{} both fit the data as ids, and name different samples. {}",
        quoted(columns),
        id_advice(choices)
    )]
    RivalIdColumns { columns: Vec<String>, choices: Vec<Mapping> },
    #[error(
        "`{column}` looks like the true label, but with the rows read as {matching} it often \
         differs from the data's. The rows may be those of other samples. If they are matched \
         rightly, name the prediction with --answer-map label=COLUMN; the columns are {}",
        quoted(columns)
    )]
    TrueLabelsDiffer { column: String, matching: String, columns: Vec<String> },

    // These arise in choosing the column of predictions.
    #[error(
        "it holds no answers to {task}. Name their column with --answer-map {}=COLUMN \
         or --answer-map text=COLUMN; the columns are {}",
        Field::answering(*task).name(),
        quoted(columns)
    )]
    NoAnswers { task: Task, columns: Vec<String> },
    #[error(
        "{} could each be the prediction, and they differ. {}",
        quoted(choices.iter().map(|choice| &choice.column)),
        choose_from(choices)
    )]
    RivalPredictions { choices: Vec<Mapping> },
    #[error(
        "`{}` is nearly the data's truth, and `{}` contradicts it. {}",
        near_copy.column,
        rival.column,
        choose_from([near_copy, rival])
    )]
    ContradictedNearCopy { near_copy: Mapping, rival: Mapping },
    #[error("{}", truth_or_perfect(copy, rival))]
    TruthOrPerfect { copy: Mapping, rival: Mapping },
    /// As the last, where the rival is a score that could also be a confidence.
    #[error(
        "{}, and --answer-map label={},confidence={} takes the score as the confidence in that \
         label",
        truth_or_perfect(copy, rival),
        copy.column,
        rival.column
    )]
    TruthOrPerfectWithConfidence { copy: Mapping, rival: Mapping },
    #[error(
        "`{}` {} the data's truth for {task}, and no other column is plainly a prediction{}. \
         Name the prediction with --answer-map {}=COLUMN or --answer-map text=COLUMN; \
         --answer-map {truth} scores that column itself",
        truth.column,
        if *equals_truth { "equals" } else { "is named as" },
        if others.is_empty() { String::new() } else { format!(" (it may be {})", quoted(others)) },
        Field::answering(*task).name()
    )]
    OnlyTruth { task: Task, truth: Mapping, equals_truth: bool, others: Vec<String> },

    // These arise in telling what a column's numbers mean.
    #[error(
        "`{column}` seems to hold the numbers of classes, and nothing says which is which. \
         Write low, medium or high there; if they are CVSS scores, \
         give --answer-map severity={column}"
    )]
    NumberedRatings { column: String },
    #[error(
        "`{column}` is a confidence, and no column says in which verdict. Name that column with \
         --answer-map label=COLUMN, or give --answer-map score={column} if higher means more \
         vulnerable"
    )]
    ConfidenceWithoutVerdict { column: String },
    #[error(
        "`{column}` is never below 0.5, though every verdict is \"safe\". {}",
        confidence_or_score(column)
    )]
    HighScoresWithoutFlags { column: String },
    #[error(
        "`{column}` is higher for every \"safe\" in `{verdicts}` than for any \"vulnerable\", \
         and a score must be higher for more vulnerable. {}, \
         or leave it out with --answer-map score=",
        confidence_or_score(column)
    )]
    ReversedScores { column: String, verdicts: String },
    #[error(
        "`{column}` is about as high for a \"safe\" in `{verdicts}` as for a \"vulnerable\", \
         and a score must be higher for more vulnerable. {}, \
         or leave it out with --answer-map score=",
        confidence_or_score(column)
    )]
    UnrelatedScores { column: String, verdicts: String },
    #[error(
        "`{column}` holds {score}, so it is no probability and cannot be flagged from 0.5. \
         Give the score that flags with --threshold, or --answer-map logit={column} if it is a \
         logit"
    )]
    NotAProbability { column: String, score: f64 },

    // These arise in reading the rows.
    #[error("{place}: the answer has no `{column}`")]
    RowWithoutId { place: Place, column: String },
    #[error("{place}: {source}. If that column is not the model's, see --answer-map")]
    InvalidCell { place: Place, source: InvalidCell },
    #[error("{place}: {source}")]
    InvalidNumber { place: Place, source: InvalidCell },
    #[error("{place}: `text` needs a `task` when several tasks run")]
    TextWithoutTask { place: Place },
    #[error("it holds the answers of several models ({}); give each its own file", models.join(", "))]
    SeveralModels { models: Vec<String> },
    #[error(
        "it gives `{id}` two different answers to {task}. Remove one, or name the column that \
         tells them apart with --answer-map repeat=COLUMN or --answer-map variant=COLUMN. \
         If the ids are wrong, --answer-map id= takes one row for each sample, in order"
    )]
    ConflictingAnswers { id: String, task: Task },
}

/// Lists the names of columns, with a bound on their number and their length.
fn quoted<'a>(columns: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = columns.into_iter().take(50).map(|name| format!("`{name:.40}`")).collect();
    names.join(", ")
}

/// Lists the flags of which any one would remove the doubt.
fn choose_from<'a>(choices: impl IntoIterator<Item = &'a Mapping>) -> String {
    let flags: Vec<_> =
        choices.into_iter().map(|choice| format!("--answer-map {choice}")).collect();
    format!("Say which it is with {}", flags.join(" or "))
}

fn id_advice(choices: &[Mapping]) -> String {
    match choices {
        [only] => format!("Give --answer-map {only} if that is right; else write each sample's id"),
        _ => choose_from(choices),
    }
}

fn confidence_or_score(column: &str) -> String {
    choose_from(&[Mapping::new(Field::Confidence, column), Mapping::new(Field::Score, column)])
}

fn truth_or_perfect(copy: &Mapping, rival: &Mapping) -> String {
    format!(
        "`{}` equals the data's truth on every row, so it may be the truth beside the prediction \
         in `{}`, or a perfect prediction. {}",
        copy.column,
        rival.column,
        choose_from([rival, copy])
    )
}
