//! Rows of named cells, from any kind of file. Nothing here knows what the columns mean.

mod buffer;
mod cvefixes;
mod json;
mod json_record;
mod json_table;
mod parquet;
mod raw_row;
mod spans;
mod sqlite;
mod table;
pub mod unnamed;
mod workbook;

use crate::error::FileError;
use crate::source::{Content, DataFile};
use buffer::ReadBuffer;
use raw_row::Sink;
pub use raw_row::{RawRow, Selection};

/// Passes each row of `input` to `sink`, from the start of the file.
pub fn scan(
    input: &DataFile,
    selection: &Selection<'_>,
    sink: &mut Sink<'_>,
) -> Result<(), FileError> {
    input.open(|content| match content {
        Content::Parquet(path) => parquet::scan(path, input, selection, sink),
        Content::Sqlite(path) => sqlite::scan(path, &input.limits, selection, sink),
        Content::Workbook(path) => workbook::scan(path, input, selection, sink),
        Content::Text(reader) => {
            let mut buffer = ReadBuffer::new(reader, input.limits.record_bytes)?;
            match json::Shape::of(buffer.rest(), selection) {
                Some((start, shape)) => {
                    buffer.advance(start);
                    json::scan(buffer, shape, selection, sink)
                }
                None => table::scan(buffer, selection, sink),
            }
        }
    })
}
