//! The one way to read a whole file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::StoreError;

/// The most bytes that one kind of file may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SizeLimit(pub u64);

impl SizeLimit {
    /// Source code, templates, studies, plans and other files that people edit.
    pub const TEXT: Self = Self(64 << 20);
    /// Manifests, tokenizers and other tables that programs write.
    pub const TABLE: Self = Self(1 << 30);
    /// A run's samples, or a graph network's weights.
    pub const BULK: Self = Self(16 << 30);
}

impl std::fmt::Display for SizeLimit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            bytes if bytes % (1 << 30) == 0 => write!(out, "{} GiB", bytes >> 30),
            bytes if bytes % (1 << 20) == 0 => write!(out, "{} MiB", bytes >> 20),
            bytes => write!(out, "{bytes} bytes"),
        }
    }
}

/// A file that is too large is refused unread. A pipe or a device does not tell its size and may
/// never end, so it may give no more than [`SizeLimit::TEXT`], whatever the limit is.
pub fn read_bounded(path: &Path, limit: SizeLimit) -> Result<Vec<u8>, StoreError> {
    let file = File::open(path).map_err(StoreError::reading(path))?;
    let metadata = file.metadata().map_err(StoreError::reading(path))?;
    let limit = if metadata.is_file() { limit } else { SizeLimit(limit.0.min(SizeLimit::TEXT.0)) };
    let too_large = || StoreError::TooLarge { path: path.to_owned(), limit };
    if metadata.is_file() && metadata.len() > limit.0 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let size = if metadata.is_file() { metadata.len() as usize } else { 0 };
    bytes.try_reserve_exact(size).map_err(|cause| StoreError::reading(path)(cause.into()))?;
    let read = file.take(limit.0.saturating_add(1)).read_to_end(&mut bytes);
    if read.map_err(StoreError::reading(path))? as u64 > limit.0 {
        Err(too_large())
    } else {
        Ok(bytes)
    }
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
