use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::StoreError;

/// The hash that `sha256sum` prints.
pub fn sha256_of_file(path: &Path) -> Result<String, StoreError> {
    let file = File::open(path).map_err(StoreError::reading(path))?;
    let mut reader = BufReader::with_capacity(1 << 20, file);
    let mut hasher = Sha256::new();
    loop {
        let chunk = reader.fill_buf().map_err(StoreError::reading(path))?;
        if chunk.is_empty() {
            return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect());
        }
        hasher.update(chunk);
        let read = chunk.len();
        reader.consume(read);
    }
}
