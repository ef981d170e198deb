//! Finding, testing and running static analyzers, and merging their findings.
//!
//! To add an analyzer, implement [`analyzer::Analyzer`] and [`analyzer::KnownAnalyzer`] in a file of
//! its own, and add it to the list in `registry.rs`.

mod analysis;
mod analyzer;
mod clang;
mod columns;
mod compiler;
mod cppcheck;
mod custom;
mod doubt;
mod error;
mod gcc;
mod infer;
mod installed;
mod job;
mod json;
mod merge;
mod origin;
mod own;
mod preprocess;
mod program;
mod python;
mod registry;
mod sarif;
mod scanning;
mod set;
mod standards;

pub use self::analysis::{Analysis, AnalyzerFailure};
pub(crate) use self::analysis::{FailureKind, GUARD};
pub(crate) use self::compiler::Compiler;
pub use self::custom::{SarifCommand, SarifCommandError};
pub(crate) use self::error::{AnalyzerError, missing_header};
pub use self::installed::{Health, HealthStatus};
pub(crate) use self::merge::{is_same_fault, subject};
pub(crate) use self::preprocess::Preprocessed;
pub use self::program::DEFAULT_BOUNDS;
pub use self::registry::{AnalyzerId, UnknownAnalyzer};
pub use self::set::Analyzers;
