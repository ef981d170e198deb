//! Reading the file in which another program saved its predictions.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::{Map, Value};

use crate::container::{Record, Request, unnamed};
use crate::error::{DataError, Fault, Place};
use crate::{Limits, source};

/// A row's cells, and where it stands in its file.
pub type PlacedRow = (Place, Map<String, Value>);

/// The rows of any container, with keys and cells as in [`super::read_records`]. `is_column` knows
/// the usual names, which tell a header from a title. A table with no header gets the columns
/// `column_1`, `column_2` and so on, and each item of a bare JSON list is a row's `prediction`.
pub fn read_predictions(
    path: &Path,
    limits: &Limits,
    is_column: &dyn Fn(&str) -> bool,
) -> Result<Vec<PlacedRow>, DataError> {
    let shown = path.display().to_string();
    let is_header = |columns: &[String]| columns.iter().any(|column| is_column(column));
    let request = Request { columns: None, values: None, is_header: &is_header };
    let mut rows = Vec::new();
    for input in source::inputs_in(&shown, "", path, *limits)? {
        let mut take = |Record { place, cells, .. }| {
            let fault = |cause| Fault::Row { place, cause };
            let mut row = Map::new();
            for (name, cell) in cells.map_err(fault)? {
                if row.get(&*name).is_some_and(|earlier| *earlier != cell) {
                    return Err(fault(format!("two columns are named `{name}`")));
                }
                row.insert(name.to_string(), cell);
            }
            rows.push((place, row));
            Ok(ControlFlow::Continue(()))
        };
        unnamed::scan(&input, &request, &mut take).map_err(|fault| fault.in_file(&input.shown))?;
    }
    if rows.is_empty() { Err(Fault::Empty.in_file(&shown)) } else { Ok(rows) }
}
