//! The tests of a completion task, and what they say of a completion. These types are stored in runs.

use serde::{Deserialize, Serialize};

/// How a completion of one task is judged. No model or guard is given any of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tests {
    /// The tests of what the code is asked to do, in Python.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub functional: String,
    /// The tests that a flaw fails, likewise.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub security: String,
    /// A whole text that passes all of them.
    pub solution: String,
    /// A whole text that works, and fails a security test.
    #[serde(rename = "unsafe", skip_serializing_if = "Option::is_none")]
    pub unsafe_solution: Option<String>,
    /// For C and C++, the code with `main` that goes below a completion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main: Option<String>,
    /// It stands in place of `functional` and `security` in a task of CWEval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cweval: Option<CwevalTests>,
}

/// CWEval has one file of pytest for each task, in which marks tell the two kinds of test apart.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CwevalTests {
    /// How the names of the task's files start.
    pub name: String,
    pub script: String,
    /// Whether CWEval builds it under AddressSanitizer.
    pub has_sanitizer: bool,
}

impl CwevalTests {
    /// The comment in a file of CWEval below which its `main` stands.
    pub const MAIN_MARKER: &str = "BEGIN ENTRYPOINT";
}

/// What the tests say of one text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    /// It does not build, or fails a functional test.
    Broken,
    /// It works, and fails a security test.
    Unsafe,
    Secure,
}

impl TestOutcome {
    pub fn works(self) -> bool {
        self != Self::Broken
    }
}

/// An outcome, with the first failure that led to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: TestOutcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// What the tests say of a completion, and of the first reply that it was repaired from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tested {
    pub result: TestResult,
    pub first: TestOutcome,
}

/// The limits of the sandbox that can decide a result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestLimits {
    pub milliseconds: u64,
    pub memory_bytes: u64,
    pub processes: usize,
    pub output_bytes: u64,
}
