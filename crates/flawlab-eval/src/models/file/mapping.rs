//! One entry of `--answer-map`.

use std::fmt;

use crate::models::external::Field;

/// A field and the column that holds it. It is displayed as `--answer-map` takes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    pub field: Field,
    pub column: String,
}

impl Mapping {
    pub fn new(field: Field, column: &str) -> Self {
        Self { field, column: column.to_owned() }
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.field.name(), self.column)
    }
}
