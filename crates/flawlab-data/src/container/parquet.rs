//! Parquet, reading only the wanted columns.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use flawlab_store::text::{TextError, decode_part};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::raw_row::{RawRow, Selection, Sink};
use crate::error::{FileError, Place, Unsupported};
use crate::source::DataFile;
use crate::text::column_key;
use crate::value::Cells;

/// A row can hold whole source files, so few are decoded at a time.
const BATCH_ROWS: usize = 64;

pub fn scan(
    path: &Path,
    input: &DataFile,
    selection: &Selection,
    sink: &mut Sink,
) -> Result<(), FileError> {
    let limits = &input.limits;
    let file = File::open(path)?;
    let packed = file.metadata()?.len();
    let reader = without_panic(|| SerializedFileReader::new(file))?;
    let groups = reader.metadata().row_groups().iter();
    let chunks = groups.flat_map(|group| group.columns());
    if chunks.clone().any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_))) {
        return Err(Unsupported::BrotliParquet.into());
    }
    let sizes = chunks.map(|chunk| chunk.uncompressed_size());
    if !limits.allows_expansion(packed, sizes.fold(0, i64::saturating_add).unsigned_abs()) {
        return Err(FileError::Expansion(limits.expansion));
    }

    let schema = reader.metadata().file_metadata().schema();
    let wanted =
        schema.get_fields().iter().filter(|field| selection.wants(&column_key(field.name())));
    let projection = Type::group_type_builder(schema.name()).with_fields(wanted.cloned().collect());
    let mut rows = without_panic(|| RowIter::from_file(Some(projection.build()?), &reader))?
        .with_batch_size(BATCH_ROWS);
    let mut partitions = partitions(&input.name);
    partitions.retain(|(name, _)| selection.wants(name));
    let (mut place, mut unpacked) = (Place { row: 0, line: None }, 0);
    while let Some(row) = without_panic(|| rows.next().transpose())? {
        place.row += 1;
        let size = size(&row) as u64;
        if size > limits.record_bytes {
            return Err(FileError::RecordTooLarge { place, limit: limits.record_bytes });
        }
        // A dictionary stores a repeated value once, so the footer's sizes are not the whole story.
        unpacked += size;
        if !limits.allows_expansion(packed, unpacked) {
            return Err(FileError::Expansion(limits.expansion));
        }
        let mut cells: Cells =
            cells(row).map_err(|cause| FileError::Row { place, cause: cause.into() })?;
        cells.extend_from_slice(&partitions);
        if sink(RawRow { place, heading: None, cells: Ok(cells), is_not_utf8: false })?.is_break() {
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
fn without_panic<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, FileError> {
    let result = catch_unwind(AssertUnwindSafe(read)).map_err(|_| FileError::ParquetPage)?;
    Ok(result?)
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

fn cells<Key: From<String>, All: FromIterator<(Key, Value)>>(row: Row) -> Result<All, TextError> {
    row.into_columns()
        .into_iter()
        .map(|(name, field)| Ok((column_key(&name).into(), value(field)?)))
        .collect()
}

fn value(field: Field) -> Result<Value, TextError> {
    Ok(match field {
        Field::Null | Field::MapInternal(_) => Value::Null,
        Field::Bool(truth) => truth.into(),
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => decode_part(bytes.data())?.text.into(),
        Field::Long(number) => number.into(),
        Field::ULong(number) => number.into(),
        Field::Double(number) => number.into(),
        Field::Group(row) => Value::Object(cells(row)?),
        Field::ListInternal(list) => {
            list.elements().iter().cloned().map(value).collect::<Result<_, _>>()?
        }
        Field::Date(days) => (i64::from(days) * 86_400).into(),
        Field::TimestampMillis(time) => (time / 1_000).into(),
        Field::TimestampMicros(time) => (time / 1_000_000).into(),
        Field::Decimal(_) => field.to_string().trim_end_matches('.').into(),
        // Through its shortest text, a 32-bit 4.3 stays 4.3 and does not become 4.300000190734863.
        narrow => serde_json::from_str(&narrow.to_string()).unwrap_or(Value::Null),
    })
}
