//! The guard runs static analyzers on C, C++ and Python that a model or a person wrote, and
//! repairs what they find.
//!
//! Each module uses only those that are listed before it:
//!
//! - `context`, `flags` and `source_file` hold a text and how it is compiled.
//! - `syntax`, `statements` and `directives` read its syntax tree, its statements and its preprocessor directives.
//! - `suppressions` makes the copy that analyzers get, in which nothing can silence them.
//! - `analyzers` finds, tests and runs them, and merges their findings.
//! - [`fix`] makes the repairs that need no model.
//! - [`complete`] checks a model's completion, and asks for repairs.
//! - [`scan`] analyses a project's files, and writes the report.
//! - [`hook`] scans what a coding agent has changed, and answers that agent.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod analyzers;
pub mod complete;
mod context;
mod directives;
mod error;
pub mod fix;
mod flags;
pub mod functions;
pub mod hook;
mod parallel;
pub mod scan;
mod skip;
mod source_file;
mod spelling;
mod statements;
mod suppressions;
mod syntax;

pub use analyzers::{
    Analysis, AnalyzerFailure, AnalyzerId, Analyzers, DEFAULT_BOUNDS, Health, HealthStatus,
    SarifCommand, SarifCommandError, UnknownAnalyzer,
};
pub use context::{BuildContext, Trust};
pub use error::{CompileError, GuardError};
pub use skip::{SkipReason, Skipped};
pub use source_file::SourceFile;
