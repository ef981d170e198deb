//! A study: a grid of flawlab's own commands, described once and run here or on Slurm.
//!
//! `file` reads the steps and `grid` makes jobs of them. A job's keys are its command's flags, so
//! that command's parser checks them. `work` runs a job as a child process, the `ledger` remembers
//! how it ended, and `slurm` hands the same work to a cluster.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod error;
mod file;
mod flags;
mod grid;
mod job;
mod kind;
mod ledger;
pub mod projection;
pub mod slurm;
mod stamps;
mod work;

pub use error::{Mistake, StudyError};
pub use grid::plan;
pub use job::{Job, Part, Setting, Study};
pub use kind::Kind;
pub use ledger::{Ledger, State};
pub use work::Worker;
