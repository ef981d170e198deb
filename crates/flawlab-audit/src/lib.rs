//! Testing a data set's labels by building and running the code before and after its fix.
//!
//! A controller proposes a [`Plan`], and flawlab decides. [`run`] takes each case through these steps:
//!
//! 1. `source` reconstructs the function's old and fixed revisions.
//! 2. An `experiment` builds, runs and fuzzes them in the sandbox, with `exec` and an `oracle`.
//! 3. `entry` checks that a user of the project could have caused the fault that was seen.
//! 4. `verdict` turns the `evidence` into a [`CaseOutcome`], and runs nothing.
//!
//! Controllers start from a `survey` of the project's own `programs`, and `triage` says without a
//! build which samples have any.
//!
//! An [`AuditCase`] stores each `attempt` in the [`AuditFolder`]. Only C and C++ can be audited.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod agreement;
mod apply;
mod attempt;
mod case;
pub mod controllers;
mod dockerfile;
mod entry;
mod error;
mod evidence;
mod exec;
mod experiment;
mod folder;
mod format;
mod operations;
mod oracle;
mod outcome;
mod page;
mod parallel;
mod pattern;
mod plan;
mod plan_table;
mod programs;
mod reason;
mod replay;
mod review;
mod run;
mod schema;
mod settings;
mod source;
mod summary;
mod survey;
mod triage;
mod verdict;

pub use agreement::{Agreement, NotALabel, read_opinion};
pub use apply::{CorrectedData, apply};
pub use case::{AuditCase, CaseStatus};
pub use error::{AuditError, FolderError, PlanError, RequestError, SourceError};
pub use exec::{Executor, Timeouts};
pub use folder::{AuditFolder, case_samples};
pub use operations::{Operation, RULES, ReadArguments, SearchArguments};
pub use outcome::{CaseOutcome, Stage};
pub use page::write_pages;
pub use plan::{Plan, Route};
pub use plan_table::PlanTable;
pub use reason::ReasonCode;
pub use replay::{ReplayResult, replay};
pub use review::{blind_id, draw, write_sheet};
pub use run::{AuditRequest, Controller, run};
pub use settings::{AuditSettings, BudgetChanges};
pub use source::{RepositoryTable, Revision};
pub use summary::AuditSummary;
pub use triage::{Prospect, Triage, TriageSummary, TriagedCase};
