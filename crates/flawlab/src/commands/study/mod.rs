//! `flawlab study`: running a grid of requests from one file, here or on Slurm.

mod conclusion;
mod file;
mod jobs;
mod start;

pub use self::conclusion::{ReadableFile, StudyResult};
pub use self::start::run;
