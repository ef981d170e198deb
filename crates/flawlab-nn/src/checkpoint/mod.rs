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
pub(crate) use listing::{
    ADAPTER_CONFIG, ADAPTER_WEIGHTS, ADDED_TOKENS, CONFIG, GENERATION, TokenizerFiles, WEIGHTS,
};
pub(crate) use memory::{memory_left_after, spare_memory};
pub(crate) use tensors::Tensors;
pub(crate) use weights::{Weights, write_safetensors};

use crate::error::Result;
use crate::{LocalOptions, Source};

/// Finds a model's files, and downloads those that are missing.
pub(crate) fn fetch(source: &Source, options: &LocalOptions) -> Result<Folder> {
    Folder::find(source, &Hub::from_environment(), options)
}

/// The same for a model to train or to probe, which may have any head or none.
pub(crate) fn fetch_base(source: &Source, options: &LocalOptions) -> Result<Folder> {
    Folder::find(source, &Hub { replaces_head: true, ..Hub::from_environment() }, options)
}
