//! What a file is, from its first bytes.

use std::io::Read;

use flawlab_store::text::splittable;

use crate::error::Unsupported;

/// How many bytes [`Kind::of`] looks at.
pub const HEAD_BYTES: u64 = 512;

/// The format of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Gzip,
    Zstd,
    Zip,
    Parquet,
    Sqlite,
    Text,
    Other(Unsupported),
}

impl Kind {
    pub fn of(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [b'P', b'A', b'R', b'1', ..] => Self::Parquet,
            _ if head.starts_with(b"SQLite format 3\0") => Self::Sqlite,
            _ if is_other_archive(head) => Self::Other(Unsupported::Archive),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Other(Unsupported::Document),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Self::Other(Unsupported::Arrow)
            }
            [0x80, 2..=5, ..] => Self::Other(Unsupported::Pickle),
            _ => Self::of_text(head),
        }
    }

    /// Tells text that may hold rows from other files that have no signature.
    fn of_text(head: &[u8]) -> Self {
        let mut text = Vec::new();
        // Reading from a slice cannot fail.
        let _ = splittable(head).read_to_end(&mut text);
        // A function may hold a NUL or two, but text does not hold many control bytes.
        let control_bytes = text.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26)).count();
        if text.starts_with(b"version https://git-lfs") {
            Self::Other(Unsupported::LfsPointer)
        } else if is_html(&text) {
            Self::Other(Unsupported::WebPage)
        } else if control_bytes * 25 > text.len().max(100) {
            Self::Other(Unsupported::Binary)
        } else {
            Self::Text
        }
    }
}

/// Whether it is bzip2, xz, 7z, RAR or tar.
fn is_other_archive(head: &[u8]) -> bool {
    let signatures: [&[u8]; 3] = [b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!"];
    matches!(head, [b'B', b'Z', b'h', b'1'..=b'9', ..])
        || signatures.iter().any(|signature| head.starts_with(signature))
        || matches!(head.get(257..263), Some(b"ustar\0" | b"ustar "))
}

fn is_html(text: &[u8]) -> bool {
    let start = text.trim_ascii_start().to_ascii_lowercase();
    ["<!doctype html", "<html", "<head", "<body"]
        .iter()
        .any(|tag| start.starts_with(tag.as_bytes()))
}
