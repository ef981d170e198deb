//! The language standard that a text is read in, which must not depend on the compiler's version.
//!
//! Newer compilers default to newer standards, and reject what old C programs take for granted.

use crate::BuildContext;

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

/// The flags of each standard to try, in order. `lenient_c` are the flags that make the compiler
/// accept old C.
pub(super) fn standards(context: &BuildContext, lenient_c: &[String]) -> Vec<Vec<String>> {
    let (leniency, standards): (&[String], &[&str]) = if context.dialect.is_cpp() {
        (&[], &["-std=gnu++17", "-std=gnu++2b", "-std=gnu++14"])
    } else {
        (lenient_c, &["-std=gnu17", "-std=gnu2x"])
    };
    if context.standard().is_some() {
        return vec![leniency.to_vec()];
    }
    standards.iter().map(|&standard| [leniency, &[standard.to_owned()]].concat()).collect()
}

/// The [`standards`] for clang, and for analyzers that are built on it.
pub(super) fn clang_standards(context: &BuildContext) -> Vec<Vec<String>> {
    let mut lenient_c = vec!["-Wno-unknown-warning-option".to_owned()];
    lenient_c.extend(CLANG_ERRORS.map(|name| format!("-Wno-error={name}")));
    standards(context, &lenient_c)
}
