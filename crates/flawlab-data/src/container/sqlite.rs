//! SQLite: CVEfixes' joined tables, or every table whose columns are known.

use std::path::Path;

use flawlab_store::text::decode_part;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::cvefixes::{self, Tables};
use super::raw_row::{RawRow, Selection, Sink};
use crate::error::{FileError, Place};
use crate::options::Limits;
use crate::text::column_key;
use crate::value::Cells;

pub fn scan(
    path: &Path,
    limits: &Limits,
    selection: &Selection,
    sink: &mut Sink,
) -> Result<(), FileError> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.pragma_update(None, "trusted_schema", false)?;
    let mut place = Place { row: 0, line: None };
    for (table, query) in queries(&tables(&database)?, selection) {
        let mut statement = database.prepare(&query)?;
        let names = statement.column_names().map(column_key).enumerate();
        let kept: Vec<_> = names.filter(|(_, name)| selection.wants(name)).collect();
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            place.row += 1;
            let (mut cells, mut size) = (Cells::new(), 0);
            for (index, name) in &kept {
                let value = match row.get_ref(*index)? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(number) => number.into(),
                    ValueRef::Real(number) => number.into(),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                        size += bytes.len() as u64;
                        if size > limits.record_bytes {
                            return Err(FileError::RecordTooLarge {
                                place,
                                limit: limits.record_bytes,
                            });
                        }
                        let decoded = decode_part(bytes)
                            .map_err(|cause| FileError::Row { place, cause: cause.into() })?;
                        decoded.text.into()
                    }
                };
                cells.push((name.as_str().into(), value));
            }
            let heading = table.clone();
            if sink(RawRow { place, heading, cells: Ok(cells), is_not_utf8: false })?.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Lists the tables. Views are left out: they are programs that the file's author wrote, and need
/// not end.
fn tables(database: &Connection) -> rusqlite::Result<Tables> {
    let mut statement = database.prepare(
        "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
         WHERE t.type = 'table' AND t.rootpage > 0 AND t.name NOT GLOB 'sqlite_*'",
    )?;
    let mut tables = Tables::new();
    for pair in statement.query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))? {
        let (table, column) = pair?;
        tables.entry(table).or_default().push(column_key(&column));
    }
    Ok(tables)
}

/// Returns the queries to run, each with the table's name where that may be the name of a split.
fn queries(tables: &Tables, selection: &Selection) -> Vec<(Option<String>, String)> {
    if let Some(query) = cvefixes::query(tables) {
        return vec![(None, query)];
    }
    let mut known: Vec<_> =
        tables.iter().filter(|(_, names)| (selection.is_header)(names)).collect();
    if known.is_empty() {
        // Its columns go into the message that asks for --map.
        known.extend(tables.iter().max_by_key(|(_, names)| names.len()));
    }
    let several = known.len() > 1;
    let select = |(table, _): (&String, _)| {
        let query = format!("SELECT * FROM \"{}\"", table.replace('"', "\"\""));
        (several.then(|| table.clone()), query)
    };
    known.into_iter().map(select).collect()
}
