//! The rows of an answer file.

use std::collections::BTreeSet;

use flawlab_data::Place;
use serde_json::{Map, Value};

use crate::models::external::value;

/// One row, with its place in the file for messages.
pub struct Row {
    pub place: Place,
    pub cells: Map<String, Value>,
}

impl Row {
    /// The cell, unless it is blank.
    pub fn get(&self, column: &str) -> Option<&Value> {
        self.cells.get(column).filter(|cell| !value::is_blank(cell))
    }
}

/// The rows of a file, and the name of every column that any of them has.
#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    pub columns: BTreeSet<String>,
}

impl Table {
    pub fn column_names(&self) -> Vec<String> {
        self.columns.iter().cloned().collect()
    }

    /// The cells of `column` that are not blank.
    pub fn cells<'a>(&'a self, column: &'a str) -> impl Iterator<Item = &'a Value> + Clone {
        self.rows.iter().filter_map(move |row| row.get(column))
    }
}
