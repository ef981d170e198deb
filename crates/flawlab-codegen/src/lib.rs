//! Where evaluation meets the guard: the task `complete` with its tests and its prompt sets, static analyzers as
//! detectors, and models that rank the functions of a scan.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod analyzer;
mod error;
mod predictors;
mod prompt_set;
mod ranking;
mod solver;
mod stub;
mod testing;

pub use analyzer::AnalyzerModel;
pub use error::CodegenError;
pub use prompt_set::{Post, PromptSet, Sampling};
pub use ranking::FunctionRanker;
pub use solver::{GuardChoices, GuardSolver};
pub use testing::RunTester;
