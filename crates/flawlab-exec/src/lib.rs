//! Building and running code that is not trusted, always in the [`Sandbox`].
//!
//! A [`Tester`] judges a completion by its task's tests, and [`ProjectTests`] by the user's own command.
//! The audit builds its experiments on the sandbox and on [`script`].
//!
//! Internal to flawlab: nothing here is a stable interface.

mod cweval;
mod error;
mod program;
mod project_tests;
mod python;
mod report;
mod sandbox;
pub mod script;
mod tester;

pub use error::ExecError;
pub use project_tests::ProjectTests;
pub use report::{combined_output, exceeded_limit};
pub use sandbox::{Isolation, IsolationError, Mount, Sandbox};
pub use tester::{Task, TestRun, Tester};
