//! Score models that find security flaws beside baselines that understand nothing, and read the runs
//! that the `flawlab` command stored.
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
//! # What is stable
//!
//! A program that uses only the types at the root of this crate keeps working in later releases.
//! They are [`Evaluation`], [`Task`], [`Answer`], [`Report`], [`Scores`], [`Estimate`] and [`Error`].
//!
//! The modules [`request`], [`commands`] and [`models`] do all that the `flawlab` command does. They
//! may change in any release, and so may the `flawlab-*` crates whose types they use.
#![warn(missing_docs)]

mod api;
pub mod commands;
mod error;
mod files;
mod host;

pub mod models;
mod unused;

pub use api::{Answer, Error, Estimate, Evaluation, Report, Scores, Task};
pub use flawlab_request as request;
