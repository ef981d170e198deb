//! Architectures, driven by `config.json`.

mod batch;
mod config;
mod decoder;
mod rope;
mod weights;

pub(crate) use batch::{Piece, Tree};
pub(crate) use config::Config;
pub(crate) use decoder::Decoder;
pub(crate) use weights::tensor_shapes;
