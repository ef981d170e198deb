//! A source file as text, and back to the same bytes.

use std::path::{Path, PathBuf};

use flawlab_store::{SizeLimit, StoreError, cache_dir, read_bounded, rewrite};

use crate::GuardError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    /// Any other: each byte is the character of its number, so all of them come back.
    Bytes,
}

#[derive(Debug, Clone)]
pub struct SourceFile {
    pub path: PathBuf,
    /// Without a byte-order mark.
    pub text: String,
    encoding: Encoding,
    has_mark: bool,
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Self, GuardError> {
        let refuse = |cause: &str| Err(GuardError::Usage(format!("{} {cause}", path.display())));
        let bytes = read_bounded(path, SizeLimit::TEXT)?;
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let (units, odd) = bytes.as_chunks();
            String::from_utf16(&Vec::from_iter(units.iter().copied().map(unit)))
                .ok()
                .filter(|_| odd.is_empty())
        };
        let (encoding, text) = match (&bytes[..], str::from_utf8(&bytes)) {
            ([0xff, 0xfe, ..], _) => {
                (Encoding::Utf16 { big_endian: false }, utf16(u16::from_le_bytes))
            }
            ([0xfe, 0xff, ..], _) => {
                (Encoding::Utf16 { big_endian: true }, utf16(u16::from_be_bytes))
            }
            (_, Ok(text)) => (Encoding::Utf8, Some(text.to_owned())),
            _ => (Encoding::Bytes, Some(bytes.iter().copied().map(char::from).collect())),
        };
        let Some(text) = text.filter(|text| !text.contains('\0')) else {
            return refuse("is not text");
        };
        let bare = text.strip_prefix(encoding.mark());
        let (has_mark, text) = (bare.is_some(), bare.unwrap_or(&text).to_owned());
        Ok(Self { path: path.to_owned(), text, encoding, has_mark })
    }

    /// `text` as this file would hold it.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let text = format!("{}{text}", if self.has_mark { self.encoding.mark() } else { "" });
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16 { big_endian: true } => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Encoding::Utf16 { .. } => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Bytes => text.chars().map(|own| u8::try_from(own).unwrap_or(b'?')).collect(),
        }
    }

    /// Puts `text` in its place, unless someone has changed the file since it was read.
    pub fn replace(&self, text: &str) -> Result<(), StoreError> {
        rewrite(&self.path, &self.encode(&self.text), &self.encode(text), &cache_dir())
    }
}

impl Encoding {
    fn mark(self) -> &'static str {
        // A file with UTF-8's mark can still hold bytes that are no UTF-8.
        if self == Self::Bytes { "\u{ef}\u{bb}\u{bf}" } else { "\u{feff}" }
    }
}
