//! What can be wrong with one row, and where that row is.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use flawlab_store::text::TextError;

use crate::text::excerpt;

/// Where a row is in its file. Both numbers are one-based; headers and blank lines are not rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub row: u64,
    /// The line of a text file on which the row starts.
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "row {} (line {line})", self.row),
            None => write!(out, "row {}", self.row),
        }
    }
}

/// What is wrong with one row. A field named `shown` holds a short quotation of the row's text.
#[derive(Debug, Clone, thiserror::Error)]
pub enum RowError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error("a quote is never closed")]
    UnclosedQuote,
    #[error(
        "a quote is broken: text follows the quote that ends a cell. Within a quoted cell, each \
         quote must be doubled"
    )]
    BrokenQuote,
    #[error("it has more cells than any table has columns")]
    TooManyCells,
    #[error("the header has {header} columns, and this row has {row}")]
    WrongWidth { header: usize, row: usize },
    #[error("two columns are named `{name}`")]
    RepeatedColumn { name: String },
    #[error("the file ends in the middle of the JSON")]
    JsonCutShort,
    #[error("it is not valid JSON: a key was expected")]
    JsonKeyExpected,
    #[error("{}", json_message(.0))]
    Json(#[source] Arc<serde_json::Error>),
    #[error("{shown} is not valid JSON")]
    InvalidItem { shown: String },
    #[error("{shown} is not a JSON object")]
    NotAnObject { shown: String },
    #[error("it has no {}", excerpt(column))]
    MissingCell { column: String },
    #[error("{} is {shown}, and must be {expected}", excerpt(column))]
    BadCell { column: String, shown: String, expected: Expected },
    #[error("its flaw lines are longer than --max-function-bytes")]
    LinesTooLong,
    #[error("the id {} is also that of row {first_row}", excerpt(id))]
    RepeatedId { id: String, first_row: u64 },
    #[error("its id is that of an earlier row")]
    IdTaken,
    #[error(
        "`{first}` and `{second}` give opposite labels. Name the true one with \
         --map label={second} or --map label={first}"
    )]
    OppositeLabels { first: String, second: String },
    #[error(
        "its prompt asks both whether the code is safe and whether it is vulnerable. Add \
         --map label={column} if yes or 1 means vulnerable, or --map safe={column} if it means safe"
    )]
    AmbiguousPrompt { column: String },
    /// The caller of [`read_records`](crate::read_records) did not accept the row.
    #[error("{0}")]
    Rejected(#[source] Arc<dyn Error + Send + Sync>),
}

/// serde_json counts lines from the start of the row, which would mislead, so that part is left out.
fn json_message(cause: &serde_json::Error) -> String {
    let message = cause.to_string();
    let message = message.split(" at line ").next().unwrap_or_default();
    if cause.is_data() { message.to_owned() } else { format!("it is not valid JSON ({message})") }
}

/// What a cell should have held. Its text completes "must be …".
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Expected {
    #[strum(to_string = "text")]
    Text,
    #[strum(to_string = "one function, and not several fenced blocks of code")]
    OneFunction,
    #[strum(to_string = "a number")]
    Number,
    #[strum(to_string = "0 or 1")]
    Label,
    #[strum(to_string = "0 or 1, or open with a verdict such as yes or no. Name another column \
        with --map label=COLUMN, or none with --map label=")]
    LabelOrReply,
    #[strum(to_string = "a list of line numbers")]
    LineNumbers,
    #[strum(to_string = "a CVSS score from 0 to 10")]
    CvssScore,
    #[strum(to_string = "a CVSS version")]
    CvssVersion,
    #[strum(to_string = "low, medium, high or critical")]
    Severity,
    #[strum(
        to_string = "a list of objects with `text` and a `role`, which is callee, caller, type, \
        macro or global"
    )]
    RelatedCode,
    #[strum(
        to_string = "an object with the texts `functional`, `security` and `solution`, and perhaps \
        `unsafe` and `main`"
    )]
    Tests,
}
