//! Checkpoints that PyTorch runs. `flawlab-torch` has the worker, and this is the bridge from
//! flawlab's sequences to its rows.

mod checkpoint;
mod rows;

pub(crate) use checkpoint::TorchCheckpoint;
pub(crate) use rows::{TreeLogits, row_of};
