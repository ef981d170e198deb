//! The sheets of an Excel workbook, and their cells.

use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow;
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use serde_json::Value;

use crate::error::FileError;
use crate::options::MAX_COLUMNS;

/// An open `.xlsx` file.
pub struct Workbook {
    file: Xlsx<BufReader<File>>,
}

/// A row that is not empty.
#[derive(Default)]
pub struct SheetRow {
    /// The row's number, as Excel shows it.
    pub number: u64,
    /// The filled cells, each with its column's position.
    pub cells: Vec<(usize, Value)>,
    pub bytes: u64,
}

impl Workbook {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Ok(Self { file: Xlsx::new(BufReader::new(File::open(path)?))? })
    }

    /// Names the sheets in order. A hidden sheet is no part of what its author sees as the data.
    pub fn visible_sheets(&self) -> Vec<String> {
        let sheets = self.file.sheets_metadata().iter();
        sheets
            .filter(|sheet| sheet.typ == SheetType::WorkSheet)
            .filter(|sheet| sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect()
    }

    /// Names the visible sheets that have any cell.
    pub fn filled_sheets(&mut self) -> Result<Vec<String>, FileError> {
        let mut filled = Vec::new();
        for name in self.visible_sheets() {
            self.for_each_row(&name, &mut |_| {
                filled.push(name.clone());
                Ok(ControlFlow::Break(()))
            })?;
        }
        Ok(filled)
    }

    /// Reads cell by cell, since a whole sheet in memory is as large as its farthest cell makes it.
    pub fn for_each_row(
        &mut self,
        sheet: &str,
        take: &mut dyn FnMut(SheetRow) -> Result<ControlFlow<()>, FileError>,
    ) -> Result<(), FileError> {
        let mut reader = self.file.worksheet_cells_reader(sheet)?;
        let mut row = SheetRow::default();
        while let Some(cell) = reader.next_cell()? {
            let (index, position) = cell.get_position();
            let number = u64::from(index) + 1;
            if number != row.number {
                let last = std::mem::replace(&mut row, SheetRow { number, ..SheetRow::default() });
                if !last.cells.is_empty() && take(last)?.is_break() {
                    return Ok(());
                }
            }
            if position as usize >= MAX_COLUMNS || row.cells.len() >= MAX_COLUMNS {
                return Err(FileError::SheetTooWide);
            }
            if let Some(value) = value(cell.get_value()) {
                row.bytes += value.as_str().map_or(8, str::len) as u64;
                row.cells.push((position as usize, value));
            }
        }
        if row.cells.is_empty() { Ok(()) } else { take(row).map(drop) }
    }
}

/// Returns `None` for a cell that is blank or shows an error.
fn value(cell: &DataRef) -> Option<Value> {
    /// A float holds every whole number up to this one.
    const EXACT: f64 = (1_u64 << 53) as f64;
    let text = |text: &str| (!text.trim().is_empty()).then(|| text.into());
    match cell {
        DataRef::Int(number) => Some((*number).into()),
        DataRef::Float(number) if number.fract() == 0.0 && number.abs() <= EXACT => {
            Some((*number as i64).into())
        }
        DataRef::Float(number) => Some((*number).into()),
        DataRef::Bool(truth) => Some((*truth).into()),
        DataRef::SharedString(shared) => text(shared),
        DataRef::String(inline) | DataRef::DateTimeIso(inline) | DataRef::DurationIso(inline) => {
            text(inline)
        }
        DataRef::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            Some(format!("{year:04}-{month:02}-{day:02}").into())
        }
        DataRef::Error(_) | DataRef::Empty => None,
    }
}
