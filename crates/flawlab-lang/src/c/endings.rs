//! The endings of C and C++ files.

use std::path::Path;

pub(crate) const C: &[&str] = &["c"];
/// The endings that start with `h` are those of headers. Plain `.h` is in neither list, since both
/// languages use it.
pub(crate) const CPP: &[&str] = &["cc", "cp", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++"];
/// Compilers take these for C++ as well, although on Windows `.C` and `.H` are often C.
pub(super) const CPP_IN_CAPITALS: &[&str] = &["C", "CC", "CPP", "CXX", "H"];

/// The ending of the file's name, or nothing if it has none.
pub(super) fn ending(path: &Path) -> &str {
    path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

/// Whether a compiler takes a file with this ending for C++.
pub(super) fn is_cpp(ending: &str) -> bool {
    CPP.contains(&ending) || CPP_IN_CAPITALS.contains(&ending)
}

/// Whether `path` names a header of C or C++.
pub fn is_header(path: &Path) -> bool {
    let ending = ending(path);
    ending == "h" || (is_cpp(ending) && ending.starts_with(['h', 'H']))
}
