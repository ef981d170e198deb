//! A model's files, checked without loading its weights.

mod folder;
mod hash;
mod hub;
mod memory;
mod tensors;

pub(crate) use folder::Folder;
pub(crate) use hub::Hub;
pub(crate) use memory::spare_memory;
pub(crate) use tensors::Tensors;
