//! The table of answers as a Parquet file.

use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, Repetition, Type as PhysicalType};
use parquet::data_type::{ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use serde_json::Value;

use super::table::{CellType, Table, as_text};

const ROWS_PER_GROUP: usize = 50_000;

pub fn bytes_of(table: &Table) -> Result<Vec<u8>> {
    let types = Vec::from_iter((0..table.columns.len()).map(|index| physical_type(table, index)));
    let mut fields = Vec::new();
    for (column, &physical) in table.columns.iter().zip(&types) {
        let is_text = physical == PhysicalType::BYTE_ARRAY;
        let field = Type::primitive_type_builder(column.name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_converted_type(if is_text { ConvertedType::UTF8 } else { ConvertedType::NONE });
        fields.push(Arc::new(field.build()?));
    }
    let schema = Type::group_type_builder("samples").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();

    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into())?;
    for rows in table.rows.chunks(ROWS_PER_GROUP) {
        let mut group = file.next_row_group()?;
        for (index, physical) in types.iter().enumerate() {
            let Some(column) = group.next_column()? else { break };
            let cells = rows.iter().map(|row| &row[index]);
            match physical {
                PhysicalType::INT64 => write::<Int64Type>(column, cells.map(Value::as_i64))?,
                PhysicalType::DOUBLE => write::<DoubleType>(column, cells.map(Value::as_f64))?,
                _ => {
                    let texts = cells.map(|cell| Some(as_text(cell)?.into_bytes().into()));
                    write::<ByteArrayType>(column, texts)?
                }
            }
        }
        group.close()?;
    }
    file.into_inner()
}

/// A column has one type, so verdicts are numbers only where no other task stands beside them.
fn physical_type(table: &Table, index: usize) -> PhysicalType {
    let has_only_integers =
        || table.rows.iter().all(|row| row[index].is_null() || row[index].is_i64());
    match table.columns[index].cell_type {
        CellType::Integer => PhysicalType::INT64,
        CellType::ByTask if has_only_integers() => PhysicalType::INT64,
        CellType::Float => PhysicalType::DOUBLE,
        CellType::Text | CellType::ByTask => PhysicalType::BYTE_ARRAY,
    }
}

fn write<T: DataType>(
    mut column: SerializedColumnWriter<'_>,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    // Parquet stores the values without the nulls, and a level that says where those are.
    let (mut values, mut levels) = (Vec::new(), Vec::new());
    for cell in cells {
        levels.push(i16::from(cell.is_some()));
        values.extend(cell);
    }
    column.typed::<T>().write_batch(&values, Some(&levels), None)?;
    column.close()
}
