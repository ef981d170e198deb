//! The source code that a case is about: its two revisions, their repository and their project.

mod case_source;
mod checkout;
pub(crate) mod compare;
pub(crate) mod files;
pub(crate) mod project;
mod repositories;

pub use self::case_source::Revision;
pub(crate) use self::case_source::{CaseSource, Fidelity, FixCommit};
pub(crate) use self::checkout::{Checkout, Insertion};
pub(crate) use self::repositories::Candidate;
pub use self::repositories::RepositoryTable;
