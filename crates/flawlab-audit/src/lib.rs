//! Testing a data set's labels by building and running the code before and after its fix.
//!
//! A controller proposes a [`Plan`], and flawlab decides. `source` reconstructs both revisions,
//! a `trial` builds and runs them on a `bench` and yields `evidence`, among it the `entry`
//! that led to the fault. The `verdict` is a pure function of that.
//! A [`Case`] stores it all in an audit's [`Folder`].
//!
//! Internal to flawlab: nothing here is a stable interface.

mod agreement;
mod apply;
mod bench;
mod case;
pub mod controllers;
mod entry;
mod error;
mod evidence;
mod folder;
mod operations;
mod oracle;
mod page;
mod pattern;
mod plan;
mod preserve;
mod reason;
mod replay;
mod review;
mod source;
mod summary;
mod trial;
mod verdict;

pub use agreement::{Agreement, read_opinion};
pub use apply::{Applied, apply};
pub use bench::{Times, Workshop};
pub use case::{Case, Standing};
pub use error::AuditError;
pub use folder::{Budget, Folder, Settings};
pub use operations::{Operation, RULES, Revision};
pub use page::write_pages;
pub use plan::{Plan, Route};
pub use reason::ReasonCode;
pub use replay::{Replayed, replay};
pub use review::{blind_id, draw, write_sheet};
pub use summary::Summary;
pub use verdict::Outcome;
