//! A study: a grid of flawlab's own requests, described once and run here or on Slurm.
//!
//! 1. `file` reads the steps, and `grid` makes jobs of them. Each job holds a [`JobRequest`].
//! 2. [`check`] finds the mistakes in those requests, and a [`Forecast`] projects what they cost.
//! 3. A [`Worker`] runs a job as a child process, and the [`Ledger`] remembers how it ended. The
//!    module [`slurm`] hands the same work to a cluster.
//! 4. A [`StudyReport`] scores all the runs together.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod checks;
mod command;
mod data_size;
mod error;
mod file;
mod forecast;
mod grid;
mod job;
mod job_names;
mod keys;
mod kind;
mod ledger;
mod projection;
mod report;
mod request;
mod resources;
mod setting;
pub mod slurm;
mod stamps;
mod work;

pub use checks::check;
pub use error::{Mistake, Problem, StudyError};
pub use forecast::Forecast;
pub use grid::plan;
pub use job::{Job, Part, Study};
pub use kind::Kind;
pub use ledger::{JobState, Ledger};
pub use report::{JobSummary, StudyReport, reopen_lost_shards};
pub use request::JobRequest;
pub use work::Worker;
