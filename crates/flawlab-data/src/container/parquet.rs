//! Parquet, reading only the wanted columns.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Cells, Record, Request, Sink};
use crate::error::{Fault, Place};
use crate::source::Input;
use crate::text::{column_key, decode};

/// A row can hold whole source files, so few are decoded at a time.
const BATCH_ROWS: usize = 64;

pub fn scan(path: &Path, input: &Input, request: &Request, sink: &mut Sink) -> Result<(), Fault> {
    let limits = &input.limits;
    let file = File::open(path)?;
    let packed = file.metadata()?.len();
    let reader = guarded(|| SerializedFileReader::new(file))?;
    let groups = reader.metadata().row_groups().iter();
    let chunks = groups.flat_map(|group| group.columns());
    if chunks.clone().any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_))) {
        let cause =
            "Parquet that is compressed with Brotli is not read. Save it with Snappy or zstd";
        return Err(Fault::Unreadable(cause.into()));
    }
    let sizes = chunks.map(|chunk| chunk.uncompressed_size());
    if !limits.allows_expansion(packed, sizes.fold(0, i64::saturating_add).unsigned_abs()) {
        return Err(Fault::Expansion(limits.expansion));
    }

    let schema = reader.metadata().file_metadata().schema();
    let wanted =
        schema.get_fields().iter().filter(|field| request.wants(&column_key(field.name())));
    let projection = Type::group_type_builder(schema.name()).with_fields(wanted.cloned().collect());
    let mut rows = guarded(|| RowIter::from_file(Some(projection.build()?), &reader))?
        .with_batch_size(BATCH_ROWS);
    let mut partitions = partitions(&input.name);
    partitions.retain(|(name, _)| request.wants(name));
    let (mut place, mut unpacked) = (Place { row: 0, line: None }, 0);
    while let Some(row) = guarded(|| rows.next().transpose())? {
        place.row += 1;
        let size = size(&row) as u64;
        if size > limits.record_bytes {
            return Err(Fault::RecordTooLarge { place, limit: limits.record_bytes });
        }
        // A dictionary stores a repeated value once, so the footer's sizes are not the whole story.
        unpacked += size;
        if !limits.allows_expansion(packed, unpacked) {
            return Err(Fault::Expansion(limits.expansion));
        }
        let mut cells: Cells = cells(row);
        cells.extend_from_slice(&partitions);
        if sink(Record { place, heading: None, cells: Ok(cells), recoded: false })?.is_break() {
            break;
        }
    }
    Ok(())
}

/// A partitioned data set keeps some columns only in its folders' names, as in `target=1/0.parquet`.
fn partitions(name: &str) -> Cells {
    let cell = |(column, value): (&str, &str)| {
        let value = percent_decode_str(value).decode_utf8_lossy();
        let is_null = value == "__HIVE_DEFAULT_PARTITION__";
        (column_key(column).into(), if is_null { Value::Null } else { value.into() })
    };
    name.rsplit('/').skip(1).filter_map(|folder| folder.split_once('=')).map(cell).collect()
}

/// The library's row reader panics on some damaged pages and on types that it does not know.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Fault> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "a damaged page, or a column of an unknown type".into(),
    };
    Err(Fault::Unreadable(format!("the Parquet file cannot be read ({cause})")))
}

fn size(row: &Row) -> usize {
    row.get_column_iter().map(|(_, field)| field_size(field)).sum()
}

fn field_size(field: &Field) -> usize {
    match field {
        Field::Str(text) => text.len(),
        Field::Bytes(bytes) => bytes.len(),
        Field::Group(row) => size(row),
        Field::ListInternal(list) => list.elements().iter().map(field_size).sum(),
        _ => 1,
    }
}

fn cells<Key: From<String>, All: FromIterator<(Key, Value)>>(row: Row) -> All {
    row.into_columns()
        .into_iter()
        .map(|(name, field)| (column_key(&name).into(), value(field)))
        .collect()
}

fn value(field: Field) -> Value {
    match field {
        Field::Null | Field::MapInternal(_) => Value::Null,
        Field::Bool(truth) => truth.into(),
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => decode(bytes.data()).into(),
        Field::Long(number) => number.into(),
        Field::ULong(number) => number.into(),
        Field::Double(number) => number.into(),
        Field::Group(row) => Value::Object(cells(row)),
        Field::ListInternal(list) => list.elements().iter().cloned().map(value).collect(),
        Field::Date(days) => (i64::from(days) * 86_400).into(),
        Field::TimestampMillis(time) => (time / 1_000).into(),
        Field::TimestampMicros(time) => (time / 1_000_000).into(),
        Field::Decimal(_) => field.to_string().trim_end_matches('.').into(),
        // Through its shortest text, a 32-bit 4.3 stays 4.3 and does not become 4.300000190734863.
        narrow => serde_json::from_str(&narrow.to_string()).unwrap_or(Value::Null),
    }
}
