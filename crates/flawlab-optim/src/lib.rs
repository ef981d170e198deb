//! What the training of language models and of graph networks share: the Adam optimizer, the
//! description of one step, and the safetensors file from which a run resumes.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod optimizer;
mod step;
mod tensor_file;

pub use optimizer::{Optimizer, ParameterSpec, WeightDecay};
pub use step::{StepResult, StepSettings};
pub use tensor_file::{Header, TensorFile, write_tensors};
