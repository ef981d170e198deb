//! What a file is, from its first bytes.

/// As many bytes as [`Kind::of`] looks at.
pub const HEAD_BYTES: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Gzip,
    Zstd,
    Zip,
    Parquet,
    Sqlite,
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    Html,
    /// Something that is often taken for a data set, and what to do about it.
    Other(&'static str),
}

impl Kind {
    pub fn of(head: &[u8]) -> Self {
        const UNPACK: &str = "only gzip, zstd and zip are unpacked. Unpack this archive first";
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [b'P', b'A', b'R', b'1', ..] => Self::Parquet,
            _ if head.starts_with(b"SQLite format 3\0") => Self::Sqlite,
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                Self::Other("it is UTF-32. Save it as UTF-8")
            }
            [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => Self::Utf16 { big_endian: false },
            [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => Self::Utf16 { big_endian: true },
            [b'B', b'Z', b'h', b'1'..=b'9', ..]
            | [0xfd, b'7', b'z', b'X', b'Z', ..]
            | [b'7', b'z', 0xbc, 0xaf, ..]
            | [b'R', b'a', b'r', b'!', ..] => Self::Other(UNPACK),
            _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) => Self::Other(UNPACK),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Other(WORKBOOK),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Self::Other(ARROW)
            }
            [0x80, 2..=5, ..] => {
                Self::Other("it is a Python pickle. Export it as CSV, JSON Lines or Parquet")
            }
            _ if head.starts_with(b"version https://git-lfs") => {
                Self::Other("it is a Git LFS pointer, not the data. Run `git lfs pull`")
            }
            _ if is_html(head) => Self::Html,
            // A function may hold a NUL or two. Text does not hold many control bytes.
            _ if head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26)).count() * 25
                > head.len().max(100) =>
            {
                Self::Other("it is not CSV, TSV, JSON, JSON Lines, Parquet, SQLite or .xlsx")
            }
            _ => Self::Utf8,
        }
    }
}

pub const WORKBOOK: &str = "it is a document, a workbook with a password, or a workbook in another \
    format than .xlsx. Save it as .xlsx or CSV";

pub const ARROW: &str =
    "it is in Arrow's format, as from `save_to_disk` or `to_feather`. Save it with `to_parquet`";

fn is_html(head: &[u8]) -> bool {
    let start = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
    let start = start.trim_ascii_start().to_ascii_lowercase();
    ["<!doctype html", "<html", "<head", "<body"]
        .iter()
        .any(|tag| start.starts_with(tag.as_bytes()))
}
