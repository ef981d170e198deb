//! A row's cells, looked up by the fields that they hold.

use serde_json::Value;

use super::plan::ReadPlan;
use crate::error::{Expected, RowError};
use crate::layout::Field;
use crate::text::excerpt;
use crate::value::code_cell::CodeCell;
use crate::value::{self, Cells, Parsed};

/// A row, with the plan that says what its columns mean.
pub struct Row<'a> {
    pub cells: &'a Cells,
    pub plan: &'a ReadPlan,
}

impl<'a> Row<'a> {
    /// Whether the row has a column for `field`, though its cell may be blank.
    pub fn has(&self, field: Field) -> bool {
        self.plan.mapping.cell(field, self.cells).is_some()
    }

    pub fn get(&self, field: Field) -> &Value {
        self.plan.mapping.value(field, self.cells)
    }

    pub fn text(&self, field: Field) -> Option<String> {
        value::text(self.get(field))
    }

    /// Reads the cell of `field` with `read`. An error names the column and quotes the cell.
    pub fn parse<T>(
        &self,
        field: Field,
        read: impl Fn(&'a Value) -> Parsed<T>,
    ) -> Result<Option<T>, RowError> {
        let Some((column, cell)) = self.plan.mapping.cell(field, self.cells) else {
            return Ok(None);
        };
        read(cell).map_err(|expected| bad_cell(column, cell, expected))
    }

    pub fn code_cell(&self, field: Field) -> Result<Option<CodeCell<'a>>, RowError> {
        self.parse(field, |cell| CodeCell::read(cell, self.plan.mapping.layout.has_prompts()))
    }
}

pub fn bad_cell(column: &str, cell: &Value, expected: Expected) -> RowError {
    let shown = excerpt(&cell.as_str().map_or_else(|| cell.to_string(), str::to_owned));
    RowError::BadCell { column: column.to_owned(), shown, expected }
}
