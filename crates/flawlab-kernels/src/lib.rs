//! Vectorised CPU kernels for neural networks, with the instruction set chosen at run time.
//!
//! Arithmetic is always in `f32`, though weights may be stored in 16 bits. A shape that does not
//! fit is a bug in the caller, and panics. `unsafe` code is in `simd/` and the inner loop of
//! `tile.rs`.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod activation;
mod attention;
mod cache;
mod dispatch;
mod linear;
mod matrix;
mod rowwise;
mod self_check;
mod simd;
mod tile;
mod training;

pub use activation::Activation;
pub use attention::{AttentionMask, AttentionScoring, Queries};
pub use cache::KvCache;
pub use dispatch::Kernels;
pub use linear::PackedWeights;
pub use matrix::Matrix;
pub use training::{
    AdamStep, AttentionGradients, Dropout, FullSequenceAttention, Moments, NormGradients,
    PackedSequence,
};
