//! A model's files, checked without loading its weights.

mod directory;
mod folder;
mod hash;
mod hub;
mod listing;
mod memory;
mod tensors;

pub(crate) use directory::Directory;
pub(crate) use folder::Folder;
pub(crate) use hub::Hub;
pub(crate) use listing::{ADDED_TOKENS, TokenizerFiles};
pub(crate) use memory::spare_memory;
pub(crate) use tensors::Tensors;

use crate::error::Result;
use crate::{LocalOptions, Source};

/// Finds a model's files, and downloads those that are missing.
pub(crate) fn fetch(source: &Source, options: &LocalOptions) -> Result<Folder> {
    match source {
        Source::Folder(path) => Folder::open(path),
        Source::Hub { repo, revision } => {
            Hub::from_environment().fetch(repo, revision.as_deref(), options)
        }
    }
}
