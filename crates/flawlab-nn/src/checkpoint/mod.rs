//! A model's files, checked without loading its weights.

mod adapter;
mod directory;
mod folder;
mod hub;
mod listing;
mod memory;
mod own_code;
mod tensors;
mod weights;

pub(crate) use directory::Directory;
pub(crate) use folder::Checkpoint;
pub(crate) use hub::{Check, Downloader};
pub(crate) use listing::{
    ADAPTER_CONFIG, ADAPTER_WEIGHTS, ADDED_TOKENS, CONFIG, GENERATION, TokenizerFiles, WEIGHTS,
};
pub(crate) use memory::{memory_left_after, spare_memory};
pub(crate) use tensors::Tensors;

use crate::error::Result;
use crate::options::{LocalOptions, ModelSource};

/// Finds a model's files, and downloads those that are missing.
pub(crate) fn fetch(source: &ModelSource, options: &LocalOptions) -> Result<Checkpoint> {
    Checkpoint::find(source, &Downloader::from_environment(), options)
}

/// Like [`fetch`], for a model to train or to probe, which may have any head or none.
pub(crate) fn fetch_base(source: &ModelSource, options: &LocalOptions) -> Result<Checkpoint> {
    Checkpoint::find(
        source,
        &Downloader { check: Check::AnyHead, ..Downloader::from_environment() },
        options,
    )
}

/// Like [`fetch`], for a model that another machine will run.
pub(crate) fn fetch_unchecked(source: &ModelSource, options: &LocalOptions) -> Result<Checkpoint> {
    let downloader = Downloader { check: Check::Nothing, ..Downloader::from_environment() };
    Checkpoint::find(source, &downloader, options)
}
