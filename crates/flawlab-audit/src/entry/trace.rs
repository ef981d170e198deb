//! What the traced build records of a run.

use std::collections::HashMap;

/// A function that ran.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TracedFunction {
    pub name: String,
    /// Its path under `/src`, if it is one of the revision's files.
    pub file: Option<String>,
    pub line: u32,
}

/// The calls of one run, and what the checks of its entries found.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    /// The functions that ran, by their address.
    pub functions: HashMap<u64, TracedFunction>,
    /// The addresses of each caller and callee, once, in the order of their first call. A thread's
    /// first function has the caller 0.
    pub calls: Vec<(u64, u64)>,
    pub notes: Vec<Note>,
}

/// Something that a check at the start of an entry found.
#[derive(Debug)]
pub(crate) struct Note {
    /// One of the words that `trace.c` and the contracts use, such as `broken` or `null`.
    pub kind: String,
    pub text: String,
}

/// A C++ function's name without its class, its template's arguments and its parameters.
pub(crate) fn plain_name(symbol: &str) -> &str {
    let name = symbol.rsplit("(anonymous namespace)").next().unwrap_or(symbol);
    let name = name.split('(').next().unwrap_or(name).rsplit("::").next().unwrap_or(name);
    match name.split(['<', '[']).next().unwrap_or(name).rsplit([' ', '~']).next().unwrap_or(name) {
        "flawlab_their_main" => "main",
        name => name,
    }
}
