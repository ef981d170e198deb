//! Building, running and fuzzing a plan, always in the sandbox.

mod artifacts;
mod build;
mod controls;
mod coverage;
mod executor;
mod failure;
mod fuzz;
mod run;
mod runner;
pub(crate) mod scripts;
mod survey;
mod trace;

pub(crate) use self::build::Build;
pub use self::executor::{Executor, Timeouts};
pub(crate) use self::runner::PlanRunner;
pub(crate) use self::survey::{Footprint, Trial};
