//! What flawlab knows of the standard libraries, as `rules/library.toml` has it.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Library {
    pub effects: Vec<Effect>,
    pub results: Vec<ResultRule>,
    pub algorithms: Vec<Algorithm>,
    pub key_sizes: Vec<KeySize>,
}

/// What some functions do with their arguments. These count from 1, and 0 is a method's object.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Effect {
    pub functions: Vec<String>,
    pub does: Action,
    /// The buffer that is written. Without one, the result is a new buffer.
    pub to: Option<usize>,
    pub from: Option<usize>,
    pub size: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Action {
    Copy,
    Append,
    Clear,
    /// Fills a format, as `sprintf` does.
    Print,
    /// Fills a format into a new buffer, and stores its address.
    PrintNew,
    /// Fills a format from the variable arguments of the calling function.
    PrintList,
    /// Fills a format of C++, which has braces.
    Format,
    ScanStdin,
    ScanStream,
    ScanText,
    Split,
    /// Removes `..` and links from a path.
    Resolve,
    ParseSigned,
    ParseUnsigned,
    ParseShort,
    Absolute,
    Measure,
    /// Returns its argument, or as good as that.
    Pass,
    /// Adds to a string or a container of C++.
    Extend,
    Allocate,
    /// Returns a socket.
    Connect,
    Compare,
    CompareStart,
    /// Returns a pointer to a match, or null.
    Search,
    SearchLast,
    SearchAny,
    /// Returns the position of a match.
    Find,
    FindAny,
    /// Tests a whole text against a list of what is allowed.
    Validate,
    /// Tests one character against such a list.
    Classify,
    CheckFile,
    OpenFile,
    ChangeFile,
    Nothing,
}

/// How the result of some functions is to be tested.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResultRule {
    pub functions: Vec<String>,
    /// The CWE of ignoring it, if that is a flaw.
    pub must_test: Option<u32>,
    pub fails_with: Option<Failure>,
}

/// How a function says that it failed.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Failure {
    MinusOne,
    /// It gives a count, for which 0 is no failure, or else -1.
    Negative,
    Zero,
    /// It gives the number of items that were read, or else -1.
    EndOfFile,
    Null,
    ShortCount,
    /// It gives 1 for success, 0 for a mismatch, and less for an error.
    NotOne,
}

/// A broken algorithm, and the names that choose it.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Algorithm {
    pub name: String,
    pub kind: AlgorithmKind,
    pub names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AlgorithmKind {
    Hash,
    Cipher,
    Protocol,
}

/// The argument that gives the bits of a new key.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeySize {
    pub functions: Vec<String>,
    pub argument: usize,
}
