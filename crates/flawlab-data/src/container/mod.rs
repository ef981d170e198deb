//! Rows of named cells, from any kind of file. Nothing here knows what the columns mean.

mod cvefixes;
mod json;
mod json_record;
mod json_table;
mod parquet;
mod sqlite;
mod table;
pub mod unnamed;
mod window;
mod workbook;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::Value;

use crate::error::{Fault, Place};
use crate::source::{Content, Input};
pub use json_record::NOT_AN_OBJECT;
use window::Window;
pub use workbook::sheet_names;

/// More columns than any data set has. It bounds the memory that one hostile row can take.
const MAX_COLUMNS: usize = 16_384;

/// Each column's [`crate::text::column_key`] and value. Integers past 64 bits are strings.
pub type Cells = Vec<(Arc<str>, Value)>;

pub struct Record {
    pub place: Place,
    /// The table or JSON key that the row stands under, such as `train` or `CWE-119`.
    pub heading: Option<String>,
    /// A broken row says why, if the next row can still be found.
    pub cells: Result<Cells, String>,
    /// Whether some of its bytes were not UTF-8.
    pub recoded: bool,
}

impl Record {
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

pub struct Request<'a> {
    /// The columns to keep, or `None` for all.
    pub columns: Option<&'a BTreeSet<String>>,
    /// If given, the values of other columns may be left null, which saves decoding them.
    pub values: Option<&'a BTreeSet<String>>,
    /// Tells the wanted rows' column names from a title, a wrapper or another table.
    pub is_header: &'a dyn Fn(&[String]) -> bool,
}

impl Request<'_> {
    fn wants(&self, column: &str) -> bool {
        self.columns.is_none_or(|columns| columns.contains(column))
    }

    fn wants_value(&self, column: &str) -> bool {
        self.values.is_none_or(|columns| columns.contains(column))
    }
}

/// Takes each record, and may end the reading early.
pub type Sink<'a> = dyn FnMut(Record) -> Result<ControlFlow<()>, Fault> + 'a;

pub fn scan(input: &Input, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    input.open(|content| match content {
        Content::Parquet(path) => parquet::scan(path, input, request, sink),
        Content::Sqlite(path) => sqlite::scan(path, &input.limits, request, sink),
        Content::Workbook(path) => workbook::scan(path, input, request, sink),
        Content::Text(reader) => {
            let mut window = Window::new(reader, input.limits.record_bytes)?;
            match json::Shape::of(window.rest(), request) {
                Some((start, shape)) => {
                    window.advance(start);
                    json::scan(window, shape, request, sink)
                }
                None => table::scan(window, request, sink),
            }
        }
    })
}

/// The length of the first line, without its end.
fn line_length(text: &[u8]) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text)
}

/// The first lines that are not blank, each with its offset: a header is among them.
fn first_lines(head: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut offset = 0;
    let lines = head.split(|byte| matches!(byte, b'\n' | b'\r')).map(move |line| {
        let start = offset;
        offset += line.len() + 1;
        (start, line)
    });
    lines.filter(|(_, line)| !line.trim_ascii().is_empty()).take(50)
}
