//! Score a model that is written in Rust, beside baselines that understand nothing, and read the
//! runs that the `flawlab` command stored.
//!
//! ```
//! use flawlab::{Answer, Evaluation, Task};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let run = folder.path().join("run");
//! let report = Evaluation::new("starter", Task::Detect)
//!     .run("always", &run, |_code| Answer::verdict(true))?;
//!
//! let result = &report.results()[0];
//! assert_eq!(result.metrics["recall"].value, Some(1.0));
//! assert_eq!(result.metrics["f1"], result.baselines["null:all"]["f1"]);
//! # Ok(())
//! # }
//! ```
//!
//! A program written against this crate keeps working in later releases. The `flawlab-*` crates
//! beneath it are internal.
#![warn(missing_docs)]

mod api;

pub use api::{Answer, Error, Estimate, Evaluation, Report, Scores, Task};
