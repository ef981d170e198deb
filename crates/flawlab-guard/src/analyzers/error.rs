//! Why an analyzer gave no verdict on a text.

use std::io::{self, Write};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use flawlab_store::is_out_of_space;

use crate::CompileError;

/// The size of the trial write that shows whether the disk is full.
const PROBE_BYTES: usize = 256 << 10;

/// Why an analyzer or a compiler did not read all of a text. In the messages, "it" is the analyzer
/// or the text.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AnalyzerError {
    #[error("it does not compile: {first}")]
    DoesNotCompile {
        #[source]
        first: CompileError,
        others: Vec<CompileError>,
    },
    #[error("{}", .0.message)]
    ForbiddenInclude(#[source] CompileError),
    #[error("it could not parse the file: {0}")]
    CannotParse(#[source] CompileError),
    /// The text is no Python of any version.
    #[error("it could not parse the file: {0}")]
    InvalidPython(#[source] CompileError),
    #[error("it could not be run: {0}")]
    CannotRun(#[source] io::Error),
    /// The folder for temporary files is full, which is no fault of the text or of the analyzer.
    #[error("cannot write in {folder}: {0}", folder = std::env::temp_dir().display())]
    NoSpace(#[source] io::Error),
    #[error("it was cancelled")]
    Cancelled,
    #[error("it crashed ({0})")]
    Crashed(ExitStatus),
    #[error("it took more than {} s (--analyzer-timeout)", .limit.as_secs_f64())]
    TimedOut { limit: Duration },
    #[error("it needs more than {limit_mib} MiB (--analyzer-memory)")]
    OutOfMemory { limit_mib: u64 },
    #[error("it wrote more than {limit_mib} MiB")]
    TooMuchOutput { limit_mib: u64 },
    #[error("it met a limit")]
    OtherLimit,
    #[error("it failed{}", after_colon(.first_line))]
    Failed { first_line: Option<String> },
    #[error("its output could not be read{}", after_colon(.first_line))]
    UnreadableOutput { first_line: Option<String> },
    #[error("it wrote no report{}", after_colon(.first_line))]
    NoReport { first_line: Option<String> },
    #[error("it wrote no SARIF log with results{}", after_colon(.first_line))]
    NoSarif { first_line: Option<String> },
    #[error("it did not read the file to its end: it missed a flaw that was planted there")]
    MissedCanary,
    #[error("it gave up part of the way, as the file is too complex")]
    TooComplex,
    #[error("{0}; mend it, or leave it out with --analyzers")]
    Broken(#[source] Arc<SelfTestError>),
}

/// Why an analyzer cannot be trusted to tell flawed code from sound code.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SelfTestError {
    #[error("it failed its self-check: {0}")]
    Failed(#[source] AnalyzerError),
    #[error("it failed its self-check: it missed {flaw}")]
    MissedFlaw { flaw: &'static str },
    #[error("it failed its self-check: it found fault with sound code")]
    FalsePositive,
}

fn after_colon(detail: &Option<String>) -> String {
    detail.as_ref().map_or(String::new(), |detail| format!(": {detail}"))
}

impl From<io::Error> for AnalyzerError {
    fn from(cause: io::Error) -> Self {
        if is_out_of_space(&cause) { Self::NoSpace(cause) } else { Self::CannotRun(cause) }
    }
}

impl AnalyzerError {
    /// The compiler's errors, if it rejected the text.
    pub(super) fn compile_errors(&self) -> Option<Vec<CompileError>> {
        match self {
            Self::DoesNotCompile { first, others } => {
                Some(std::iter::once(first).chain(others).cloned().collect())
            }
            Self::InvalidPython(error) => Some(vec![error.clone()]),
            _ => None,
        }
    }

    /// Whether the text might compile under another standard of its language.
    pub(super) fn may_depend_on_standard(&self) -> bool {
        self.compile_errors().is_some_and(|errors| {
            errors.iter().all(|error| missing_header(&error.message).is_none())
        })
    }

    /// Blames a full disk instead, if a trial write fails. Analyzers have many ways to fail on one.
    pub(super) fn or_lack_of_space(self) -> Self {
        if matches!(self, Self::DoesNotCompile { .. } | Self::NoSpace(_)) {
            return self;
        }
        match tempfile::tempfile().and_then(|mut file| file.write_all(&vec![0; PROBE_BYTES])) {
            Err(cause) if is_out_of_space(&cause) => Self::NoSpace(cause),
            _ => self,
        }
    }
}

/// The header that an error says is missing, in the words of gcc or of clang.
pub(crate) fn missing_header(error: &str) -> Option<&str> {
    let of_gcc = || error.strip_suffix(": No such file or directory")?.rsplit(": ").next();
    of_gcc().or_else(|| error.strip_suffix("' file not found")?.rsplit('\'').next())
}
