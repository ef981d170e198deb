//! Vectorised CPU kernels for transformers, with the instruction set chosen at run time.
//!
//! Arithmetic is always `f32`; weights may be stored in 16 bits. A shape that does not fit is a
//! bug in the caller and panics. `unsafe` code is in `simd/` and the inner loop of `tile.rs`.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod activation;
mod attention;
mod cache;
mod learning;
mod linear;
mod matrix;
mod rowwise;
mod simd;
mod tile;

pub use activation::Activation;
pub use attention::{Queries, Scoring, Sight};
pub use cache::KeyValues;
pub use learning::{
    AdamStep, AttentionGradients, Dropout, Moments, NormGradients, Passage, WholeAttention,
};
pub use linear::Packed;
pub use matrix::Matrix;
pub use simd::Kernels;
