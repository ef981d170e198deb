//! Reading the file in which another program saved its predictions.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::{Map, Value};

use crate::container::{RawRow, Selection, unnamed};
use crate::error::{DataError, FileError, Place, RowError};
use crate::{Limits, source};

/// A row's cells, and where it stands in its file.
pub type PlacedRow = (Place, Map<String, Value>);

/// Reads the rows of any container, with keys and cells as in [`super::read_records`]. `is_column` knows
/// the usual names, which tell a header from a title. A table with no header gets the columns
/// `column_1`, `column_2` and so on, and each item of a bare JSON list is a row's `prediction`.
pub fn read_predictions(
    path: &Path,
    limits: &Limits,
    is_column: &dyn Fn(&str) -> bool,
) -> Result<Vec<PlacedRow>, DataError> {
    let shown = path.display().to_string();
    let is_header = |columns: &[String]| columns.iter().any(|column| is_column(column));
    let selection = Selection { columns: None, values: None, is_header: &is_header };
    let mut rows = Vec::new();
    for input in source::inputs_in(&shown, "", path, *limits)? {
        let mut take = |RawRow { place, cells, .. }| {
            let error = |cause| FileError::Row { place, cause };
            let mut row = Map::new();
            for (name, cell) in cells.map_err(error)? {
                if row.get(&*name).is_some_and(|earlier| *earlier != cell) {
                    return Err(error(RowError::RepeatedColumn { name: name.to_string() }));
                }
                row.insert(name.to_string(), cell);
            }
            rows.push((place, row));
            Ok(ControlFlow::Continue(()))
        };
        unnamed::scan(&input, &selection, &mut take)
            .map_err(|error| error.in_file(&input.shown))?;
    }
    if rows.is_empty() { Err(FileError::Empty.in_file(&shown)) } else { Ok(rows) }
}
