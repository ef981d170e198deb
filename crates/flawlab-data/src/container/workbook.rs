//! Excel workbooks, a sheet at a time.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;

use super::raw_row::{RawRow, Selection, Sink};
use super::table::name_pandas_index;
use crate::error::{FileError, Place};
use crate::source::DataFile;
use crate::source::sheet::{SheetRow, Workbook};
use crate::text::column_key;
use crate::value;

/// The header is among this many rows that are not empty.
const HEAD_ROWS: usize = 50;

struct Header {
    row: u64,
    /// Each column's key, by position. It is empty where a column has no name.
    names: Vec<String>,
    is_known: bool,
}

pub fn scan(
    path: &Path,
    input: &DataFile,
    selection: &Selection,
    sink: &mut Sink,
) -> Result<(), FileError> {
    let Some(sheet) = &input.sheet else { return Ok(()) };
    let mut workbook = Workbook::open(path)?;
    let Some(header) = Header::find(&mut workbook, sheet, selection)? else { return Ok(()) };
    if !header.is_known {
        // Beside a sheet of known columns, this one holds notes or totals, and has no rows.
        for other in workbook.visible_sheets() {
            if Header::find(&mut workbook, &other, selection)?.is_some_and(|found| found.is_known) {
                return Ok(());
            }
        }
    }
    let names = header.names.iter().enumerate();
    let kept: Vec<_> =
        names.filter(|(_, name)| !name.is_empty() && selection.wants(name)).collect();
    let repeated = kept.iter().find(|(position, name)| header.names[..*position].contains(name));
    if let Some((_, name)) = repeated.filter(|_| selection.columns.is_some()) {
        return Err(FileError::RepeatedColumn { name: name.to_string() });
    }

    let (limits, packed) = (input.limits, path.metadata()?.len());
    let (mut rows, mut unpacked) = (0, 0);
    workbook.for_each_row(sheet, &mut |row| {
        if row.number <= header.row {
            return Ok(ControlFlow::Continue(()));
        }
        rows += 1;
        let place = Place { row: rows, line: Some(row.number) };
        if row.bytes > limits.record_bytes {
            return Err(FileError::RecordTooLarge { place, limit: limits.record_bytes });
        }
        // A text that many cells hold is stored once, so the archive's size does not show it.
        unpacked += row.bytes;
        if !limits.allows_expansion(packed, unpacked) {
            return Err(FileError::Expansion(limits.expansion));
        }
        let mut values = vec![Value::Null; header.names.len()];
        for (position, value) in row.cells {
            if let Some(slot) = values.get_mut(position) {
                *slot = value;
            }
        }
        let cells = kept.iter().map(|(at, name)| (name.as_str().into(), values[*at].take()));
        let heading = Some(sheet.clone()).filter(|name| name.to_lowercase().starts_with("cwe"));
        sink(RawRow { place, heading, cells: Ok(cells.collect()), is_not_utf8: false })
    })
}

impl Header {
    /// Finds the first row with known column names, or else the widest row of names.
    fn find(
        workbook: &mut Workbook,
        sheet: &str,
        selection: &Selection,
    ) -> Result<Option<Self>, FileError> {
        let (mut best, mut seen) = (None::<((usize, usize), Self)>, 0);
        workbook.for_each_row(sheet, &mut |row| {
            let header = Self::read(&row, selection);
            let is_name = |cell: &Value| cell.as_str().is_some_and(|text| !text.contains('\n'));
            let rank = if header.is_known {
                // A title may be one word that is also a column's name.
                (1 + usize::from(row.cells.len() > 1), 0)
            } else if row.cells.iter().all(|(_, cell)| is_name(cell)) {
                (0, header.names.len())
            } else {
                (0, 0)
            };
            if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
                best = Some((rank, header));
            }
            seen += 1;
            Ok(if seen < HEAD_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(best.map(|(_, header)| header))
    }

    fn read(row: &SheetRow, selection: &Selection) -> Self {
        let mut names = Vec::new();
        for (position, value) in &row.cells {
            names.resize(names.len().max(position + 1), String::new());
            names[*position] = column_key(&value::id(value).unwrap_or_default());
        }
        name_pandas_index(&mut names);
        Self { row: row.number, is_known: (selection.is_header)(&names), names }
    }
}
