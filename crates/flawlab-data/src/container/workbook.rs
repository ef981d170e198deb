//! Excel workbooks, a sheet at a time.

use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow;
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use serde_json::Value;

use super::{MAX_COLUMNS, Record, Request, Sink};
use crate::error::{Fault, Place};
use crate::source::Input;
use crate::text::{column_key, excerpt};

/// The header is among this many rows that are not empty.
const HEAD_ROWS: usize = 50;

type Workbook = Xlsx<BufReader<File>>;

/// A row that is not empty.
#[derive(Default)]
struct Row {
    /// As Excel shows it.
    number: u64,
    /// The filled cells, each with its column's position.
    cells: Vec<(usize, Value)>,
    bytes: u64,
}

struct Header {
    row: u64,
    /// Each column's key, by position. It is empty where a column has no name.
    names: Vec<String>,
    is_known: bool,
}

impl From<XlsxError> for Fault {
    fn from(cause: XlsxError) -> Self {
        Self::Unreadable(format!("the workbook cannot be read ({cause})"))
    }
}

fn open(path: &Path) -> Result<Workbook, Fault> {
    Ok(Xlsx::new(BufReader::new(File::open(path)?))?)
}

/// The sheets that have any cell, in the workbook's order.
pub fn sheet_names(path: &Path) -> Result<Vec<String>, Fault> {
    let mut workbook = open(path)?;
    let mut filled = Vec::new();
    for name in worksheets(&workbook) {
        each_row(&mut workbook, &name, &mut |_| {
            filled.push(name.clone());
            Ok(ControlFlow::Break(()))
        })?;
    }
    Ok(filled)
}

/// A hidden sheet is no part of what its author sees as the data.
fn worksheets(workbook: &Workbook) -> Vec<String> {
    let sheets = workbook.sheets_metadata().iter();
    sheets
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect()
}

pub fn scan(path: &Path, input: &Input, request: &Request, sink: &mut Sink) -> Result<(), Fault> {
    let Some(sheet) = &input.sheet else { return Ok(()) };
    let mut workbook = open(path)?;
    let Some(header) = Header::find(&mut workbook, sheet, request)? else { return Ok(()) };
    if !header.is_known {
        // Beside a sheet of known columns, this one holds notes or totals, and has no rows.
        for other in worksheets(&workbook) {
            if Header::find(&mut workbook, &other, request)?.is_some_and(|found| found.is_known) {
                return Ok(());
            }
        }
    }
    let names = header.names.iter().enumerate();
    let kept: Vec<_> = names.filter(|(_, name)| !name.is_empty() && request.wants(name)).collect();
    let repeated = kept.iter().find(|(position, name)| header.names[..*position].contains(name));
    if let Some((_, name)) = repeated.filter(|_| request.columns.is_some()) {
        return Err(Fault::Unreadable(format!("two columns are named {}", excerpt(name))));
    }

    let (limits, packed) = (input.limits, path.metadata()?.len());
    let (mut rows, mut unpacked) = (0, 0);
    each_row(&mut workbook, sheet, &mut |row| {
        if row.number <= header.row {
            return Ok(ControlFlow::Continue(()));
        }
        rows += 1;
        let place = Place { row: rows, line: Some(row.number) };
        if row.bytes > limits.record_bytes {
            return Err(Fault::RecordTooLarge { place, limit: limits.record_bytes });
        }
        // A text that many cells hold is stored once, so the archive's size does not show it.
        unpacked += row.bytes;
        if !limits.allows_expansion(packed, unpacked) {
            return Err(Fault::Expansion(limits.expansion));
        }
        let mut values = vec![Value::Null; header.names.len()];
        for (position, value) in row.cells.into_iter().filter(|cell| cell.0 < header.names.len()) {
            values[position] = value;
        }
        let cells = kept.iter().map(|(at, name)| (name.as_str().into(), values[*at].take()));
        let heading = Some(sheet.clone()).filter(|name| name.to_lowercase().starts_with("cwe"));
        sink(Record { place, heading, cells: Ok(cells.collect()), recoded: false })
    })
}

impl Header {
    /// The first row with known column names. Failing that, the widest row of names.
    fn find(
        workbook: &mut Workbook,
        sheet: &str,
        request: &Request,
    ) -> Result<Option<Self>, Fault> {
        let (mut best, mut seen) = (None::<((usize, usize), Self)>, 0);
        each_row(workbook, sheet, &mut |row| {
            let header = Self::read(&row, request);
            let width = row.cells.iter().map(|cell| cell.0 + 1).max().unwrap_or_default();
            let is_name = |cell: &Value| cell.as_str().is_some_and(|text| !text.contains('\n'));
            // A title may be one word that is also a column's name.
            let rank = match header.is_known {
                true => (1 + usize::from(row.cells.len() > 1), 0),
                false => {
                    (0, if row.cells.iter().all(|(_, cell)| is_name(cell)) { width } else { 0 })
                }
            };
            if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
                best = Some((rank, header));
            }
            seen += 1;
            Ok(if seen < HEAD_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(best.map(|(_, header)| header))
    }

    fn read(row: &Row, request: &Request) -> Self {
        let mut names = Vec::new();
        for (position, value) in &row.cells {
            names.resize(names.len().max(position + 1), String::new());
            names[*position] = column_key(&crate::value::id(value).unwrap_or_default());
        }
        super::table::name_pandas_index(&mut names);
        Self { row: row.number, is_known: (request.is_header)(&names), names }
    }
}

/// Reads cell by cell, since a whole sheet in memory is as large as its farthest cell makes it.
fn each_row(
    workbook: &mut Workbook,
    sheet: &str,
    take: &mut dyn FnMut(Row) -> Result<ControlFlow<()>, Fault>,
) -> Result<(), Fault> {
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let mut row = Row::default();
    while let Some(cell) = reader.next_cell()? {
        let (index, position) = cell.get_position();
        let number = u64::from(index) + 1;
        if number != row.number {
            let last = std::mem::replace(&mut row, Row { number, ..Row::default() });
            if !last.cells.is_empty() && take(last)?.is_break() {
                return Ok(());
            }
        }
        if position as usize >= MAX_COLUMNS || row.cells.len() >= MAX_COLUMNS {
            return Err(Fault::Unreadable("a row has more cells than a sheet has columns".into()));
        }
        if let Some(value) = value(cell.get_value()) {
            row.bytes += value.as_str().map_or(8, str::len) as u64;
            row.cells.push((position as usize, value));
        }
    }
    if row.cells.is_empty() { Ok(()) } else { take(row).map(drop) }
}

/// `None` for a cell that is blank or shows an error.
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
