//! The regular expressions of the readers.

use regex::Regex;

/// Declares a regular expression that is compiled on first use.
macro_rules! pattern {
    ($(#[$doc:meta])* $visibility:vis $name:ident = $($part:expr),+) => {
        $(#[$doc])*
        $visibility static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::read::pattern::compile(&[$($part),+].concat()));
    };
}

/// Word and digit classes become ASCII: with the Unicode ones, a single curly quote in a reply
/// sends the search to a much slower engine.
pub fn compile(source: &str) -> Regex {
    let ascii =
        source.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]");
    Regex::new(&ascii).expect("the patterns are constants, and the tests use each one")
}
