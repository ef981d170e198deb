//! The names and the bytes of a project's files.

use std::path::Path;

use flawlab_lang::c::{self, Dialect};

/// Whether the path is that of a source file or a header of C or C++, in either case of letters.
pub(crate) fn is_source(path: &str) -> bool {
    Dialect::of_file(Path::new(&path.to_lowercase())).is_some() || is_plain_header(path)
}

/// Whether the path is that of a header, or of a template from which a build makes one.
pub(crate) fn is_header(path: &str) -> bool {
    is_plain_header(path.trim_end_matches(".in").trim_end_matches(".cmake"))
}

fn is_plain_header(path: &str) -> bool {
    c::is_header(Path::new(&path.to_lowercase()))
}

/// The bytes as text, with a `?` for each that is not UTF-8. Decoding would move the offsets at which
/// the audit splices code into a file, and the columns in which the compiler reports coverage.
pub(crate) fn mask_invalid_utf8(bytes: &[u8]) -> String {
    bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]]).collect()
}
