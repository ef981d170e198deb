//! Decoders, encoders and encoder-decoders, driven by `config.json`.
//!
//! All three are made of one kind of stack of layers. A family is only a way to fill in its
//! settings (`config/families.rs`) and a table of its tensors' names (`names.rs`).

mod batch;
mod buckets;
mod config;
mod names;
mod network;
mod rope;
mod stack;
mod weights;

pub(crate) use batch::{PASS_TOKENS, SequenceChunk, TokenTree, check_tokens, passes};
pub(crate) use config::{ClassToken, Config, Head, class_labels, with_any_head};
pub(crate) use names::{FINAL_BIAS, spellings, stored_name};
pub(crate) use network::Network;
pub(crate) use stack::LayerHook;
pub(crate) use weights::{Loader, TensorSpec, tensor_specs};
