//! What static analyzers say of code. These types are stored in runs, and printed as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A weakness of the Common Weakness Enumeration, written as `CWE-476`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Cwe(pub u32);

/// Each group holds the weaknesses that different analyzers give to one and the same flaw.
const RELATED_CWES: [&[u32]; 15] = [
    &[77, 78, 88],
    &[22, 23, 36, 73],
    &[79, 80],
    &[89, 943],
    &[94, 95],
    &[326, 327, 328, 757, 916],
    &[330, 335, 336, 337, 338],
    &[295, 297],
    &[259, 321, 798],
    &[252, 253, 273],
    &[377, 378, 379],
    &[362, 363, 367],
    &[276, 732],
    &[114, 426, 427],
    &[611, 776],
];

impl Cwe {
    /// Whether both are the same weakness, or near enough that analyzers use one for the other.
    pub fn is_related_to(self, other: Self) -> bool {
        let has_both = |group: &&[u32]| group.contains(&self.0) && group.contains(&other.0);
        self == other || RELATED_CWES.iter().any(has_both)
    }

    /// The address of the weakness's page.
    pub fn link(self) -> String {
        format!("https://cwe.mitre.org/data/definitions/{}.html", self.0)
    }
}

impl fmt::Display for Cwe {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "CWE-{}", self.0)
    }
}

impl From<Cwe> for String {
    fn from(cwe: Cwe) -> Self {
        cwe.to_string()
    }
}

impl TryFrom<String> for Cwe {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.trim_start_matches("CWE-").parse().map(Self)
    }
}

/// A broad kind of flaw. Analyzers give one flaw different CWEs, so findings are matched by these.
#[derive(Debug, Clone, Copy, PartialOrd, Ord, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Family {
    Bounds,
    Lifetime,
    Format,
    Null,
    Uninitialised,
    Number,
    Leak,
    /// Input that becomes a command, a query, a path, code or an object.
    Injection,
    /// Weak ciphers, hashes and randomness, and connections that are not protected.
    Crypto,
    /// A password or a key in the code.
    Credential,
    Other,
}

/// One flaw that a static analyzer reports.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    /// It is set where the flaw lies in a header, and not in the file that was analysed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u32,
    /// It is counted in characters, from 1.
    pub column: u32,
    pub cwe: Option<Cwe>,
    pub message: String,
    pub analyzer: String,
    /// That analyzer's own name for it.
    pub rule: String,
    /// The other analyzers that found it.
    pub also: Vec<String>,
    /// The line where the pointer at fault was allocated or opened.
    pub origin: Option<u32>,
    /// What to do about it, and why repair offers no edit if it offers none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The way that untrusted data takes, from its source to this finding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<TraceStep>,
    /// What a scan knows it by, wherever its line or its file moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

/// One place on the way from a source to a sink, in the file of its finding.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceStep {
    pub line: u32,
    /// It is counted in characters, from 1.
    pub column: u32,
    pub message: String,
}

impl Finding {
    /// `message`, which is this finding's or is made from it, with the advice on a second line.
    pub fn with_advice(&self, message: &str) -> String {
        self.advice.as_ref().map_or(message.to_owned(), |advice| format!("{message}\n{advice}"))
    }

    pub fn family(&self) -> Family {
        match self.cwe.map_or(0, |cwe| cwe.0) {
            119..=127 | 129 | 131 | 170 | 242 | 467 | 676 | 786..=788 | 805 | 823 => Family::Bounds,
            415 | 416 | 562 | 590 | 664 | 672 | 761 | 762 | 825 | 910 | 1341 => Family::Lifetime,
            134 | 683 | 685..=688 => Family::Format,
            476 | 690 => Family::Null,
            456 | 457 | 665 | 908 => Family::Uninitialised,
            190..=197 | 369 | 681 | 682 | 789 | 1335 => Family::Number,
            401 | 404 | 772 | 775 => Family::Leak,
            22 | 23 | 36 | 73 | 74 | 77..=80 | 88..=91 | 94 | 95 => Family::Injection,
            113 | 114 | 117 | 502 | 601 | 611 | 643 | 918 | 943 | 1336 => Family::Injection,
            295 | 297 | 319 | 325..=331 | 335..=338 | 347 | 757 | 759 | 760 | 916 => Family::Crypto,
            259 | 321 | 798 => Family::Credential,
            _ => Family::Other,
        }
    }
}

/// How a file or a completion ends. The last three are for completions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    NoneFound,
    Findings,
    NotAnalysed,
    NotCompiling,
    NoCode,
    /// It fails the user's own tests.
    FailsTests,
}

/// What became of a request to complete some code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub status: Status,
    pub findings: Vec<Finding>,
    /// What else is wrong: compile errors, analyzers that failed, code of the user's that was lost.
    pub problems: Vec<String>,
    /// The replies that the model was asked for, without any draft.
    pub rounds: u32,
    /// The edits that were made with no model.
    pub fixes: u32,
    /// Whether the code that the user gave is still there.
    pub keeps_code: bool,
    /// The status of the first reply, before any repair.
    pub first_status: Status,
}
