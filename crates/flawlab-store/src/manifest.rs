//! JSON files that say which format they are in.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Durability, SizeLimit, StoreError, read_bounded, write_atomically};

#[derive(Debug, thiserror::Error)]
#[error("it has no `format`")]
struct NoFormat;

/// Writes `manifest` as indented JSON, in one step that survives a power cut.
pub fn write_manifest(path: &Path, manifest: &impl Serialize) -> Result<(), StoreError> {
    write_atomically(path, Durability::Synced, |out| {
        serde_json::to_writer_pretty(&mut *out, manifest)?;
        out.write_all(b"\n")
    })
}

/// Reads a manifest whose `format` is at most `known`. `None` if there is no such file.
pub fn read_manifest<T: DeserializeOwned>(
    path: &Path,
    known: u32,
) -> Result<Option<T>, StoreError> {
    let bytes = match read_bounded(path, SizeLimit::TABLE) {
        Err(cause) if cause.is_missing() => return Ok(None),
        read => read?,
    };
    let damaged = |cause| StoreError::damaged(path, cause);
    let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
    let found = value["format"].as_u64().ok_or_else(|| StoreError::damaged(path, NoFormat))?;
    if found > u64::from(known) {
        return Err(StoreError::NewerFormat { path: path.to_owned(), found, known });
    }
    serde_json::from_value(value).map(Some).map_err(damaged)
}
