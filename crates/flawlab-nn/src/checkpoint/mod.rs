//! A model's files, checked without loading its weights.

mod adapter;
mod directory;
mod folder;
mod hub;
mod listing;
mod memory;
mod tensors;
mod weights;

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
    Folder::find(source, &Hub::from_environment(), options)
}
