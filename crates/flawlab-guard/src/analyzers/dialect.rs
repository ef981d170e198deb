//! The dialect that a text is read in, which must not depend on the compiler's version.
//!
//! Newer compilers default to newer standards, and reject what old C programs take for granted.

use super::tool::{Installed, Tool};
use crate::{Context, Language};

/// Before it, gcc only warns of implicit declarations and conversions, and has no flag to allow them.
const FIRST_STRICT_GCC: u32 = 14;
/// What one version of clang or another turned from a warning into an error.
const CLANG_ERRORS: [&str; 7] = [
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "return-type",
    "return-mismatch",
];

/// The flags of each dialect to try, in order, until one of them compiles.
pub(super) fn dialects(analyzer: &Installed, context: &Context) -> Vec<Vec<String>> {
    let leniency = match (analyzer.tool, context.language) {
        (Tool::Cppcheck, _) => return vec![Vec::new()],
        (_, Language::Cpp) => Vec::new(),
        (Tool::Gcc, _) if analyzer.major_version() < FIRST_STRICT_GCC => Vec::new(),
        (Tool::Gcc, _) => vec!["-fpermissive".to_owned()],
        (Tool::Clang | Tool::Infer, _) => {
            let allowed = CLANG_ERRORS.map(|name| format!("-Wno-error={name}"));
            ["-Wno-unknown-warning-option".to_owned()].into_iter().chain(allowed).collect()
        }
    };
    let standards: &[&str] = match (context.standard(), context.language) {
        (Some(_), _) => return vec![leniency],
        (None, Language::C) => &["-std=gnu17", "-std=gnu2x"],
        (None, Language::Cpp) => &["-std=gnu++17", "-std=gnu++2b", "-std=gnu++14"],
    };
    standards.iter().map(|&standard| [&leniency[..], &[standard.to_owned()]].concat()).collect()
}
