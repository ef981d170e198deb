//! The error of decoding and encoding text.

/// Why bytes cannot be read as text, or text cannot be written back.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    #[error("it holds bytes that are not valid {encoding}. Save it as UTF-8")]
    Malformed { encoding: &'static str },
    /// Only a whole file has a `line`. A part of one is placed by its reader.
    #[error(
        "{} a stray byte or a cut character among its UTF-8. Correct or remove that",
        line.map_or("it has".into(), |line| format!("line {line} has"))
    )]
    StrayByte { line: Option<usize> },
    #[error(
        "it holds NUL bytes, so it is not text, or it is UTF-32 or UTF-16 without a byte-order \
         mark. Save it as UTF-8"
    )]
    Binary,
    #[error("the edited text cannot be saved exactly in the file's encoding, {encoding}")]
    Unencodable { encoding: &'static str },
}
