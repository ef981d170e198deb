//! What the first rows of a file show: which columns it has, and what they hold.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crate::container::{self, RawRow, Selection};
use crate::error::{FileError, RowError};
use crate::layout::Preview;
use crate::source::DataFile;

const FIRST_ROWS: u64 = 20;

/// Returns the values of the first rows, as far as they can be read.
pub fn preview(
    input: &DataFile,
    is_header: &dyn Fn(&[String]) -> bool,
) -> Result<Preview, FileError> {
    const MAX_BYTES: usize = 16 << 20;
    let (mut preview, mut bytes) = (Preview::default(), 0);
    container::scan(input, &Selection { columns: None, values: None, is_header }, &mut |record| {
        bytes += record.approximate_bytes();
        preview.rows.extend(record.cells);
        let is_enough = record.place.row >= FIRST_ROWS || bytes > MAX_BYTES;
        Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(preview)
}

/// Returns the columns of the first rows. JSON rows need not all have the same.
pub fn first_columns(
    input: &DataFile,
    is_header: &dyn Fn(&[String]) -> bool,
) -> Result<Vec<String>, FileError> {
    let (mut columns, mut first_error) = (None::<BTreeSet<String>>, None);
    let selection = Selection { columns: None, values: Some(&BTreeSet::new()), is_header };
    let scanned = container::scan(input, &selection, &mut |RawRow { place, cells, .. }| {
        match cells {
            Ok(cells) => {
                let keys = cells.into_iter().map(|(key, _)| key.to_string());
                columns.get_or_insert_default().extend(keys);
            }
            Err(cause) => {
                first_error.get_or_insert(FileError::Row { place, cause });
            }
        }
        Ok(if place.row < FIRST_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    });
    if let Err(error) = scanned {
        return Err(first_error.unwrap_or(error));
    }
    match (columns, first_error) {
        (Some(columns), _) => Ok(columns.into_iter().collect()),
        (None, Some(FileError::Row { cause: RowError::NotAnObject { .. }, .. })) => {
            Err(FileError::NotRows)
        }
        (None, Some(error)) => Err(error),
        (None, None) => Err(FileError::Empty),
    }
}
