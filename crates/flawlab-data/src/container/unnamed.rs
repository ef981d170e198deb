//! Text whose values have no names: a table with no header, or JSON that is a bare list of results.

use std::ops::ControlFlow;

use flawlab_store::text::{Decoded, decode_lossy, decode_part};
use serde_json::Value;

use super::buffer::ReadBuffer;
use super::raw_row::{RawRow, Selection, Sink};
use super::spans::value_length;
use super::table::{self, Header};
use crate::error::{FileError, RowError};
use crate::source::{Content, DataFile};
use crate::text::excerpt;
use crate::value;

/// The column that holds each item of a bare list.
const ITEM: &str = "prediction";

/// Works as [`super::scan`], but also on files whose values have no names.
pub fn scan(
    input: &DataFile,
    selection: &Selection<'_>,
    sink: &mut Sink<'_>,
) -> Result<(), FileError> {
    let mut has_names = true;
    input.open(|content| {
        let Content::Text(reader) = content else { return Ok(()) };
        let buffer = ReadBuffer::new(reader, input.limits.record_bytes)?;
        let head = buffer.rest().trim_ascii_start();
        if let Some(list) = List::of(head) {
            has_names = false;
            list.scan(buffer, sink)
        } else if super::json::Shape::of(head, selection).is_none()
            && let Some(header) = Header::numbered(buffer.rest(), selection.is_header)
        {
            has_names = false;
            table::scan_rows(buffer, header, selection, sink)
        } else {
            Ok(())
        }
    })?;
    if has_names { super::scan(input, selection, sink) } else { Ok(()) }
}

/// How a bare JSON list holds its items.
#[derive(Clone, Copy, PartialEq, Eq)]
enum List {
    /// One array has an item for each sample.
    Whole,
    /// Each line is an array with all that a model gave for one sample.
    Lines,
}

impl List {
    fn of(head: &[u8]) -> Option<Self> {
        let inner = head.strip_prefix(b"[")?.trim_ascii_start();
        let first = parse(&decode_lossy(&inner[..value_length(inner)?]))?;
        let after = value_length(head).map_or(&[][..], |length| head[length..].trim_ascii_start());
        // Arrays of whole records may follow one another too.
        let is_result = |key: &String| ["label", "score", "generated_text"].contains(&key.as_str());
        match (first.as_object(), after.first()) {
            (Some(members), Some(b'[')) => members.keys().all(is_result).then_some(Self::Lines),
            (None, Some(b'[')) => Some(Self::Lines),
            (None, None) => Some(Self::Whole),
            _ => None,
        }
    }

    fn scan(self, mut buffer: ReadBuffer<'_>, sink: &mut Sink<'_>) -> Result<(), FileError> {
        let is_filler = |byte: u8| byte.is_ascii_whitespace() || byte == b',';
        if self == Self::Whole {
            buffer.skip(is_filler)?;
            buffer.advance(1);
        }
        loop {
            match (buffer.skip(is_filler)?, self) {
                (None, Self::Lines) | (Some(b']'), Self::Whole) => return Ok(()),
                (None, Self::Whole) => return Err(buffer.error(RowError::JsonCutShort)),
                _ => {}
            }
            let length = buffer.measure(|text, _| value_length(text))?;
            let length = length.ok_or_else(|| buffer.error(RowError::JsonCutShort))?;
            let decoded = decode_part(&buffer.rest()[..length]).map_err(RowError::from);
            let cells = decoded.and_then(|Decoded { text, .. }| {
                parse(&text)
                    .map(|item| vec![(ITEM.into(), item)])
                    .ok_or_else(|| RowError::InvalidItem { shown: excerpt(&text) })
            });
            let record = RawRow { place: buffer.place(), heading: None, cells, is_not_utf8: false };
            if sink(record)? == ControlFlow::Break(()) {
                return Ok(());
            }
            buffer.advance_row(length);
        }
    }
}

/// Reads one item as JSON, or as Python prints it.
fn parse(item: &str) -> Option<Value> {
    let list = Value::from(format!("[{item}]"));
    value::unpacked(&list).get(0).cloned()
}
