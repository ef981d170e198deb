//! One module for each command of `flawlab`. This module is not stable.
//!
//! Each command takes its [request](crate::request) and a [`Host`], and returns a typed result. None
//! of them prints, or handles signals.
//!
//! ```
//! use flawlab::commands::{Host, eval};
//! use flawlab::request::eval::EvalRequest;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let run = folder.path().join("run");
//! let request: EvalRequest = serde_json::from_value(serde_json::json!({
//!     "model": ["null:all", "null:none"],
//!     "limit": 10,
//!     "resamples": 100,
//!     "out": run,
//! }))?;
//! let evaluated = eval::run(&request, &Host::default())?.into_result()?;
//!
//! let scored = evaluated.scored.ok_or("it was cancelled")?;
//! assert_eq!(scored.report.results[1].model, "null:none");
//! assert_eq!(scored.report.results[1].n, 10);
//! # Ok(())
//! # }
//! ```

pub mod audit;
pub mod cache;
pub mod complete;
pub mod data;
pub mod doctor;
pub mod eval;
mod exclude;
pub mod graph;
pub mod hook;
pub mod lsp;
mod output;
pub mod probe;
pub mod report;
mod runs;
pub mod scan;
pub mod study;
mod tester;
pub mod train;

pub use self::output::CommandOutput;
pub use self::runs::{RunResult, ScoredRuns};
pub use crate::error::{CommandError, ErrorKind, InputError, NotAnalysed, Unfinished};
pub use crate::host::{Host, Message};
