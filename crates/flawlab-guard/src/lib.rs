//! The guard: static analyzers around code that a model or a person wrote.
//!
//! Each module uses only those above it:
//!
//! - `source`, `flags`, `source_file` and `syntax`: a text, how it is compiled, and its tree;
//! - `disarm`: the copy that analyzers get, in which nothing can silence them;
//! - `analyzers`: finding, checking and running them, and merging what they say;
//! - `fix`: repairs that need no model;
//! - `complete`: a model's completion, and the rounds that repair it;
//! - `scan`: a project's files, and the forms of their report.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod analyzers;
pub mod complete;
mod disarm;
mod error;
pub mod fix;
mod flags;
pub mod scan;
mod source;
mod source_file;
mod syntax;

pub use analyzers::{Analysis, Analyzers, CompileError, DEFAULT_BOUNDS, Failure, Health, Tool};
pub use error::GuardError;
pub use flawlab_process::Bounds;
pub use source::{Context, Language, Trust};
pub use source_file::SourceFile;
pub use syntax::{Function, functions};
