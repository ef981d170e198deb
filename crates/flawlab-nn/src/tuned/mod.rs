//! A fine-tuned model: what it reads of a function, and how that becomes an answer. Training and
//! evaluation both read through [`InputEncoder`], so that they cannot differ.

mod fine_tuned;
mod input_encoder;
mod readout;

pub use fine_tuned::LocalFineTuned;
pub(crate) use input_encoder::{EncodedFunction, InputEncoder};
pub(crate) use readout::Readout;
