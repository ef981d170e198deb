//! What every container gives, and what it is asked for.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use serde_json::Value;

use crate::error::{FileError, Place, RowError};
use crate::value::Cells;

/// A row as the file has it, before any column has a meaning.
pub struct RawRow {
    pub place: Place,
    /// The table or JSON key that the row stands under, such as `train` or `CWE-119`.
    pub heading: Option<String>,
    /// A broken row says why, if the next row can still be found.
    pub cells: Result<Cells, RowError>,
    /// Whether some of its bytes were not UTF-8.
    pub is_not_utf8: bool,
}

impl RawRow {
    /// Estimates the memory that the row takes.
    pub fn approximate_bytes(&self) -> usize {
        fn size(value: &Value) -> usize {
            100 + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(size).sum(),
                Value::Object(members) => members.values().map(size).sum(),
                _ => 0,
            }
        }
        500 + self.cells.iter().flatten().map(|(_, value)| size(value)).sum::<usize>()
    }
}

/// Which rows and columns of a file are wanted.
pub struct Selection<'a> {
    /// The columns to keep, or `None` for all.
    pub columns: Option<&'a BTreeSet<String>>,
    /// If given, the values of other columns may be left null, which saves decoding them.
    pub values: Option<&'a BTreeSet<String>>,
    /// Tells the wanted rows' column names from a title, a wrapper or another table.
    pub is_header: &'a dyn Fn(&[String]) -> bool,
}

impl Selection<'_> {
    pub(super) fn wants(&self, column: &str) -> bool {
        self.columns.is_none_or(|columns| columns.contains(column))
    }

    pub(super) fn wants_value(&self, column: &str) -> bool {
        self.values.is_none_or(|columns| columns.contains(column))
    }
}

/// A function that takes each row, and may end the reading early.
pub type Sink<'a> = dyn FnMut(RawRow) -> Result<ControlFlow<()>, FileError> + 'a;
