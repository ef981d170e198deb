//! A project's history, the functions that a commit changed, and the code that is related to them.
//!
//! Everything is read from git's objects, so nothing is built or checked out. No hook, filter or
//! other program of the project's ever runs: a [`Repository`] is a bare copy of flawlab's own, and
//! a [`Revision`] only reads objects.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod changes;
mod error;
mod git;
mod meaning;
mod paths;
mod related;
mod similarity;
mod source_file;

pub use changes::{Changes, FunctionChange, FunctionText};
pub use error::{NOT_FETCHED, RepoError};
pub use git::{
    Blob, Commit, FileChange, Location, Repository, Revision, is_hash, project_name, shared_folder,
    tracked_files,
};
pub use paths::FileKind;
pub use related::{RelatedFinder, Target};
pub use similarity::{closest_definition, similarity};
pub use source_file::SourceFile;
