//! The one way to read a whole file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::StoreError;
use crate::limit::SizeLimit;

/// Reads a whole file. One that is too large is refused unread. A pipe or a device does not tell
/// its size and may never end, so it may give no more than [`SizeLimit::TEXT`], whatever the limit
/// is.
pub fn read_bounded(path: &Path, limit: SizeLimit) -> Result<Vec<u8>, StoreError> {
    let file = File::open(path).map_err(StoreError::reading(path))?;
    let metadata = file.metadata().map_err(StoreError::reading(path))?;
    let limit = if metadata.is_file() { limit } else { limit.min(SizeLimit::TEXT) };
    let SizeLimit(max_bytes) = limit;
    let too_large = || StoreError::TooLarge { path: path.to_owned(), limit };
    let known_size = if metadata.is_file() { metadata.len() } else { 0 };
    if known_size > max_bytes {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let reserved = bytes.try_reserve_exact(known_size as usize);
    reserved.map_err(|cause| StoreError::reading(path)(cause.into()))?;
    let mut bounded = file.take(max_bytes.saturating_add(1));
    bounded.read_to_end(&mut bytes).map_err(StoreError::reading(path))?;
    if bytes.len() as u64 > max_bytes {
        return Err(too_large());
    }
    Ok(bytes)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_file_at_the_limit_is_read_and_a_larger_or_endless_one_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "12345").unwrap();
        assert_eq!(read_bounded(file.path(), SizeLimit(5)).unwrap(), b"12345");
        let refusal = |path: &Path, limit| read_bounded(path, limit).unwrap_err().to_string();
        assert!(refusal(file.path(), SizeLimit(4)).ends_with("is over the limit of 4 bytes"));
        assert!(refusal("/dev/zero".as_ref(), SizeLimit::BULK).ends_with("limit of 64 MiB"));
    }
}
