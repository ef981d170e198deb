//! Reading a repository with the user's own git.

mod clone;
mod command;
mod history;
mod location;
mod objects;
mod repository;
mod revision;
mod trees;

pub use self::clone::{shared_folder, tracked_files};
pub use self::history::{Commit, is_hash};
pub use self::location::{Location, project_name};
pub use self::repository::Repository;
pub use self::revision::Revision;
pub use self::trees::{Blob, FileChange};
