//! A source file as text, and back to the same bytes.

use std::path::{Path, PathBuf};

use flawlab_store::text::{decode_source, encode_like};
use flawlab_store::{SizeLimit, StoreError, cache_dir, read_bounded, rewrite};

use crate::GuardError;

const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

/// A file that was read as text, and that can be written back in its own encoding.
#[derive(Debug, Clone)]
pub struct SourceFile {
    pub path: PathBuf,
    /// The text has no byte-order mark.
    pub text: String,
    /// The file's content when it was read.
    bytes: Vec<u8>,
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        Self::from_bytes(path, read_bounded(path, SizeLimit::TEXT)?)
    }

    /// `bytes` are the file's content, perhaps at another time.
    pub(crate) fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self, StoreError> {
        let (_, content) = split_utf8_mark(&bytes);
        let decoded = decode_source(content)
            .map_err(|cause| StoreError::NotText { path: path.to_owned(), cause })?;
        Ok(Self { path: path.to_owned(), text: decoded.text.into_owned(), bytes })
    }

    /// Writes `text` in the place of the file's text. It leaves the file alone if someone has changed
    /// it since it was read, or if any byte outside the edits would change.
    pub fn replace(&self, text: &str) -> Result<(), GuardError> {
        let (mark, content) = split_utf8_mark(&self.bytes);
        let edited = encode_like(content, text)
            .map_err(|cause| GuardError::Unencodable { path: self.path.clone(), cause })?;
        Ok(rewrite(&self.path, &self.bytes, &[mark, &edited].concat(), &cache_dir())?)
    }
}

/// Compilers skip this mark, and still accept bytes after it that are not UTF-8, as in an old comment.
fn split_utf8_mark(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(if bytes.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 })
}
